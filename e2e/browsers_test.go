package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"tabmux/internal/hub"
)

func (h *home) browser(t *testing.T, name string) hub.BrowserStatus {
	t.Helper()
	for _, b := range h.status(t).Browsers {
		if strings.HasPrefix(b.Name, name) {
			return b
		}
	}
	return hub.BrowserStatus{}
}

func (h *home) running(t *testing.T) (n int) {
	t.Helper()
	for _, b := range h.status(t).Browsers {
		if b.State == "running" {
			n++
		}
	}
	return n
}

func freePort() string {
	listener := check(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func TestNamedBrowsers(t *testing.T) {
	t.Parallel()
	h, s, port := newHome(t), loginSite(t), freePort()
	has(t, h.cli(t, scratch, "open", "--browser", "work", s.URL).stderr, "tabmux start")
	equal(t, h.must(t, "start", " Work", "--port", port), "work is ready on port "+port+"\n")
	h.must(t, "open", "--browser", "WORK", s.URL+"/enter")
	lacks(t, h.must(t, "open", s.URL), "session=1")
	has(t, h.must(t, "status"), "BROWSER", "MEMORY", port, " MB", "/store")

	h.must(t, "shutdown")
	equal(t, h.browser(t, "work").State, "stopped")
	has(t, string(check(os.ReadFile(filepath.Join(h.dir, "profiles", "work", "Local State")))), `"name":"work"`)
	url := h.url(t, "work", "--ws")
	has(t, url, ":"+port+"/t/")
	c := dial(t, url)
	_, page := c.open(s.URL)
	equal(t, c.eval(page, "document.cookie"), any("session=1; lasting=2"))
	equal(t, statusOf(get(t, "http://127.0.0.1:"+port+"/json")), http.StatusUnauthorized)

	for _, name := range []string{"../up", "a b", ".", "private-1"} {
		equal(t, h.cli(t, scratch, "start", name).code, 2)
	}
	equal(t, h.cli(t, scratch, "remove", "work").code, 1)
	equal(t, h.browser(t, "work").State, "running")
	remove := h.command(scratch, "remove", "work")
	remove.Stdin = strings.NewReader("Yes\r\n")
	has(t, string(check(remove.Output())), "removed work")
	equal(t, len(check(os.ReadDir(filepath.Join(h.dir, "profiles")))), 1)
	equal(t, statusOf(get(t, "http://127.0.0.1:"+port+"/json")), 0)
}

// listing names every file in a folder, with its size and time.
func listing(dir string) (all string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		info := check(entry.Info())
		all += fmt.Sprintln(path, info.Size(), info.ModTime())
		return nil
	})
	return all
}

