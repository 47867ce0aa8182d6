package e2e

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// stranger has a home folder of their own, in which bin holds the only programs.
func stranger(t *testing.T) (h *home, dir string, program func(name, script string)) {
	t.Helper()
	dir = t.TempDir()
	h = newHome(t, "HOME="+dir, "XDG_CONFIG_HOME=", "CLAUDE_CONFIG_DIR=", "CODEX_HOME=", "PATH="+filepath.Join(dir, "bin"))
	return h, dir, func(name, script string) {
		check(0, os.Chmod(write(t, filepath.Join(dir, "bin", name), "#!/bin/sh\necho "+name+` "$@" >> "$HOME/calls"`+"\n"+script), 0o700))
	}
}

func content(path ...string) string {
	data, _ := os.ReadFile(filepath.Join(path...))
	return string(data)
}

func TestSetupKeepsAllElseInAFile(t *testing.T) {
	h, dir, _ := stranger(t)
	const theirs = "\uFEFF{\r\n\t\"z\": 12345678901234567890.0,\r\n\t\"mcpServers\": {\"other\": {\"command\": \"<é>\"}}\r\n}\r\n"
	path := filepath.Join(dir, ".cursor", "mcp.json")
	check(0, os.Chmod(write(t, filepath.Join(dir, ".cursor", "real.json"), theirs), 0o644))
	check(0, os.Symlink("real.json", path))
	has(t, h.must(t, "setup", "cursor", "--print"), `"command": "`+binary)
	equal(t, content(path), theirs)
	has(t, h.must(t, "setup", "Cursor", "--tools", "debug"), "setup extension", "--from-profile", "tabmux view")
	added := content(path)
	has(t, added, `"command":"`+binary+`"`, `["mcp","--tools","debug"]`, h.dir)
	has(t, h.must(t, "setup", "cursor"), "already")
	equal(t, content(path), added)
	has(t, h.must(t, "setup", "cursor", "--browser", "work"), "mcp --tools debug --browser work")
	h.must(t, "setup", "cursor", "--remove")
	equal(t, content(dir, ".cursor", "real.json"), theirs)
	equal(t, check(os.Readlink(path))+check(os.Stat(path)).Mode().String(), "real.json-rw-r--r--")
	has(t, h.must(t, "setup", "cursor", "--remove"), "does not have")

	check(0, os.Chmod(path, 0o444))
	has(t, h.cli(t, dir, "setup", "cursor").stderr, "read-only")

	(&home{h.dir, append(h.env, "TABMUX_CONNECT=http://127.0.0.1:1/t/T/mcp")}).must(t, "setup", "claude-desktop")
	has(t, content(dir, ".config/Claude/claude_desktop_config.json"), "/t/T/mcp")
	equal(t, answer{body: content(dir, ".config/Claude/claude_desktop_config.json")}.at("mcpServers.tabmux.command"), binary)
	for _, odd := range []string{"{ // mine\n}", `{"servers": {},}`, `[]`, `{"servers": []}`} {
		path = write(t, filepath.Join(dir, ".config/Code/User/mcp.json"), odd)
		e := h.cli(t, dir, "setup", "vscode")
		has(t, e.stderr, "left alone", `"servers": {`, binary)
		equal(t, e.code, 1)
		equal(t, content(path), odd)
	}
	has(t, h.cli(t, dir, "setup", "codex").stderr, "[mcp_servers.tabmux]")
	equal(t, h.cli(t, dir, "setup", "emacs").code, 2)
	equal(t, h.cli(t, dir, "setup", "cursor", "--allow", "everything").code, 2)
}

func TestSetupUsesTheClientsCommand(t *testing.T) {
	h, dir, program := stranger(t)
	for client, name := range map[string]string{"claude": "claude", "codex": "codex", "gemini": "gemini", "vscode": "code"} {
		program(name, "")
		h.must(t, "setup", client)
	}
	has(t, content(dir, "calls"), "claude mcp add --scope user tabmux ", "codex mcp add tabmux ", " -- "+binary+" mcp\n",
		"gemini mcp add --scope user ", " tabmux "+binary+" mcp\n", `code --add-mcp {"name":"tabmux","command":"`+binary)
	program("claude", "echo not signed in; exit 1")
	e := h.cli(t, dir, "setup", "claude")
	has(t, e.stderr, "not signed in")
	equal(t, e.code, 1)

	h.env = append(h.env, "TABMUX_CONNECT=http://127.0.0.1:9/t/secret/mcp")
	has(t, h.cli(t, dir, "setup", "codex").stderr, "other users", "env.TABMUX_CONNECT")
	h.must(t, "setup", "gemini")
	lacks(t, content(dir, "calls"), "secret")
}

