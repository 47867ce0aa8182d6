package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

var (
	kills    = flag.Int("kills", 12, "how many random kills TestRandomKills makes")
	killSeed = flag.Uint64("kill-seed", 1, "its seed")
)

// processes lists the live processes of the state folder whose command lines hold the text.
func (h *home) processes(text string) (pids []int) {
	for _, dir := range check(filepath.Glob("/proc/[0-9]*")) {
		line, _ := os.ReadFile(dir + "/cmdline")
		env, _ := os.ReadFile(dir + "/environ")
		if (strings.Contains(string(line), h.dir) || strings.Contains(string(env), "TABMUX_HOME="+h.dir+"\x00")) && strings.Contains(string(line), text) {
			pids = append(pids, check(strconv.Atoi(filepath.Base(dir))))
		}
	}
	return pids
}

var clearError = regexp.MustCompile(`^(browser_lost|launch_failed|navigation_failed): `)

func signal(pid int, s syscall.Signal) { _ = syscall.Kill(pid, s) }

func TestRandomKills(t *testing.T) {
	h := newHome(t, "TABMUX_POOL=1")
	s := pages(t, `<button onclick="report(location.search)">Go</button>`)
	random, dir := rand.New(rand.NewPCG(*killSeed, 0)), t.TempDir()
	a := h.agentIn(t, dir, "--private")
	for round := range *kills {
		victim := []string{"mcp", "daemon", "--remote-debugging-pipe", "--type=renderer"}[random.IntN(4)]
		delay := time.Duration(random.IntN(500)) * time.Millisecond
		t.Logf("round %d: %s after %s", round, victim, delay)
		var work sync.WaitGroup
		work.Go(func() {
			for n := range 3 {
				steps := []any{action("navigate", "url", fmt.Sprint(s.URL, "?", round, "-", n)), action("click", "target", "button")}
				result, err := a.CallTool(t.Context(), &sdk.CallToolParams{Name: "browser_batch", Arguments: map[string]any{"actions": steps}})
				if err != nil {
					return
				}
				if text := result.Content[0].(*sdk.TextContent).Text; result.IsError && !clearError.MatchString(text) {
					t.Errorf("round %d gave an unclear error: %s", round, text)
				}
			}
		})
		<-time.After(delay) // the moment of the kill is the input here
		for _, pid := range h.processes(victim) {
			if line, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/cmdline")); victim == "--type=renderer" || !strings.Contains(string(line), "--type=") {
				signal(pid, syscall.SIGKILL)
			}
		}
		work.Wait()
		if victim == "mcp" {
			_ = a.Close()
			if !within(5*time.Second, func() bool { return len(h.browser(t, "private-").Sessions)+len(h.processes("--user-data-dir")) == 0 }) {
				t.Fatalf("round %d left a lease or a browser behind", round)
			}
			a = h.agentIn(t, dir, "--private")
		}
		if r := a.call("navigate", "url", s.URL); r.failed {
			has(t, r.text, "browser_lost: ")
			a.do("navigate", "url", s.URL)
		}
		if random.IntN(3) == 0 {
			a.do("close")
		}
	}
	reports := s.received()
	slices.Sort(reports)
	equal(t, len(slices.Compact(slices.Clone(reports))), len(reports))
	_ = a.Close()
	for _, pid := range h.processes("daemon") {
		signal(pid, syscall.SIGKILL)
	}
	if !within(5*time.Second, func() bool { return len(h.processes("")) == 0 }) {
		t.Errorf("%v are left", h.processes(""))
	}
}

func TestAFrozenBrowserIsReplaced(t *testing.T) {
	t.Parallel()
	h, s := newHome(t), pages(t, `<p>Page`)
	a := h.agent(t)
	a.do("navigate", "url", s.URL)
	pid := h.status(t).Browsers[0].PID
	signal(pid, syscall.SIGSTOP)
	a.fails("browser_lost", "snapshot")
	has(t, a.do("navigate", "url", s.URL), "Page")
	equal(t, slices.Contains(h.processes(""), pid), false)
}

// A browser that quits closes its tabs before its connection.
func TestAQuitIsToldLikeACrash(t *testing.T) {
	t.Parallel()
	h, s := newHome(t), pages(t, `<p>Page`)
	a := h.agent(t)
	a.do("navigate", "url", s.URL)
	a.do("tabs", "action", "new", "url", s.URL)
	signal(h.status(t).Browsers[0].PID, syscall.SIGINT)
	eventually(t, "the end is noticed", func() bool { return h.running(t) == 0 })
	a.fails("browser_lost", "snapshot")
	lacks(t, a.last()+a.do("navigate", "url", s.URL), "current tab is now")
}