func TestProfileCopies(t *testing.T) {
	t.Parallel()
	person, s, config := newHome(t), loginSite(t), t.TempDir()
	h := newHome(t, "XDG_CONFIG_HOME="+config)
	if runtime.GOOS == "windows" {
		has(t, h.cli(t, scratch, "start", "copy", "--from-profile", "auto").stderr, "sign in there once")
		return
	}
	everyday := filepath.Join(t.TempDir(), "Mein Profil")
	person.must(t, "start", "--user-data-dir", everyday)
	person.must(t, "open", s.URL+"/enter")
	has(t, h.cli(t, scratch, "start", "copy", "--user-data-dir", everyday).stderr, "is in use")
	person.must(t, "stop")
	write(t, filepath.Join(everyday, "Default", "Cache", "large"), "cached")
	before := listing(everyday)

	has(t, h.cli(t, scratch, "start", "copy", "--from-profile", filepath.Join(config, "absent")).stderr, "no browser profile")
	has(t, h.cli(t, scratch, "start", "copy", "--from-profile", everyday).stderr, "100%")
	has(t, h.must(t, "open", "--browser", "copy", s.URL), "session=1; lasting=2 stored")
	equal(t, listing(everyday), before)
	lacks(t, listing(h.dir), filepath.Join("Cache", "large"))

	h.must(t, "eval", "--browser", "copy", "--allow", "eval", "localStorage.token = 'changed'")
	h.must(t, "stop", "copy")
	has(t, h.cli(t, scratch, "start", "copy", "--from-profile", everyday).stderr, "are kept")
	has(t, h.must(t, "open", "--browser", "copy", s.URL), "changed")
	person.must(t, "open", s.URL)
	has(t, h.cli(t, scratch, "start", "copy", "--refresh").stderr, "That browser is running")
	has(t, h.must(t, "open", "--browser", "copy", s.URL), "session=1; lasting=2 stored")
	has(t, person.must(t, "snapshot"), "stored")

	h.must(t, "open", s.URL)
	has(t, h.cli(t, scratch, "start", "--from-profile", everyday).stderr, "add --refresh")
	has(t, h.agent(t, "--private", "--from-profile", everyday).do("navigate", "url", s.URL), "session=1")
	has(t, person.must(t, "remove", "default", "--yes"), "is kept")
	if err := errors.Join(os.RemoveAll(filepath.Join(config, "chromium")), os.Rename(everyday, filepath.Join(config, "chromium"))); err != nil {
		t.Fatal(err)
	}
	has(t, h.cli(t, scratch, "start", "copy", "--refresh").stderr, "no browser profile")
	has(t, h.must(t, "open", "--browser", "copy", s.URL), "session=1")
	if runtime.GOOS == "linux" {
		h.must(t, "start", "found", "--from-profile", "Auto")
		has(t, h.must(t, "open", "--browser", "found", s.URL), "session=1")
		has(t, h.cli(t, scratch, "start", "own", "--user-data-dir", filepath.Join(config, "chromium")).stderr, "default folder")
	}
}

func TestLeases(t *testing.T) {
	t.Parallel()
	h, s := newHome(t, "TABMUX_POOL=2"), loginSite(t)
	first, other := h.agent(t, "--private"), h.agent(t, "--private")
	again := h.agentIn(t, first.dir, "--private")
	first.do("tabs")
	equal(t, h.running(t), 0)
	first.do("navigate", "url", s.URL+"/enter")
	name := h.browser(t, "private-").Name
	lacks(t, other.do("navigate", "url", s.URL), "session=1")
	has(t, again.fails("busy", "navigate", "url", s.URL), "all 2 private", filepath.Base(other.dir))
	has(t, h.cli(t, scratch, "remove", name, "--yes").stderr, "is leased")
	has(t, h.cli(t, scratch, "open", "--browser", name, s.URL).stderr, "forbidden")

	first.do("close")
	first.do("close")
	has(t, again.do("navigate", "url", s.URL), "session=1; lasting=2 stored")
	kill(t, other.pid)
	again.do("close")
	eventually(t, "the browsers stop", func() bool { return h.running(t) == 0 })
	h.must(t, "shutdown")
	lacks(t, h.agent(t, "--private").do("navigate", "url", s.URL), "session=1")
	has(t, first.do("navigate", "url", s.URL), "session=1")
}

func TestManySessionsShareOneBrowser(t *testing.T) {
	h, s := newHome(t), pages(t, `<input aria-label=Name><button onclick="report(location.search + document.querySelector('input').value)">Go</button>`)
	var agents []*agent
	for range 50 {
		agents = append(agents, h.agent(t))
		check(agents[len(agents)-1].ListTools(t.Context(), nil))
	}
	equal(t, h.status(t).Running, false)
	var all sync.WaitGroup
	var want []string
	for i, a := range agents[:32] {
		want = append(want, fmt.Sprintf("?%d=%[1]d", i))
		all.Go(func() {
			a.call("navigate", "url", fmt.Sprint(s.URL, "?", i))
			a.call("type", "target", "e1", "text", fmt.Sprint("=", i))
			a.call("click", "target", "e2")
			equal(t, len(tabPattern.FindAllString(a.call("tabs").text, -1)), 1)
		})
	}
	all.Wait()
	s.got(t, want...)
	equal(t, h.running(t), 1)
}
