package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/remote"
	"github.com/coder/websocket"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// peerSays runs an MCP server from npm, makes the calls, and returns all that it replied.
func peerSays(t *testing.T, server []string, calls ...[]any) (replies string) {
	cmd := exec.Command("node", server...)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS=1")
	session := check(sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: cmd}, nil))
	defer session.Close()
	for _, call := range calls {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: call[0].(string), Arguments: arguments(call[1:])})
		text := string(check(json.Marshal(result)))
		if replies += text; err != nil || result.IsError {
			t.Errorf("%s %v: %v %s", filepath.Base(server[0]), call, err, text)
		}
	}
	return replies
}

func TestUnchangedClientsAtOnce(t *testing.T) {
	h := newHome(t)
	s := pages(t, `<button onclick="report(location.search)">Report</button><a href=/framed target=_blank>Popup</a><a href="data:,content" download=a.txt>Save</a><a href=/framed?plain>Plain</a>
		<iframe id=f></iframe><script>$('f').src = other('/framed'); window.worker = new Worker('/w.js')</script>`,
		"/framed", "<input>", "/w.js", "", "/enter", `<script>document.cookie = 'session=1'</script>Private words`)
	a := h.agent(t)
	a.do("navigate", "url", s.URL+"/enter")
	h.must(t, "start", "--no-token")
	open, base := h.url(t), strings.TrimSuffix(h.url(t, "--all-tabs"), "/all-tabs")
	ws := socketOf(base)
	bin := check(filepath.Abs("../node_modules/.bin"))

	var all sync.WaitGroup
	for script, endpoint := range map[string]string{"playwright": base, "puppeteer": ws, "cri": base} {
		all.Go(func() { node(t, script+".js", endpoint, s.URL) })
	}
	all.Go(func() {
		ctx, cancel := remote.NewAllocator(t.Context(), ws, remote.NoModifyURL)
		defer cancel()
		ctx, cancel = chromedp.NewContext(ctx)
		defer cancel()
		if err := chromedp.Do(ctx, chromedp.Navigate(s.URL+"?chromedp"), chromedp.Click("button")); err != nil {
			t.Errorf("chromedp: %v", err)
		}
		eventually(t, "chromedp's report", func() bool { return strings.Contains(fmt.Sprint(s.received()), "chromedp") })
	})
	all.Go(func() {
		for flag, endpoint := range map[string]string{"--wsEndpoint": ws, "--browserUrl": open} {
			said := peerSays(t, []string{bin + "/chrome-devtools-mcp", flag, endpoint, "--no-usage-statistics", "--no-performance-crux", "--no-page-id-routing"},
				[]any{"list_pages"}, []any{"new_page", "url", s.URL + "?" + flag}, []any{"take_snapshot"},
				[]any{"evaluate_script", "function", "() => report(location.search).then(() => document.cookie)"})
			has(t, said, "Report", "session=1")
			lacks(t, said, "/enter")
		}
	})
	all.Go(func() {
		said := peerSays(t, []string{bin + "/playwright-mcp", "--cdp-endpoint", base},
			[]any{"browser_navigate", "url", s.URL + "?playwright-mcp"}, []any{"browser_click", "target", "button"}, []any{"browser_tabs", "action", "list"})
		lacks(t, said, "/enter")
	})
	all.Wait()
	s.got(t, "?playwright", "?puppeteer", "?cri", "?chromedp", "?--wsEndpoint", "?--browserUrl", "?playwright-mcp")
	has(t, a.page(), "Private words")
	eventually(t, "the clients' tabs close", func() bool { return !strings.Contains(h.must(t, "status"), "?p") })
}

