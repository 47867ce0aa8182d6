package e2e

import (
	"encoding/json"
	"fmt"
	"image/png"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

func TestTenCommandsStartOneDaemon(t *testing.T) {
	h, s := newHome(t), pages(t, `<p id=p></p><script>$('p').textContent = 'Page ' + location.search</script>`)
	h.dir = filepath.Join(h.dir, strings.Repeat("a long path, 長い ", 8)+"x")
	var all sync.WaitGroup
	for i := range 10 {
		all.Go(func() {
			has(t, h.cli(t, scratch, "open", "--session", fmt.Sprint(i), fmt.Sprint(s.URL, "?", i)).stdout, fmt.Sprint("Page ?", i))
		})
	}
	all.Wait()
	log := string(check(os.ReadFile(filepath.Join(h.dir, "daemon.log"))))
	equal(t, strings.Count(log, "daemon started"), 1)
	equal(t, strings.Count(log, "browser started"), 1)
	equal(t, len(h.status(t).Browsers[0].Sessions), 10)
	if runtime.GOOS != "windows" {
		equal(t, check(os.Stat(h.dir)).Mode().Perm(), 0o700)
	}
}

func loginSite(t *testing.T) *site {
	t.Helper()
	s := pages(t, `<p id=p></p><script>$('p').textContent = [document.cookie, localStorage.token].join(' ')</script>`,
		"/store", `<script>localStorage.token = 'stored'; report('loaded')</script>Stored`)
	s.mux.HandleFunc("/enter", func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Set-Cookie"] = []string{"session=1", "lasting=2; Max-Age=9999"}
		http.Redirect(w, r, "/store", http.StatusFound)
	})
	return s
}

func TestLoginsSurvive(t *testing.T) {
	h, s := newHome(t), loginSite(t)
	a := h.agent(t)
	a.do("navigate", "url", s.URL+"/enter")
	for _, between := range []func(){
		func() { h.must(t, "stop") },
		func() { a.do("close") },
		func() { a.do("close"); h.must(t, "shutdown") },
		func() { _ = a.Close(); a = h.agent(t) },
	} {
		between()
		has(t, a.do("navigate", "url", s.URL), "session=1; lasting=2 stored")
	}
	s.got(t, "loaded") // no old tab came back
}

func kill(t *testing.T, pid int) {
	t.Helper()
	if err := check(os.FindProcess(pid)).Kill(); err != nil {
		t.Fatal(err)
	}
}

func TestACrashIsToldOnce(t *testing.T) {
	h, s := newHome(t), pages(t, `<button onclick="report('clicked'); fetch('/hang')">Go</button>`)
	a := h.agent(t)
	var want []string
	for _, victim := range []func() int{func() int { return h.status(t).Browsers[0].PID }, func() int { return h.status(t).PID }} {
		a.do("navigate", "url", s.URL)
		old, pid := a.ref("Go"), victim()
		want = append(want, "clicked")
		var killer sync.WaitGroup
		killer.Go(func() { s.got(t, want...); kill(t, pid) })
		has(t, a.fails("browser_lost", "click", "target", old), "outcome is unknown")
		killer.Wait()
		has(t, a.do("navigate", "url", s.URL), `button "Go"`)
		a.fails("stale_ref", "click", "target", old)
	}
	s.got(t, want...)
}

func TestASessionsTabsEndWithIt(t *testing.T) {
	h, s := newHome(t), pages(t, `<p>Kept`)
	unnamed, named := h.agent(t), h.agent(t, "--session", "work")
	unnamed.do("navigate", "url", s.URL+"?unnamed")
	named.do("navigate", "url", s.URL+"?named")
	_, _ = unnamed.Close(), named.Close()
	eventually(t, "the tab closes", func() bool { return !strings.Contains(h.must(t, "status"), "?unnamed") })
	has(t, h.must(t, "snapshot", "--session", "work"), "?named\nKept")
}

