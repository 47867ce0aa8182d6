package setup

import (
	"cmp"
	"context"
	"encoding/xml"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"tabmux/internal/fault"
	"tabmux/internal/state"
)

// Service is the daemon, as the OS's service manager runs it for one user.
type Service struct {
	File, Text string

	utf16                  bool
	install, start, remove [][]string
	quiet                  []string // stops an earlier one, if there is any
}

// NewService describes it. desktop says that the person has a display, which the browser is to use.
func NewService(goos string, dir state.Dir, p Program, desktop bool) Service {
	home, _ := os.UserHomeDir()
	switch goos {
	case "darwin":
		return launchAgent(filepath.Join(home, "Library", "LaunchAgents", "dev.tabmux.daemon.plist"), p)
	case "windows":
		return logonTask(dir.Path("task.xml"), p)
	}
	return unit(filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "systemd", "user", "tabmux.service"), p, desktop)
}

func unit(file string, p Program, desktop bool) Service {
	quote := func(word string) string { return strconv.Quote(strings.ReplaceAll(word, "%", "%%")) }
	// Only this target comes after the session has told systemd of its display.
	target, after := "default.target", ""
	if desktop {
		target, after = "graphical-session.target", "After=graphical-session.target\nPartOf=graphical-session.target\n"
	}
	lines := []string{"[Unit]", "Description=tabmux", after, "[Service]", "ExecStart=" + quote(p.Command) + " " + strings.Join(p.Args, " ")}
	for _, pair := range p.pairs() {
		lines = append(lines, "Environment="+quote(pair))
	}
	// With mixed, SIGTERM goes to the daemon alone, which has Chrome save its cookies.
	text := strings.Join(append(lines, "KillMode=mixed", "Restart=on-failure", "", "[Install]", "WantedBy="+target, ""), "\n")
	systemctl := func(words ...string) []string { return append([]string{"systemctl", "--user"}, words...) }
	return Service{
		File: file, Text: text,
		install: [][]string{systemctl("daemon-reload"), systemctl("enable", "tabmux.service")},
		start:   [][]string{systemctl("restart", "tabmux.service")},
		remove:  [][]string{systemctl("disable", "--now", "tabmux.service")},
	}
}

func escape(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text))
	return out.String()
}

func launchAgent(file string, p Program) Service {
	var words, env string
	for _, word := range append([]string{p.Command}, p.Args...) {
		words += "<string>" + escape(word) + "</string>"
	}
	for _, pair := range p.pairs() {
		name, value, _ := strings.Cut(pair, "=")
		env += "<key>" + name + "</key><string>" + escape(value) + "</string>"
	}
	domain := "gui/" + strconv.Itoa(os.Getuid())
	return Service{
		File: file, Text: xml.Header + `<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0"><dict>
  <key>Label</key><string>dev.tabmux.daemon</string>
  <key>ProgramArguments</key><array>` + words + `</array>
  <key>EnvironmentVariables</key><dict>` + env + `</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ProcessType</key><string>Interactive</string>
</dict></plist>
`,
		quiet: []string{"launchctl", "bootout", domain + "/dev.tabmux.daemon"},
		start: [][]string{{"launchctl", "bootstrap", domain, file}},
	}
}

var beforeQuote = regexp.MustCompile(`(\\*)("|$)`)

func logonTask(file string, p Program) Service {
	words := slices.Concat(p.Args, p.pairs("--env"))
	for i, word := range words {
		// Windows takes backslashes for escapes only before a quote.
		words[i] = `"` + strings.ReplaceAll(beforeQuote.ReplaceAllString(word, `$1$1$2`), `"`, `\"`) + `"`
	}
	var name string
	if me, err := user.Current(); err == nil {
		name = escape(me.Username)
	}
	return Service{
		File: file, utf16: true, Text: `<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><LogonTrigger><UserId>` + name + `</UserId></LogonTrigger></Triggers>
  <Principals><Principal id="Author"><UserId>` + name + `</UserId><LogonType>InteractiveToken</LogonType></Principal></Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="Author"><Exec><Command>"` + escape(p.Command) + `"</Command><Arguments>` + escape(strings.Join(words, " ")) + `</Arguments></Exec></Actions>
</Task>
`,
		install: [][]string{{"schtasks", "/Create", "/F", "/TN", "tabmux", "/XML", file}},
		start:   [][]string{{"schtasks", "/Run", "/TN", "tabmux"}},
		remove:  [][]string{{"schtasks", "/Delete", "/F", "/TN", "tabmux"}},
	}
}

func runAll(ctx context.Context, commands [][]string) error {
	for _, words := range commands {
		if err := run(ctx, words...); err != nil {
			return err
		}
	}
	return nil
}

// Install has the daemon started at each log-in, and with start now too. If that fails, the file is as it was.
func (s Service) Install(ctx context.Context, start bool) error {
	data := []byte(s.Text)
	if s.utf16 {
		data, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(data)
	}
	old, missing := os.ReadFile(s.File)
	if err := save(s.File, data); err != nil {
		return err
	}
	err := runAll(ctx, s.install)
	if err == nil && start {
		s.stopEarlier(ctx)
		err = runAll(ctx, s.start)
	}
	switch {
	case err == nil:
		return nil
	case missing != nil:
		_ = runAll(ctx, s.remove)
		_ = os.Remove(s.File)
	default:
		_ = save(s.File, old)
	}
	return fault.New(fault.LaunchFailed, "no service was set up: %s. Without a service manager, have `tabmux daemon` run in another way", fault.From(err).Message)
}

func (s Service) stopEarlier(ctx context.Context) {
	if s.quiet != nil {
		_ = run(ctx, s.quiet...)
	}
}

// Remove undoes Install, and reports whether there was a service.
func (s Service) Remove(ctx context.Context) (bool, error) {
	if _, missing := os.Stat(s.File); missing != nil {
		return false, nil //nolint:nilerr // there is nothing to undo
	}
	s.stopEarlier(ctx)
	if err := runAll(ctx, s.remove); err != nil {
		return false, err
	}
	return true, os.Remove(s.File)
}