func TestASilentGridNodeIsLost(t *testing.T) {
	t.Parallel()
	driver := chromedriver(t)
	h, s := newHome(t), pages(t, `<p>Page`)
	a := h.agent(t, "--grid", driver)
	a.do("navigate", "url", s.URL)
	_, sessions := get(t, driver+"/sessions")
	pid := answer{body: sessions}.number("value.0.capabilities.goog:processID")
	signal(pid, syscall.SIGSTOP)
	defer signal(pid, syscall.SIGKILL)
	if !within(2*time.Minute, func() bool { return strings.Contains(content(h.dir, "daemon.log"), "has lost a browser") }) {
		t.Fatal("the silence is not noticed")
	}
	eventually(t, "it is given up", func() bool { return h.running(t) == 0 })
	a.fails("browser_lost", "snapshot")
	has(t, a.do("navigate", "url", s.URL), "Page")
}

func TestAFrozenDaemonIsReplaced(t *testing.T) {
	t.Parallel()
	h, s := newHome(t), loginSite(t)
	h.must(t, "open", s.URL+"/enter")
	pid := h.status(t).PID
	signal(pid, syscall.SIGSTOP)
	has(t, h.must(t, "open", s.URL), "session=1")
	equal(t, slices.Contains(h.processes(""), pid), false)
}

func TestASleepIsNoFreeze(t *testing.T) {
	t.Parallel()
	h, s := newHome(t), pages(t, `<p>Page`)
	a := h.agent(t)
	a.do("navigate", "url", s.URL)
	all := h.processes("")
	for _, pid := range all {
		signal(pid, syscall.SIGSTOP)
	}
	<-time.After(12 * time.Second) // the length of the sleep is the input here
	for _, pid := range all {
		signal(pid, syscall.SIGCONT)
	}
	has(t, a.do("wait_for", "time", 10), "waited")
	has(t, a.do("snapshot"), "Page")
}

func TestAnEndlessLoopFailsOnlyItsOwnTab(t *testing.T) {
	t.Parallel()
	h, s := newHome(t), pages(t, `<button onclick="for (;;);">Spin</button>`)
	a, b := h.agent(t), h.agent(t)
	a.do("navigate", "url", s.URL)
	b.do("navigate", "url", s.URL)
	has(t, a.fails("timeout", "click", "target", "e1"), "endless loop")
	has(t, b.do("snapshot"), "Spin")
	equal(t, a.do("close"), "closed 1 tab")
	has(t, a.do("navigate", "url", s.URL), "Spin")
}

func TestACrashedPageIsToldOnce(t *testing.T) {
	h, s := newHome(t), pages(t, `<p>Page`)
	a := h.agent(t)
	a.do("navigate", "url", s.URL)
	for _, pid := range h.processes("--type=renderer") {
		signal(pid, syscall.SIGKILL)
	}
	a.fails("browser_lost", "snapshot")
	has(t, a.do("snapshot"), "about:blank")
	has(t, a.do("navigate", "url", s.URL), "Page")
}

func TestMCPExitsWithItsStdin(t *testing.T) {
	h := newHome(t)
	cmd := h.command(scratch, "mcp")
	stdin, stdout, stderr := check(cmd.StdinPipe()), check(cmd.StdoutPipe()), check(cmd.StderrPipe())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_ = stderr.Close()
	client := check(sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.IOTransport{Reader: stdout, Writer: stdin}, nil))
	go client.CallTool(t.Context(), &sdk.CallToolParams{Name: "browser_wait_for", Arguments: map[string]any{"text": "never", "time": 300}}) //nolint:errcheck // it is cut off
	eventually(t, "the call runs", func() bool { return strings.Contains(h.must(t, "status"), "about:blank") })
	_ = stdin.Close()
	eventually(t, "it exits", func() bool { return len(h.processes("mcp")) == 0 })
	_ = cmd.Wait()
	eventually(t, "its tab closes", func() bool { return !strings.Contains(h.must(t, "status"), "about:blank") })
}

func TestABrokenBrowserIsNotStartedInALoop(t *testing.T) {
	log := filepath.Join(t.TempDir(), "starts")
	broken := write(t, filepath.Join(t.TempDir(), "chrome"), "#!/bin/sh\necho >>"+log+"\necho 'libnss3 is missing' >&2\nexit 127")
	if err := os.Chmod(broken, 0o700); err != nil {
		t.Fatal(err)
	}
	url := newHome(t, "TABMUX_CHROME="+broken).url(t)
	for range 20 {
		has(t, bodyOf(get(t, url+"/json/version")), "launch_failed", "libnss3 is missing")
	}
	if starts := len(check(os.ReadFile(log))); starts > 4 {
		t.Errorf("it was started %d times", starts)
	}
}