func TestWhoMayUseThePort(t *testing.T) {
	h := newHome(t)
	base := h.url(t)
	bare, token, _ := strings.Cut(base, "/t/")
	equal(t, statusOf(get(t, base+"/proxy/status")), http.StatusOK)
	equal(t, h.status(t).Browsers[0].State, "stopped")
	has(t, bodyOf(get(t, bare+"/json/version/", "Authorization", "bearer "+token)), h.url(t, "--ws"), `"Browser": "`)
	has(t, bodyOf(get(t, base+"/proxy/status")), `"chromeRunning": true`)
	has(t, bodyOf(get(t, base+"/json/protocol")), `"domain": "Target"`)
	has(t, bodyOf(get(t, base+"/json/version", "Host", "localhost:99")), "ws://localhost:99/t/")
	for _, url := range []string{bare + "/json/version", bare + "/t/WRONG/json", bare + "/devtools/browser/proxy", bare + "/t//json", bare + "/absent"} {
		equal(t, statusOf(get(t, url)), http.StatusUnauthorized)
	}
	for _, header := range [][]string{{"Host", "rebound.example"}, {"Origin", "https://example.com"}, {"Origin", "null"}, {"Origin", "http://localhost:3000"}, {"Sec-Fetch-Site", "none"}} {
		equal(t, statusOf(get(t, base+"/json/version", header...)), http.StatusForbidden)
	}
	for _, path := range []string{"/absent", "/b/absent/json", "/json/close/F00", "/json/close", "/devtools/page/F00"} {
		equal(t, statusOf(get(t, base+path)), http.StatusNotFound)
	}

	h.must(t, "start", "open", "--no-token")
	open := h.url(t, "open")
	equal(t, statusOf(get(t, open+"/json/version")), http.StatusOK)
	equal(t, statusOf(get(t, open+"/all-tabs/json")), http.StatusUnauthorized)
	equal(t, statusOf(get(t, open+"/b/default/json")), http.StatusUnauthorized)

	s := pages(t, `<a id=a>Link</a><iframe id=f></iframe><img id=i><script>const to = location.hash.slice(1); $('a').href = $('f').src = to + '/json/version'; $('i').src = to + '/json/new';
		new WebSocket(to.replace('http', 'ws') + '/devtools/browser/proxy').onerror = () => report('refused')</script>`)
	a := h.agent(t)
	a.fails("forbidden", "navigate", "url", base+"/json/version")
	a.do("navigate", "url", s.URL+"#"+open)
	has(t, a.click("Link"), "forbidden: ")
	s.got(t, "refused")
	lacks(t, a.told()+h.must(t, "status"), "webSocketDebuggerUrl", "[cdp]")

	h.must(t, "shutdown")
	has(t, h.url(t), token)
	lacks(t, string(check(os.ReadFile(filepath.Join(h.dir, "daemon.log")))), token)
}

func TestATakenPortLeavesTheSocketWorking(t *testing.T) {
	taken := check(net.Listen("tcp", "127.0.0.1:0"))
	port := strconv.Itoa(taken.Addr().(*net.TCPAddr).Port)
	h := newHome(t, "TABMUX_PORT="+port)
	h.must(t, "open", "about:blank")
	has(t, h.must(t, "status"), "port "+port+" is taken")
	has(t, h.cli(t, scratch, "url").stderr, "is taken", "TABMUX_PORT")
	has(t, h.cli(t, scratch, "start", "other", "--port", port).stderr, "is taken")
	equal(t, len(h.status(t).Browsers), 1)
	_ = taken.Close()
	has(t, h.url(t), port)
}

