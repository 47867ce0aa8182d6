package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
)

func TestSpectersTools(t *testing.T) {
	a := shared.api(t).session("specter")
	s := pages(t, `<h1>Shop</h1><a href=/two>Two</a><button onclick="report('save')">Save</button><button onclick="report('all')">Save all</button>
		<button>Twin</button><button>Twin</button><label>Name <input id=name value=A></label><p id=note>Plain words</p>
		<iframe src=/frame></iframe><div id=from draggable=true>Card</div><div id=to ondragover="return false" ondrop="report('drop')">Bin</div>
		<a id=file href="data:text/plain,x" download=x.txt>File</a><div style="height:3000px"></div><button id=end>End</button>
		<script>console.warn('careful', {n: 1}); console.log('fine'); onkeyup = e => e.ctrlKey && e.key == 'k' && report('key')</script>`,
		"/two", "<p>two", "/frame", `<button onclick="report('framed')">Save</button>`)
	opened := a.tool("tab_navigate", "url", s.URL)
	equal(t, opened.at("url"), s.URL+"/")
	snapshot := a.tool("tab_snapshot")
	equal(t, snapshot.at("elements.1.id")+snapshot.at("elements.1.text")+snapshot.at("viewport.w"), "2Save1280")
	lacks(t, a.tool("tab_snapshot", "inViewportOnly", true).body, "#end")
	a.tool("click", "element", 2)
	equal(t, a.tool("click", "text", "SAVE").at("text"), "Save")
	a.tool("click", "text", "save", "frameId", snapshot.number("frames.1.frameId"))
	a.toolFails(400, "bad_request", "click", "text", "Twin")
	a.toolFails(409, "stale_ref", "click", "element", 99)
	found := a.tool("tab_find", "text", "all", "role", "button")
	equal(t, found.at("count"), "1")
	a.tool("click", "x", found.number("items.0.rect.x")+5, "y", found.number("items.0.rect.y")+5)
	equal(t, a.tool("tab_find", "label", "name").at("items.0.selector")+a.tool("tab_find", "text", "plain").at("items.0.selector"), "#name#note")
	equal(t, a.tool("tab_query", "selector", "button").at("count"), "5")
	equal(t, a.tool("type", "selector", "#name", "text", "da").at("textLength"), "2")
	has(t, a.tool("browser_snapshot").at("text"), `value="Ada"`)
	equal(t, a.tool("key", "key", "Ctrl+K").at("code"), "KeyK")
	a.toolFails(403, "forbidden", "key", "key", "Ctrl+V")
	dragged := a.tool("drag", "from_selector", "#from", "to_selector", "#to")
	equal(t, dragged.number("from.y") < dragged.number("to.y"), true)
	s.got(t, "save", "save", "framed", "all", "key", "drop")
	equal(t, a.tool("tab_get_text", "selector", "#note").at("text")+a.tool("tab_get_html", "selector", "h1").at("html"), "Plain words<h1>Shop</h1>")
	equal(t, a.tool("tab_stats").at("links"), "2")
	equal(t, a.tool("console_logs", "types", []string{"warn"}, "clear", true).at("logs.0.text"), "careful {n: 1}")
	equal(t, a.tool("console_logs").at("count"), "0")
	a.tool("click", "selector", "#file")
	equal(t, a.tool("downloads", "state", "complete").at("downloads.0.progress"), "1")
	equal(t, a.tool("scroll").at("scrollY"), "400")
	equal(t, a.tool("tab_scroll_into_view", "selector", "#end").number("rect.y") < 720, true)
	has(t, a.tool("tab_screenshot").at("dataUrl")[:30], "data:image/jpeg;base64,/9j/")
	equal(t, a.tool("tab_visual_snapshot", "format", "png").at("snapshot.elements.0.selector"), "#end")
	equal(t, a.tool("wait_for", "selector", "h1").at("found"), "true")
	equal(t, a.toolFails(504, "timeout", "wait_for", "selector", "h2", "timeoutMs", 50).at("found"), "false")
	equal(t, a.tool("wait_for_network_idle", "idleMs", 20).at("timedOut"), "false")

	batch := a.toolFails(404, "not_found", "batch_actions", "actions", []object{{"action": "wait", "ms": 1}, {"tool": "click", "args": object{"text": "Nowhere"}}, {"type": "tab_stats"}})
	equal(t, batch.at("stoppedAt")+batch.at("results.0.ok")+batch.at("results.2.skipped")+batch.at("results.2.result"), "1truetruenull")
	batch = a.toolFails(404, "not_found", "batch_actions", "continueOnError", true, "actions", []object{{"tool": "click", "text": "Nowhere"}, {"tool": "tab_stats"}})
	equal(t, batch.at("stopped")+batch.at("firstFailureAt")+batch.at("results.1.result.links"), "false02")
	a.toolFails(400, "bad_request", "batch_actions", "actions", []object{{"tool": "click", "text": "Save"}, {"tool": "tab_close"}})
	a.toolFails(400, "bad_request", "batch_actions", "actions", []object{{"tool": "tab_stats"}}, "stopOnError", true, "continueOnError", true)
	s.got(t, "save", "save", "framed", "all", "key", "drop")

	second := a.tool("tab_new", "url", s.URL+"/two").number("tabId")
	equal(t, a.tool("tab_list").at("tabs.1.isTarget"), "true")
	a.session("stranger").toolFails(404, "stale_tab", "tab_switch", "tabId", second)
	a.tool("tab_switch", "tabId", opened.number("tabId"))
	equal(t, a.tool("tab_close", "tabId", second).number("closedTabId"), second)
	a.toolFails(404, "not_found", "tab_fly")
	a.tool("browser_close")
}