func TestTheDaemonAsAService(t *testing.T) {
	t.Parallel()
	h, dir, program := stranger(t)
	unit := filepath.Join(dir, ".config/systemd/user/tabmux.service")
	program("systemctl", "echo Failed to connect to bus; exit 1")
	has(t, h.cli(t, dir, "setup", "service").stderr, "no service was set up", "Failed to connect to bus")
	equal(t, content(unit), "")

	h.env = append(h.env, "PATH="+filepath.Join(dir, "bin")+":"+os.Getenv("PATH"), "TABMUX_IDLE=1s")
	daemon, s := h.command(dir, "daemon"), loginSite(t)
	background(t, daemon)
	eventually(t, "it answers", func() bool { return h.status(t).Running })
	program("systemctl", "")
	has(t, h.must(t, "setup", "service"), "running already")
	has(t, content(unit), `ExecStart="`+binary+`" daemon`, `Environment="TABMUX_HOME=`+h.dir)
	h.must(t, "setup", "service", "--remove")
	equal(t, content(unit), "")
	has(t, content(dir, "calls"), "--user enable tabmux.service", "--user disable --now tabmux.service")

	equal(t, within(1500*time.Millisecond, func() bool { return h.status(t).PID != daemon.Process.Pid }), false)
	h.must(t, "start")
	h.must(t, "open", s.URL+"/enter")
	signal(daemon.Process.Pid, syscall.SIGTERM)
	equal(t, daemon.Wait(), nil)
	equal(t, len(h.processes("--remote-debugging-pipe")), 0)
	has(t, h.must(t, "open", s.URL), "session=1; lasting=2")
}

func TestDoctorGivesEachFix(t *testing.T) {
	t.Parallel()
	h, dir := newHome(t), t.TempDir()
	has(t, h.must(t, "doctor"), "ok      chrome        Chrome/", "absent  native host")
	lacks(t, strings.Join(check(filepath.Glob(h.dir+"*")), ""), "state")

	h.must(t, "setup", "extension", "--json", "--user-data-dir", dir)
	has(t, h.must(t, "doctor"), "ok      native host   "+binary, "absent  extension     not connected")
	check(0, os.RemoveAll(filepath.Join(dir, "NativeMessagingHosts")))
	check(0, os.RemoveAll(filepath.Join(h.dir, "extension")))
	write(t, filepath.Join(h.dir, "grants.json"), "{")
	taken := check(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	_, port, _ := net.SplitHostPort(taken.Addr().String())
	e := (&home{h.dir, []string{"TABMUX_PORT=" + port, "TABMUX_POOL=-1", "TABMUX_HEADLESS=0", "DISPLAY=", "WAYLAND_DISPLAY="}}).cli(t, dir, "doctor")
	equal(t, e.code, 1)
	has(t, e.stdout, "FAULT  display", "TABMUX_HEADLESS=1", "FAULT  port", "FAULT  settings", "FAULT  native host", "FAULT  extension", "grants.json cannot be read")
	has(t, (&home{h.dir, []string{"TABMUX_CHROME=" + binary}}).cli(t, dir, "doctor").stdout, "FAULT   chrome")
}

func TestCompletionAndSkill(t *testing.T) {
	for words, want := range map[string]string{"set": "setup", "setup cl": "claude-desktop", "tabs ": "select", "mcp --allow eval,c": "eval,cookies", "stop ": "default"} {
		has(t, shared.must(t, append([]string{"__complete"}, strings.Split(words, " ")...)...), want)
	}
	for words, code := range map[string]int{"completion zsh": 0, "completion": 0, "completion tcsh": 2, "help setup claude": 0, "help": 0, "help nope": 2} {
		equal(t, shared.cli(t, scratch, strings.Fields(words)...).code, code)
	}
	skill := shared.must(t, "skill")
	has(t, skill, "---\nname: tabmux\ndescription: ")
	for line := range strings.Lines(skill) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "tabmux" {
			has(t, shared.must(t, words[1], "--help"), "tabmux "+words[1])
		}
	}
}