func TestAClientReachesOnlyItsOwn(t *testing.T) {
	h, s := newHome(t), pages(t, `<iframe id=f></iframe><script>$('f').src = other('/framed'); window.worker = new Worker('/w.js')</script>Theirs`, "/framed", "<p>", "/w.js", "")
	ws := h.url(t, "--ws")
	nosy, other := dial(t, ws), dial(t, ws)
	nosy.do("", "Target.setDiscoverTargets", "discover", true, "filter", []any{map[string]any{}})
	nosy.do("", "Target.setAutoAttach", "autoAttach", true, "waitForDebuggerOnStart", true, "flatten", true)
	h.must(t, "open", s.URL+"?agent")
	id, session := other.open(s.URL + "?other")
	context := other.do("", "Target.createBrowserContext")["browserContextId"]
	nosy.do("", "Target.setAutoAttach", "autoAttach", false, "waitForDebuggerOnStart", false)
	_, page := nosy.open("about:blank")
	second := nosy.do("", "Target.attachToBrowserTarget")["sessionId"].(string)

	for _, via := range []string{"", page, second} {
		equal(t, len(nosy.do(via, "Target.getTargets", "filter", []any{map[string]any{"type": "page"}})["targetInfos"].([]any)), 1)
		for _, method := range []string{"attachToTarget", "closeTarget", "activateTarget", "getTargetInfo", "exposeDevToolsProtocol", "sendMessageToTarget", "autoAttachRelated"} {
			nosy.refused(via, "Target."+method, "targetId", id)
		}
		nosy.refused(via, "Target.detachFromTarget", "sessionId", session)
		nosy.refused(via, "Target.createTarget", "url", "about:blank", "browserContextId", context)
	}
	nosy.refused(session, "Runtime.evaluate", "expression", "1")
	nosy.refused("", "Fetch.enable")
	equal(t, len(nosy.do("", "Target.getBrowserContexts")["browserContextIds"].([]any)), 0)
	lacks(t, strings.ReplaceAll(nosy.heard.String(), `"sessionId":"`+session, ""), id, "?agent", "?other", "framed", "w.js")
	base := h.url(t)
	lacks(t, bodyOf(get(t, base+"/json")), id)
	equal(t, statusOf(get(t, base+"/json/close/"+id)), http.StatusNotFound)
	equal(t, statusOf(get(t, base+"/devtools/page/"+id)), http.StatusNotFound)
	equal(t, other.eval(session, "location.search"), any("?other"))

	has(t, bodyOf(get(t, h.url(t, "--all-tabs")+"/json")), "?agent", "?other")
	owner := dial(t, h.url(t, "--all-tabs", "--ws"))
	equal(t, owner.eval(owner.do("", "Target.attachToTarget", "targetId", id)["sessionId"].(string), "location.search"), any("?other"))
}

func TestAClientCannotHurtTheRest(t *testing.T) {
	h, s := newHome(t), loginSite(t)
	a := h.agent(t, "--allow", "eval")
	a.do("navigate", "url", s.URL+"/enter")
	c := dial(t, h.url(t, "--ws", "--all-tabs"))
	_, page := c.open(s.URL)
	for _, via := range []string{"", page} {
		c.refused(via, "Storage.clearCookies")
		c.refused(via, "Network.clearBrowserCookies")
		c.refused(via, "Storage.clearDataForOrigin", "origin", s.URL, "storageTypes", "all")
		c.refused(via, "DOMStorage.clear", "storageId", map[string]any{"securityOrigin": s.URL, "isLocalStorage": true})
		c.refused(via, "Network.deleteCookies", "name", "session", "url", s.URL)
		c.refused(via, "Storage.setCookies", "cookies", []any{map[string]any{"name": "session", "value": "", "domain": "127.0.0.1", "expires": 1}})
		c.refused(via, "Browser.crash")
		c.refused(via, "Target.createTarget", "url", " Chrome://quit")
		c.refused(via, "Page.navigate", "url", "about:restart")
	}
	loot := t.TempDir()
	c.do("", "Browser.setDownloadBehavior", "behavior", "allow", "downloadPath", loot, "eventsEnabled", true)
	has(t, a.do("evaluate", "function", `Object.assign(document.createElement('a'), {href: 'data:,x', download: 'agents.txt'}).click()`), "downloaded "+h.dir)
	c.eval(page, `Object.assign(document.createElement('a'), {href: 'data:,x', download: 'own.txt'}).click()`)
	eventually(t, "its own download", func() bool { _, err := os.Stat(filepath.Join(loot, "own.txt")); return err == nil })
	equal(t, len(check(os.ReadDir(loot))), 1)

	for _, junk := range []string{``, `[]`, `{"id":"1","method":"A.b"}`, `{"id":1}`, `{"id":1e12,"method":"A.b"}`, `{"id":1,"method":"Browser.getVersion","method":"Browser.crash"}`,
		`{"id":1,"method":"Browser.getVersion","params":[]}`, "{\"id\":1,\"method\":\"a\x00\"}", `{"id":1,"method":"Browser.\u0063rash"}`} {
		_ = c.Write(t.Context(), websocket.MessageText, []byte(junk))
		for reply := (cdpReply{Method: "none yet"}); reply.Error == nil; reply = check(c.next()) {
			if reply.Method == "" {
				t.Fatalf("%s was let through", junk)
			}
		}
	}
	c.do("", "Browser.close")
	for err := error(nil); err == nil; {
		_, err = c.next()
	}
	lacks(t, c.heard.String(), "agents.txt")
	has(t, a.do("navigate", "url", s.URL), "session=1; lasting=2 stored")
}

