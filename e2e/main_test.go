// Package e2e tests the built binary as its users meet it: through real MCP stdio and the command line, on a
// real Chromium.
package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"tabmux/internal/chrome"
	"tabmux/internal/daemon"
)

var (
	binary  string
	scratch string
	// shared serves the tests that leave the daemon and its browser as they found them.
	shared *home
)

func TestMain(m *testing.M) {
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M) (code int, err error) {
	settings, err := chrome.FromEnv()
	if err == nil {
		_, err = settings.Find()
	}
	if err != nil {
		return 1, fmt.Errorf("these tests need a browser: %w", err)
	}
	if scratch, err = os.MkdirTemp("", "tabmux"); err != nil {
		return 1, err
	}
	defer os.RemoveAll(scratch)
	binary = filepath.Join(scratch, "tabmux")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	build := []string{"build", "-o", binary}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		build = append(build, "-race")
	}
	if out, err := exec.Command("go", append(build, "../cmd/tabmux")...).CombinedOutput(); err != nil {
		return 1, fmt.Errorf("%w\n%s", err, out)
	}
	shared = &home{dir: filepath.Join(scratch, "shared")}
	code = m.Run()
	err = shared.command(scratch, "shutdown").Run()
	races, _ := filepath.Glob(filepath.Join(scratch, "race.*"))
	for _, path := range append(races, filepath.Join(shared.dir, "crash.log")) {
		if report, _ := os.ReadFile(path); len(report) > 0 {
			err = errors.Join(err, errors.New(string(report)))
		}
	}
	return code, err
}

// home is a state folder, and so a daemon and a browser.
type home struct {
	dir string
	env []string
}

func newHome(t *testing.T, env ...string) *home {
	t.Helper()
	h := &home{filepath.Join(t.TempDir(), "state"), env}
	t.Cleanup(func() {
		if out, err := h.command(scratch, "shutdown").CombinedOutput(); err != nil {
			t.Errorf("shutdown: %v: %s", err, out)
		}
		if crash, _ := os.ReadFile(filepath.Join(h.dir, "crash.log")); len(crash) > 0 {
			t.Errorf("the daemon crashed: %.3000s", crash)
		}
		if log, _ := os.ReadFile(filepath.Join(h.dir, "daemon.log")); t.Failed() {
			t.Logf("the end of the daemon's log:\n%s", log[max(0, len(log)-1000):])
		}
	})
	return h
}

// plainBinary has no race detector, which takes a minute over 100 MB.
var plainBinary = sync.OnceValue(func() string {
	path := filepath.Join(scratch, "plain-"+filepath.Base(binary))
	check(exec.Command("go", "build", "-o", path, "../cmd/tabmux").Output())
	return path
})

// plainHome is one whose daemon is of that binary.
func plainHome(t *testing.T) *home {
	t.Helper()
	h := newHome(t)
	start := h.command(scratch, "url")
	start.Path = plainBinary()
	check(start.Output())
	return h
}

func (h *home) command(workDir string, args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Dir = workDir
	cmd.Env = slices.Concat(os.Environ(), []string{
		"TABMUX_HOME=" + h.dir, "TABMUX_HEADLESS=1", "TABMUX_PORT=0", "TABMUX_SESSION=", "TABMUX_ALLOW=",
		"GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(scratch, "race"),
	}, h.env)
	return cmd
}

type exit struct {
	code           int
	stdout, stderr string
}

func (h *home) cli(t *testing.T, workDir string, args ...string) exit {
	t.Helper()
	cmd := h.command(workDir, args...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return exit{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// must runs a command that has to succeed, and returns what it printed.
func (h *home) must(t *testing.T, args ...string) string {
	t.Helper()
	e := h.cli(t, scratch, args...)
	if e.code != 0 {
		t.Fatalf("tabmux %s: exit %d: %s", strings.Join(args, " "), e.code, e.stderr)
	}
	return e.stdout
}

func (h *home) status(t *testing.T) (status daemon.Status) {
	t.Helper()
	if err := json.Unmarshal([]byte(h.must(t, "status", "--json")), &status); err != nil {
		t.Fatal(err)
	}
	return status
}

// within reports whether cond comes to hold in time. It is for what sends no event to wait on.
func within(limit time.Duration, cond func() bool) bool {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	tick := time.NewTicker(20 * time.Millisecond)
	defer tick.Stop()
	for !cond() {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// patience is how long a busy machine may take over what is bound to happen.
const patience = 40 * time.Second

func eventually(t *testing.T, what string, cond func() bool) {
	t.Helper()
	if !within(patience, cond) {
		t.Fatalf("never happened: %s", what)
	}
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q must not be in:\n%.3000s", part, text)
		}
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%v\nwant:\n%v", got, want)
	}
}

func check[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}
