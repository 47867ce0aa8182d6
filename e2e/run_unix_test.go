//go:build unix

package e2e

import (
	"bufio"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestRun(t *testing.T) {
	h, s := newHome(t), pages(t, `<p>Page`)
	h.must(t, "open", s.URL+"?others")
	equal(t, h.cli(t, scratch, "run", "--", "sh", "-c", "exit 7"), exit{code: 7})
	equal(t, h.cli(t, scratch, "run", "sh", "-c", "kill -9 $$").code, 137)
	has(t, h.cli(t, scratch, "run", "absent-program").stderr, "not_found")

	for _, private := range []string{"--private=false", "--private"} {
		cmd := h.command(scratch, "run", private, "--", "sh", "-c",
			`trap 'exit 3' TERM; "$0" open "$1" >/dev/null; echo "$TABMUX_CDP_URL $TABMUX_CDP_WS"; exec 3<&0; cat <&3 >/dev/null & wait`, binary, s.URL+"?inner")
		stdin, out := check(cmd.StdinPipe()), check(cmd.StdoutPipe())
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		urls := strings.Fields(check(bufio.NewReader(out).ReadString('\n')))
		first := dial(t, urls[1])
		first.open(s.URL + "?script")
		_ = first.CloseNow()
		has(t, bodyOf(get(t, urls[0]+"/json")), "?script")
		lacks(t, bodyOf(get(t, urls[0]+"/json")), "?others")
		equal(t, statusOf(get(t, urls[0]+"/all-tabs/json")), http.StatusUnauthorized)
		equal(t, statusOf(get(t, urls[0]+"/b/default/json")), http.StatusUnauthorized)
		has(t, h.must(t, "status"), "?inner")
		equal(t, h.running(t) == 2, private == "--private")

		left := dial(t, urls[1])
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_, _ = cmd.Wait(), stdin.Close()
		equal(t, cmd.ProcessState.ExitCode(), 3)
		if _, err := left.next(); err == nil {
			t.Error("a connection outlived its command")
		}
		equal(t, statusOf(get(t, urls[0]+"/json")), http.StatusUnauthorized)
		eventually(t, "its tabs close", func() bool { return h.running(t) == 1 && strings.Count(h.must(t, "status"), s.URL) == 1 })
	}

	claude := write(t, filepath.Join(t.TempDir(), "claude"), "#!/bin/sh\necho \"$@\"")
	if err := os.Chmod(claude, 0o700); err != nil {
		t.Fatal(err)
	}
	has(t, h.must(t, "run", claude, "-p", "Hi"), `-p Hi --mcp-config {"mcpServers":{"tabmux":{`, `["mcp","--session","run:`)
	has(t, h.cli(t, scratch, "open", "--session", "run:1", s.URL).stderr, "has ended")
}