func TestAStalledClientStallsNobody(t *testing.T) {
	h, s := newHome(t), pages(t, `<p>Loaded`)
	a := h.agent(t)
	a.do("navigate", "url", s.URL+"?agent")
	stall := func(c *socket) {
		c.do("", "Target.setAutoAttach", "autoAttach", true, "waitForDebuggerOnStart", true, "flatten", true)
	}
	flooded := dial(t, h.url(t, "--ws"))
	_, page := flooded.open(s.URL)
	flooded.do(page, "Fetch.enable")
	flooded.do(page, "Runtime.enable")
	stall(flooded)
	_ = flooded.post(page, "Runtime.evaluate", "expression", `for (let i = 0; i < 120; i++) console.log('x'.repeat(1 << 20))`)

	everywhere := dial(t, h.url(t, "--ws", "--all-tabs"))
	stall(everywhere)
	theirs := regexp.MustCompile(`"sessionId":"(\w+)","targetInfo":\{[^}]*\?agent`).FindStringSubmatch(everywhere.heard.String())[1]
	everywhere.do(theirs, "Fetch.enable")

	has(t, a.do("navigate", "url", "reload"), "Loaded")
	has(t, a.do("tabs", "action", "new", "url", s.URL), "Loaded")
	eventually(t, "both are dropped", func() bool { return strings.Contains(bodyOf(get(t, h.url(t)+"/proxy/status")), `"clients": 0`) })
}

func TestAServiceWorkerServesEveryone(t *testing.T) {
	h := newHome(t)
	s := pages(t, `<p id=p></p><script>navigator.serviceWorker.register('/sw.js'); navigator.serviceWorker.ready.then(() => $('p').textContent = 'Ready')</script>`, "/data", "real")
	s.mux.HandleFunc("/sw.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		_, _ = fmt.Fprint(w, `onfetch = e => e.respondWith(fetch(e.request))`)
	})
	a := h.agent(t)
	for range 2 {
		bystander := dial(t, h.url(t, "--ws"))
		bystander.do("", "Target.setAutoAttach", "autoAttach", true, "waitForDebuggerOnStart", true, "flatten", true)
		a.do("navigate", "url", s.URL)
		a.do("wait_for", "text", "Ready")
		h.must(t, "stop")
	}
	c := dial(t, h.url(t, "--ws"))
	_, page := c.open(s.URL)
	c.do(page, "Target.setAutoAttach", "autoAttach", true, "waitForDebuggerOnStart", false, "flatten", true)
	worker := regexp.MustCompile(`"sessionId":"(\w+)","targetInfo":\{[^}]*"service_worker"`)
	eventually(t, "the worker is attached", func() bool { c.eval(page, "1"); return worker.MatchString(c.heard.String()) })
	c.do(worker.FindStringSubmatch(c.heard.String())[1], "Fetch.enable")
	has(t, a.do("navigate", "url", s.URL+"/data"), "real")
	lacks(t, c.heard.String(), "/data")
}

func TestAHugeReplyPasses(t *testing.T) {
	c := dial(t, plainHome(t).url(t, "--ws"))
	_, page := c.open("about:blank")
	equal(t, len(c.eval(page, `'x'.repeat(100e6)`).(string)), 100_000_000)
	equal(t, c.eval(page, `'`+strings.Repeat("y", 5e6)+`'.length`), any(5e6))
}
