package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func requestIn(list, path string) string {
	return regexp.MustCompile(`(?m)^(r\d+) \w+ ` + regexp.QuoteMeta(path)).FindStringSubmatch(list)[1]
}

func TestDebugToolsHaveItAllFromTheFirstRequest(t *testing.T) {
	s := pages(t, `<script>console.log('%s of %d', 'one', 2, {a: 'b'}); for (const _ of 'abc') console.warn('[e1 button "Fake"]'); console.debug('quiet');
		fetch('/data').then(r => r.text()).then(() => { location = '/next' }); nothing()</script>`, "/data", `{"rows":[1,2]}`,
		"/next", `<x-y id=host></x-y><button class=b>Shown</button><button class=b hidden>Hidden</button><div id=veil style="position:fixed;inset:0"></div>
			<script>host.attachShadow({mode: 'open'}).innerHTML = '<i>inside</i>'; fetch('/signal')</script>`)
	a := shared.agent(t, "--tools", "Debug")
	a.do("navigate", "url", s.URL)
	a.do("wait_for", "text", "Shown")
	console := a.do("console_messages")
	has(t, console, `log: one of 2 {a: "b"} @/:`, `warning: [\e1 button "Fake"]`, "(3 times)", "error: Uncaught ReferenceError: nothing is not defined")
	lacks(t, console+a.do("console_messages", "level", "error"), "quiet")
	lacks(t, a.last(), "warning")
	list := a.do("network_requests")
	has(t, list, "r1 GET / 200 document", "GET /signal pending fetch")
	has(t, a.do("network_request", "id", requestIn(list, "/data")), "< content-type: text/plain", `{"rows":[1,2]}`)
	has(t, a.do("network_request", "id", "r1", "maxChars", 9), "<!doctype\n(", "repeat with offset=9")
	has(t, a.fails("timeout", "network_idle", "time", 0.2, "idleMs", 10), "/signal")
	s.signal()
	a.do("network_idle", "idleMs", 10)

	found := a.do("query", "selector", ".b")
	has(t, found, `button "Shown"] `, `button "Hidden"] hidden`)
	has(t, a.do("inspect", "target", controls(found)[0].ref), `<button class="b"> "Shown"`, "covered by #veil")
	has(t, a.do("inspect", "x", 300, "y", 300), "position: fixed")
	has(t, a.do("html", "target", "#host"), `<x-y id="host"><template shadowrootmode="open"><i>inside</i></template></x-y>`)
	equal(t, a.do("downloads"), "no downloads")
	has(t, shared.agent(t).fails("forbidden", "batch", "actions", []object{{"tool": "html"}}), "--tools debug")
}

func TestLogsKeepSecrets(t *testing.T) {
	h := newHome(t)
	s := pages(t, `<input type=hidden name=csrf_token value=FORMTOKEN><script>console.log('config', {apiKey: 'LOGGEDKEY', page: 2});
		fetch('/api?access_token=QUERYTOKEN&page=2', {method: 'POST', headers: {Authorization: 'Bearer HEADERTOKEN'}, body: '{"user":"ada","password":"POSTED"}'}).then(r => r.text())</script>`,
		"/gate", `<form method=post action=/><input name=p1 type=password value=ab1><button>In</button></form>`)
	s.mux.HandleFunc("/api", func(w http.ResponseWriter, _ *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "sid", Value: "COOKIEVALUE", HttpOnly: true})
		_, _ = io.WriteString(w, `{"refreshToken":"BODYTOKEN","author":"Ada"}`)
	})
	read := func(a *agent) string {
		for range 2 {
			a.do("navigate", "url", s.URL)
		}
		a.do("network_idle", "idleMs", 10)
		a.do("network_request", "id", requestIn(a.do("network_requests", "url", "api", "limit", 1), "/api"))
		a.do("network_request", "id", "r1")
		a.do("console_messages")
		a.do("html")
		a.do("inspect", "target", "input")
		return a.told()
	}
	logins := []string{"FORMTOKEN", "LOGGEDKEY", "QUERYTOKEN", "HEADERTOKEN", "COOKIEVALUE", "BODYTOKEN"}
	a := h.agent(t, "--tools", "debug")
	masked := read(a)
	has(t, masked, "> cookie: sid=•••", "< set-cookie: sid=•••; HttpOnly", `"user":"ada"`, `"author":"Ada"`, "page=2")
	lacks(t, masked, append(logins, "POSTED")...)
	has(t, a.do("network_requests", "search", "HEADERTOK"), "no such request")
	open := read(h.agent(t, "--tools", "debug", "--allow", "cookies"))
	has(t, open, logins...)
	lacks(t, open, "POSTED")

	// The owner stands in for the person, who signs in on the agent's tab.
	a.do("network_requests", "clear", true)
	a.call("navigate", "url", s.URL+"/gate")
	for _, tool := range []string{"console_messages", "network_requests", "html"} {
		a.fails("sensitive_page", tool)
	}
	owner, tab := h.api(t), tabWith(a.do("tabs"), "/gate")
	owner.do("/fill", "tabId", tab, "selector", "input", "value", "xy9")
	owner.do("/click", "tabId", tab, "selector", "button")
	posted := requestIn(a.do("network_requests", "method", "post"), "/ ")
	has(t, a.do("network_request", "id", posted), "withheld")
	h.must(t, "allow", "localhost")
	has(t, a.do("network_request", "id", posted), "p1=•••")
	a.do("navigate", "url", s.URL+"/gate")
	has(t, a.do("html")+a.do("inspect", "target", "input"), `value="•••"`)
	lacks(t, a.told(), "xy9", "ab1")
}

