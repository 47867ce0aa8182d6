package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// chromedriver starts Debian's, and returns its address.
func chromedriver(t *testing.T) string {
	t.Helper()
	port := freePort()
	driver := exec.Command("chromedriver", "--port="+port)
	driver.Env = append(os.Environ(), "TMPDIR="+scratch) // it leaves profiles behind
	background(t, driver)
	eventually(t, "chromedriver listens", func() bool { return listening(port) })
	address := "http://127.0.0.1:" + port
	t.Cleanup(func() { get(t, address+"/shutdown") })
	return address
}

func driven(t *testing.T, driver string) int {
	t.Helper()
	_, list := get(t, driver+"/sessions")
	return strings.Count(list, `"debuggerAddress"`)
}

func TestALeaseIsAWebDriverSession(t *testing.T) {
	t.Parallel()
	driver := chromedriver(t)
	h := newHome(t, `TABMUX_CHROME_ARGS="--host-resolver-rules=MAP *.test 127.0.0.1"`)
	s := pages(t, shop+`<p id=jar></p><script>$('jar').textContent = 'jar: ' + document.cookie + '.'</script>`)
	s.mux.HandleFunc("/enter", func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Set-Cookie"] = []string{"own=" + strings.Split(r.Host, ".")[0], "wide=1; Max-Age=999; Domain=corp.test"}
	})
	at := func(host string) string { return strings.Replace(s.URL, "127.0.0.1", host, 1) }
	for _, host := range []string{"wiki.corp.test", "mail.corp.test", "notwiki.corp.test"} {
		h.must(t, "open", at(host)+"/enter")
	}

	a := h.agent(t, "--grid", strings.TrimPrefix(driver, "http://")+"/", "--cookies-from", "Default", "--site", "https://Wiki.corp.test/x")
	has(t, a.do("tabs"), "no tab is open")
	equal(t, driven(t, driver), 0)
	has(t, a.do("navigate", "url", at("wiki.corp.test")), "own=wiki", "wide=1")
	has(t, a.do("navigate", "url", at("mail.corp.test"))+a.do("navigate", "url", at("notwiki.corp.test")), "jar: .")
	lacks(t, a.last()+a.replies[len(a.replies)-2], "own=", "wide=")
	a.do("navigate", "url", s.URL)
	a.click("Pay")
	s.got(t, "paid")
	a.do("file_upload", "target", "input", "paths", []string{write(t, filepath.Join(a.dir, "a.txt"), "")})
	a.do("wait_for", "text", "a.txt e3b0c442")
	has(t, h.must(t, "status"), "grid "+driver)
	a.do("close")
	eventually(t, "the session is deleted", func() bool { return driven(t, driver) == 0 })

	has(t, h.must(t, "run", "--grid", driver, "--", binary, "open", at("wiki.corp.test")), "jar: .")
	eventually(t, "run's session is deleted", func() bool { return driven(t, driver) == 0 })

	a.do("navigate", "url", s.URL)
	kill(t, h.status(t).PID)
	equal(t, driven(t, driver), 1)
	eventually(t, "the next daemon deletes it", func() bool { h.cli(t, scratch, "tabs"); return driven(t, driver) == 0 })
	lacks(t, h.must(t, "status"), "private-")
	for _, bad := range [][]string{{"--cookies-from", "default"}, {"--cookies-from", "default", "--site", "co.uk"}, {"--from-profile", "auto"}} {
		equal(t, h.cli(t, scratch, append([]string{"mcp", "--grid", driver}, bad...)...).code, 2)
	}
}

// standIn acts as Selenium documents its Grid, with one slot on a real chromedriver.
type standIn struct {
	*httptest.Server
	slot    chan struct{}
	timeOut chan struct{} // ends a request that is in the queue

	mu       sync.Mutex
	debugger map[string]string // by session
	seen     map[string]int
	broken   bool
}