func TestIdlenessEndsEverything(t *testing.T) {
	h, s := newHome(t, "TABMUX_IDLE=1s"), loginSite(t)
	h.must(t, "open", s.URL+"/enter")
	eventually(t, "the daemon exits", func() bool { return !h.status(t).Running })
	has(t, h.must(t, "open", s.URL), "session=1")
}

func TestLaunchFailures(t *testing.T) {
	h := newHome(t)
	for setting, says := range map[string]string{
		"TABMUX_CHROME=" + filepath.Join(scratch, "absent"): "launch_failed: TABMUX_CHROME does not name a program",
		"TABMUX_CHROME=" + binary:                           "unknown flag: --remote-debugging-pipe",
		"TABMUX_CHROME_ARGS='--open":                        "bad_request: TABMUX_CHROME_ARGS",
		"TABMUX_HEADLESS=maybe":                             "set it to 1 or 0",
	} {
		has(t, (&home{h.dir, []string{setting}}).cli(t, scratch, "open", "about:blank").stderr, says)
	}
	// The daemon that the first of those started does not hold on to its settings.
	has(t, h.must(t, "open", "about:blank"), "about:blank")
}

func TestCommandLine(t *testing.T) {
	s := pages(t, `<input aria-label=Name><select aria-label=Pet><option>Cat<option>Dog</select><button onclick="report(confirm('Sure?'))">Go</button>`)
	h, dir := newHome(t), t.TempDir()
	run := func(code int, args ...string) exit {
		t.Helper()
		e := h.cli(t, dir, args...)
		if e.code != code || (code == 0) != (e.stderr == "") {
			t.Errorf("tabmux %q: %+v", args, e)
		}
		return e
	}
	has(t, run(0, "status").stdout, "not running")
	has(t, run(0, "stop").stdout+run(0, "shutdown").stdout, "default was not running", "tabmux was not running")
	has(t, run(0, "version").stdout, "tabmux 0.")
	if _, err := os.Stat(h.dir); err == nil {
		t.Error("a command that starts nothing made the state folder")
	}

	has(t, run(0, "open", strings.TrimPrefix(s.URL, "http://")).stdout, `[e1 textbox "Name"]`)
	equal(t, run(0, "type", "e1", "--", "-5 °C").stdout, "typed e1\n[e1 textbox \"Name\" value=\"-5 °C\"]\n")
	has(t, run(0, "select", "E2", "dog").stdout, `value="Dog"`)
	has(t, run(0, "snapshot", "--scope", "Page", "--maxChars=500").stdout, "-5 °C")
	has(t, run(0, "batch", `[{"tool":"click","args":{"target":"e3"}}]`).stdout, "Sure?")
	run(0, "dialog", "dismiss")
	s.got(t, "false")
	equal(t, run(0, "eval", "--allow", "eval", "6*7").stdout, "42\n")
	has(t, run(0, "screenshot").stdout, filepath.Join(h.dir, "downloads"))
	run(0, "screenshot", "shot.png")
	shot := check(os.Open(filepath.Join(dir, "shot.png")))
	defer shot.Close()
	equal(t, check(png.DecodeConfig(shot)).Width, 1280)
	equal(t, h.cli(t, t.TempDir(), "tabs").stdout, "no tab is open\n")

	var result struct {
		OK    bool
		Error struct{ Code string }
	}
	if err := json.Unmarshal([]byte(run(1, "click", "e99", "--json").stdout), &result); err != nil || result.OK || result.Error.Code != "stale_ref" {
		t.Errorf("%+v, %v", result, err)
	}
	has(t, run(1, "eval", "1").stderr, "forbidden: ", "--allow eval")
	for _, wrong := range [][]string{
		{"clik"}, {"click"}, {"click", "--bogus"}, {"type", "e1", "two", "words"}, {"scroll", "sideways"}, {"open", "two words"},
		{"snapshot", "--allow", "everything"}, {"allow", "ftp://x"}, {"status", "extra"},
	} {
		equal(t, run(2, wrong...).stdout, "")
	}
	equal(t, run(0, "stop").stdout, "stopped default\n")
}