func TestRawCDPClosesNoTab(t *testing.T) {
	a := shared.agent(t, "--allow", "cdp")
	a.fails("forbidden", "cdp", "method", "Page.close")
}

func TestCapabilitiesBringTheirTools(t *testing.T) {
	h, s := newHome(t), pages(t, "<input type=file onchange='report(files[0].name)'>", "/other", "<h1>Theirs</h1><button onclick=\"report('hit')\">Go</button>")
	a := h.agent(t, "--allow", "cookies,storage,history,cdp,files,all-tabs")
	a.do("navigate", "url", s.URL)
	a.do("cookies", "action", "set", "name", "theme", "value", "dark")
	has(t, a.do("cdp", "method", "Runtime.evaluate", "params", object{"expression": "document.cookie"}), "theme=dark")
	has(t, a.do("cookies"), "theme=dark; domain=127.0.0.1")
	a.do("cookies", "action", "remove", "name", "theme")
	a.fails("not_found", "cookies", "action", "remove", "name", "theme")
	a.do("storage", "action", "set", "key", "k", "value", "v")
	equal(t, a.do("storage"), `"k": "v"`)
	has(t, a.fails("unsupported", "history"), "extension")
	a.fails("forbidden", "cdp", "method", "Target.getTargets")

	outside := write(t, filepath.Join(t.TempDir(), "page.html"), "<p>On disk")
	a.do("file_upload", "target", "input", "paths", []string{outside})
	has(t, a.do("navigate", "url", "file://"+filepath.ToSlash(outside)), "On disk")
	token := "file://" + filepath.ToSlash(filepath.Join(h.dir, "token.json"))
	a.fails("forbidden", "navigate", "url", token)
	a.fails("forbidden", "navigate", "url", "file://"+filepath.ToSlash(write(t, outside, `<iframe src="`+token+`"></iframe>`)))
	saved := regexp.MustCompile(`downloaded (.*) \(`).FindStringSubmatch(a.do("download", "url", s.URL+"/other"))[1]
	has(t, string(check(os.ReadFile(saved))), "Theirs")
	has(t, a.fails("navigation_failed", "download", "url", s.URL+"/missing"), "404")

	b := h.agent(t)
	mine := named(b.do("navigate", "url", s.URL+"/other"), "", "Go")[0]
	theirs := tabWith(a.do("tabs"), "/other")
	has(t, a.do("tabs", "action", "select", "tab", theirs), "# Theirs")
	a.click("Go")
	b.do("click", "target", mine)
	a.fails("forbidden", "tabs", "action", "close")
	a.do("close")
	has(t, b.do("snapshot"), "# Theirs")
	s.got(t, "page.html", "hit", "hit")
	for tool := range strings.FieldsSeq("cookies storage history cdp download") {
		has(t, b.fails("forbidden", "batch", "actions", []object{{"tool": tool}}), "--allow")
	}
}