func newStandIn(t *testing.T, driver string) *standIn {
	t.Helper()
	g := &standIn{slot: make(chan struct{}, 1), timeOut: make(chan struct{}), debugger: map[string]string{}, seen: map[string]int{}}
	fail := func(w http.ResponseWriter, status int, code, message string) {
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(map[string]any{"value": map[string]any{"error": code, "message": message + " \nHost info: host: 'hub'", "stacktrace": ""}})
	}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /session", func(w http.ResponseWriter, r *http.Request) {
		if _, broken := g.state("", "queued"); broken {
			fail(w, 500, "session not created", "Could not start a new session. No nodes support the capabilities in the request")
			return
		}
		select {
		case g.slot <- struct{}{}:
		case <-g.timeOut:
			fail(w, 500, "session not created", "Could not start a new session. New session request timed out")
			return
		}
		made := answer{body: post(driver+"/session", string(check(io.ReadAll(r.Body))))}
		id := made.at("value.sessionId")
		_, version := get(t, "http://"+made.at("value.capabilities.goog:chromeOptions.debuggerAddress")+"/json/version")
		g.mu.Lock()
		defer g.mu.Unlock()
		g.debugger[id] = answer{body: version}.at("webSocketDebuggerUrl")
		// A node's debugger address is of no use from outside.
		fmt.Fprintf(w, `{"value":{"sessionId":%q,"capabilities":{"se:cdp":"ws://%s/session/%[1]s/se/cdp","goog:chromeOptions":{"debuggerAddress":"localhost:1"}}}}`, id, r.Host)
	})
	session := func(w http.ResponseWriter, r *http.Request) {
		to, _ := g.state(r.PathValue("id"), r.Method+" "+r.PathValue("rest"))
		switch {
		case to == "":
			fail(w, 404, "invalid session id", "Unable to find session with ID: "+r.PathValue("id"))
			return
		case r.PathValue("rest") == "se/cdp":
			to = strings.Replace(to, "ws", "http", 1)
		default:
			to = driver + r.URL.Path
		}
		(&httputil.ReverseProxy{Rewrite: func(p *httputil.ProxyRequest) { p.Out.URL, p.Out.Host = check(url.Parse(to)), "" }}).ServeHTTP(w, r)
		if r.Method == http.MethodDelete {
			g.forget()
		}
	}
	routes.HandleFunc("/session/{id}", session)
	routes.HandleFunc("/session/{id}/{rest...}", session)
	g.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, word, _ := r.BasicAuth(); name+word != "annword" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(g.Close)
	return g
}

func (g *standIn) state(id, event string) (debugger string, broken bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.seen[event]++
	return g.debugger[id], g.broken
}

func (g *standIn) saw(event string, times int) func() bool {
	return func() bool {
		g.mu.Lock()
		defer g.mu.Unlock()
		return g.seen[event] >= times
	}
}

// forget is what the Grid does about a session that has ended, or whose node is lost.
func (g *standIn) forget() {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.debugger, func(string, string) bool { <-g.slot; return true })
}

func TestTheGridQueuesAndFails(t *testing.T) {
	t.Parallel()
	g, s := newStandIn(t, chromedriver(t)), pages(t, shop)
	h := newHome(t, "TABMUX_POOL=1", "TABMUX_GRID="+strings.Replace(g.URL, "//", "//ann:word@", 1)+"/ui/#/sessions")
	a, b := h.agent(t, "--private"), h.agent(t, "--private")
	has(t, a.do("navigate", "url", s.URL), "# Shop")
	queued := func() <-chan reply {
		answer := make(chan reply, 1)
		go func() { answer <- b.call("navigate", "url", s.URL) }()
		return answer
	}
	answer := queued()
	g.timeOut <- struct{}{}
	has(t, (<-answer).text, "busy: ", "queue timed out")
	answer = queued()
	eventually(t, "it is in the queue", g.saw("queued", 3))
	a.do("close")
	has(t, (<-answer).text, "# Shop")
	eventually(t, "it is kept alive", g.saw("GET timeouts", 1))
	lacks(t, h.must(t, "status")+h.must(t, "status", "--json"), "word")

	g.forget()
	eventually(t, "the loss is noticed", func() bool { return h.running(t) == 0 })
	lacks(t, b.fails("browser_lost", "snapshot"), "logins are kept")
	has(t, b.do("navigate", "url", s.URL), "# Shop")
	_ = b.Close()
	eventually(t, "the record is empty", func() bool {
		return !strings.Contains(string(check(os.ReadFile(filepath.Join(h.dir, "grid.json")))), "url")
	})

	g.mu.Lock()
	g.broken = true
	g.mu.Unlock()
	has(t, a.fails("launch_failed", "navigate", "url", s.URL), "No nodes support")
	lacks(t, a.last(), "Host info", "word")
	has(t, h.agent(t, "--grid", g.URL).fails("launch_failed", "navigate", "url", s.URL), "401")
	has(t, h.agent(t, "--grid", "127.0.0.1:"+freePort()).fails("launch_failed", "navigate", "url", s.URL), "cannot be reached")
}