func TestToolIsGuarded(t *testing.T) {
	h := newHome(t)
	a, s := h.api(t), pages(t, "<p>open", "/in", "<input type=password value=hunter22>")
	a.toolFails(403, "forbidden", "tab_navigate", "url", "file:///etc/passwd")
	a.toolFails(403, "forbidden", "tab_navigate", "url", a.base+"/tabs")
	a.tool("tab_navigate", "url", s.URL+"/in")
	for tool := range strings.FieldsSeq("tab_snapshot tab_get_text tab_get_html tab_stats tab_screenshot console_logs wait_for_network_idle scroll browser_html") {
		a.toolFails(403, "sensitive_page", tool)
	}
	a.tool("tab_navigate", "url", s.URL)
	has(t, a.toolFails(403, "forbidden", "tab_eval", "code", "1", "allowEval", true).at("error"), "tabmux url --session http --allow eval")
	h.must(t, "url", "--session", "http", "--allow", "eval")
	a.toolFails(400, "bad_request", "tab_eval", "code", "1")
	a.toolFails(400, "bad_request", "tab_eval", "code", "1", "allowEval", false)
	equal(t, a.tool("tab_eval", "code", "({a: document.body.innerText})", "allowEval", true).at("value.a"), "open")
	a.session("other").toolFails(403, "forbidden", "tab_eval", "code", "1", "allowEval", true)
	h.must(t, "revoke", "http")
	a.toolFails(403, "forbidden", "browser_evaluate", "function", "1")

	server, token, _ := strings.Cut(a.base, "/t/")
	bare := &api{t: t, base: server, called: a.called}
	bare.fails(401, "unauthorized", "GET /health")
	for header, status := range map[string]int{"X-Specter-Token": 200, "X-ATTK-Token": 401} {
		equal(t, bare.send(http.MethodPost, "/tool", `{"tool":"tab_list"}`, header, token).status, status)
	}
	lacks(t, bare.send(http.MethodGet, "/openapi.json", "", "Authorization", "Bearer "+token).body, token)
}

func TestQueuesAreBounded(t *testing.T) {
	a := newHome(t).api(t)
	var waiting sync.WaitGroup
	t.Cleanup(waiting.Wait)
	fill := func(session string, calls, pending int) {
		for range calls {
			waiting.Go(func() { a.session(session).call("/tool", "tool", "wait", "args", object{"ms": 30_000}) })
		}
		eventually(t, "the calls", func() bool { return a.do("GET /health").number("pending") == pending })
	}
	fill("one", 101, 101)
	eventually(t, "all but one are queued", func() bool { return a.do("GET /health").at("queued") == "100" })
	equal(t, a.session("one").toolFails(429, "busy", "tab_list").header.Get("Retry-After"), "1")
	big := fmt.Sprintf(`{"tool":"wait","args":{"ms":30000}%s}`, strings.Repeat(" ", 7e6))
	for range 2 {
		waiting.Go(func() { a.session("big").send(http.MethodPost, "/tool", big) })
	}
	fill("", 0, 103)
	equal(t, a.send(http.MethodPost, "/tool", big).status, 429)
	equal(t, a.send(http.MethodPost, "/tool", big+strings.Repeat(" ", 4e6)).status, 413)
	a.session("two").tool("tab_list")
	fill("two", 97, 200)
	a.session("three").toolFails(503, "busy", "tab_list")
}
