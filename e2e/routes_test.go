package e2e

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"image"
	_ "image/jpeg"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestEveryRoute(t *testing.T) { testEveryRoute(t, newHome(t)) }

// testEveryRoute calls each route and checks its effect. It fails if one is left out, or is not in the reference.
func testEveryRoute(t *testing.T, h *home) {
	a := h.api(t)
	for name, test := range map[string]func(*testing.T, *api){
		"discovery": routesOfDiscovery, "tabs": routesOfTabs, "actions": routesOfActions, "eval": routesOfEval, "content": routesOfContent,
		"elements": routesOfElements, "input": routesOfInput, "cdp": routesOfCDP, "recorder": routesOfTheRecorder,
		"network": routesOfTheNetwork, "events": routesOfEvents, "cookies": routesOfCookies, "downloads": routesOfDownloads,
		"profile": routesOfTheProfile,
	} {
		t.Run(name, func(t *testing.T) { test(t, a.in(t)) })
	}
	var health struct{ Endpoints []string }
	_ = json.Unmarshal([]byte(a.do("GET /health").body), &health)
	reference := string(check(os.ReadFile("../docs/routes.md")))
	for _, endpoint := range health.Endpoints {
		if _, ok := a.called.Load(endpoint); !ok && !t.Failed() && !strings.Contains(flag.Lookup("test.run").Value.String(), "/") {
			t.Errorf("no test calls %s", endpoint)
		}
		if !strings.Contains(reference, "## "+endpoint+"\n") && !strings.Contains(reference, "`"+endpoint+"`") {
			t.Errorf("docs/routes.md lacks %s", endpoint)
		}
	}
}

func routesOfDiscovery(t *testing.T, a *api) {
	has(t, a.do("GET /").body, "tabmux 0.", "URL="+a.base+"\n", "POST /click")
	has(t, a.do("GET /help").body, "selector (string)", `curl "$URL/click" -d '{"selector":"#save"}'`)
	equal(t, a.do("GET /health").at("extensionConnected"), "true")
	equal(t, a.do("GET /schema").at("baseUrl"), a.base)
	has(t, a.do("GET /tools").body, `"tab_snapshot"`, `"browser_snapshot"`)
	spec := write(t, filepath.Join(t.TempDir(), "openapi.json"), a.do("GET /openapi.json").body)
	equal(t, node(t, "openapi.js", spec), "valid")
	has(t, a.fails(404, "not_found", "/open-url").body, `"POST /open"`)
	has(t, a.fails(404, "not_found", "GET /click").body, "takes POST")
	equal(t, a.tool("tab_list").at("tabs.#"), "0")
}

func routesOfTabs(t *testing.T, a *api) {
	s, first := a.open(`<title>One</title><iframe src="/two"></iframe><iframe hidden srcdoc="x"></iframe><script>report('load')</script>`, "/two", "<p>two", "/slow", `<img src=/hang>`)
	equal(t, a.do("GET /tab").number("tab.id"), first)
	frames := a.do("GET /frames")
	equal(t, frames.at("frames.#")+frames.at("frames.0.parentFrameId")+frames.at("frames.1.parentFrameId")+frames.at("frames.1.url"), "3-10"+s.URL+"/two")

	behind := a.do("GET /tabs/open?active=false&url=" + strings.TrimPrefix(s.URL, "http://") + "/two")
	second := behind.number("tabId")
	equal(t, behind.at("tab.active")+behind.at("tab.url"), "false"+s.URL+"/two")
	equal(t, a.eval("location.pathname"), "/")
	equal(t, a.do(fmt.Sprintf("/tabs/%d/activate", second)).at("tab.active"), "true")
	equal(t, a.eval("location.pathname"), "/two")
	a.do("/activate", "tabId", first)
	has(t, a.do("GET /tabs").body, fmt.Sprintf(`"id":%d,`, first), fmt.Sprintf(`"id":%d,`, second))
	has(t, a.do("GET /windows?populate").body, `"focused":true`, s.URL+"/two")
	lacks(t, a.do("GET /windows").body, `"tabs"`)

	a.do("/reload", "bypassCache", true)
	s.got(t, "load", "load")
	a.do(fmt.Sprintf("/tabs/%d/reload", first))
	s.got(t, "load", "load", "load")
	equal(t, a.do("/goto", "url", s.URL+"/slow").at("tab.status"), "loading")
	a.do("/back")
	equal(t, a.eval("location.pathname"), "/")
	a.do("/forward")
	equal(t, a.eval("location.pathname"), "/slow")
	a.fails(409, "navigation_failed", "/forward")
	a.do(fmt.Sprintf("/tabs/%d/navigate", second), "url", s.URL+"/two?again")
	equal(t, a.do("/eval", "tabId", fmt.Sprint("t", second), "code", "location.search").result("value"), "?again")
	equal(t, a.do("/goto", "url", s.URL+"/hang").at("tab.pendingUrl"), s.URL+"/hang")
	gone := pages(t, "")
	gone.Close()
	has(t, a.do("/goto", "url", gone.URL).at("tab.error"), "ERR_CONNECTION_REFUSED")
	a.fails(403, "forbidden", "/goto", "url", "javascript:alert(1)")

	a.do("/goto", "url", s.URL+"/two")
	a.loaded()
	has(t, a.fails(503, "browser_lost", "/cdp", "method", "Page.crash").at("error"), "/reload")
	a.do("/reload")
	a.do("/wait", "text", "two")

	third := a.do("/tabs/open").number("tabId")
	equal(t, a.do("/close").number("tabId"), third)
	equal(t, a.do("GET /tab").number("tabId"), first)
	a.do(fmt.Sprintf("/tabs/%d/close", second))
	a.fails(404, "stale_tab", "/eval", "tabId", second, "code", "1")
	lacks(t, a.do("GET /tabs").body, fmt.Sprintf(`"id":%d,"w`, second))
}

func routesOfActions(t *testing.T, a *api) {
	s, _ := a.open(`<button class=go onclick="report('first ' + event.isTrusted)" ondblclick="report('double')">Go</button><button class=go onclick="report('second')">Go</button>
		<input id=name value=old><input id=code maxlength=2><input id=ok type=checkbox><input id=r type=radio checked>
		<select id=size><option value=0>1<option value=1>2</select><form onsubmit="report('sent ' + q.value); return false"><input id=q value=wool></form>
		<button id=ask onclick="report('asked ' + confirm('Sure?'))">Ask</button><p id=later hidden>Later</p><p id=soon>Soon gone</p>
		<div style="position:relative"><button id=under onclick="report('under')">Under</button><div style="position:absolute;inset:0"></div></div>
		<div id=box style="height:50px;overflow:auto"><div style="height:500px"></div></div><div style="height:3000px"></div><p id=end>End</p>
		<script>signal(() => { later.hidden = false; soon.remove() })</script>`)
	click := a.do("/click", "selector", ".go")
	equal(t, click.result("tagName")+click.result("text")+click.at("type"), "BUTTONGoresult")
	a.do("/click", "x", click.number("results.0.result.x"), "y", click.number("results.0.result.y"), "dblClick", true)
	equal(t, a.fails(404, "not_found", "/click", "selector", "#nothing").result("ok"), "false")
	a.fails(409, "obstructed", "/click", "selector", "#under")

	equal(t, a.do("/fill", "selector", "#name", "value", "Zoë 漢").result("value"), "Zoë 漢")
	a.fails(409, "not_accepted", "/fill", "selector", "#code", "value", "abc")
	for _, want := range []any{true, true, "false"} {
		equal(t, a.do("/fill", "selector", "#ok", "value", want).result("value"), fmt.Sprint(want))
		equal(t, a.eval("ok.checked"), fmt.Sprint(want))
	}
	a.fails(409, "not_accepted", "/fill", "selector", "#r", "value", false)
	a.do("/fill", "selector", "#size", "value", 1)
	equal(t, a.eval("size.selectedIndex + $('name').value"), "1Zoë 漢")
	a.do("/key", "selector", "#q", "text", " socks", "key", "Enter")
	a.do("/key", "keys", []string{"Control", "a", "Backspace"})
	a.do("/key", "text", "hat")
	equal(t, a.eval("q.value"), "hat")

	has(t, a.do("/click", "selector", "#ask").at("notes.0"), "Sure?")
	a.fails(409, "dialog_open", "/eval", "code", "1")
	a.do("/dialog", "accept", true)
	s.got(t, "first true", "first true", "first true", "double", "sent wool socks", "asked true")

	equal(t, a.fails(504, "timeout", "/wait", "selector", "#later", "timeout", 50).result("ok"), "false")
	a.do("/wait", "selector", "#later", "visible", false)
	waited := make(chan answer)
	go func() { waited <- a.call("/wait", "gone", "Soon gone", "text", "never") }()
	a.eval("1") // a wait does not hold its tab
	s.signal()
	equal(t, (<-waited).result("ok"), "true")
	a.do("/wait", "text", "Later")

	equal(t, a.do("/scroll", "to", object{"y": 100}).result("scrollY"), "100")
	equal(t, a.do("/scroll", "deltaY", -40, "behavior", "smooth").result("scrollY"), "60")
	equal(t, a.do("/scroll", "selector", "#box", "y", 30).result("scroller.scrollTop"), "30")
	a.do("/scroll", "selector", "#end")
	equal(t, a.eval("end.getBoundingClientRect().bottom <= innerHeight"), "true")
}

func routesOfEval(t *testing.T, a *api) {
	a.open(`<meta http-equiv="Content-Security-Policy" content="script-src 'unsafe-inline'"><script>var who = 'top'</script>
		<iframe src="/same"></iframe><iframe id=far></iframe><script>far.src = other('/far')</script>`,
		"/same", "<script>var who = 'same'</script>", "/far", "<script>var who = 'far'</script>")
	for code, want := range map[string]string{
		"who": "top", "await Promise.resolve({a: [1]})": `{"a":[1]}`, "Promise.resolve(2)": "2", "const x = 3; return x": "3", "const y = 4; y": "4",
		"() => 5": "5", "null": "null", "undefined": "", `"[e1 x]"`: "[e1 x]",
	} {
		equal(t, a.eval(code), want)
	}
	equal(t, len(a.eval(`"x".repeat(1e6)`)), 1e6)
	all := a.do("/eval", "expression", "who", "allFrames", true)
	equal(t, all.result("value")+all.at("results.1.result.value")+all.at("results.2.result.value"), "topsamefar")
	equal(t, a.do("/eval", "code", "globalThis.mine = 1; typeof who + typeof tabmux", "world", "isolated").result("value"), "undefinedundefined")
	equal(t, a.do("/eval", "code", "mine", "world", "ISOLATED").result("value"), "1")
	has(t, a.fails(400, "script_error", "/eval", "code", "nothing()").result("error"), "nothing is not defined")
	a.fails(400, "script_error", "/eval", "code", "Promise.reject(new Error('no'))")
	// Chrome lets no extension stop a script.
	for _, endless := range []string{"new Promise(() => {})", map[bool]string{true: "for (;;);", false: "await new Promise(() => {})"}[a.launched()]} {
		a.fails(504, "timeout", "/eval", "code", endless, "timeoutMs", 200)
		equal(t, a.eval("who"), "top")
	}
}

func routesOfContent(t *testing.T, a *api) {
	s, _ := a.open(`<meta name=description content=Socks><h1 id=title class=big>Shop</h1><p hidden>Unseen</p><a href=/cart>Cart</a><img alt=Logo width=9 height=9>
		<form action=/buy method=post><input name=action value=now><input name=pw type=password value=hunter2></form><div id=tile>Tile</div><script>tile.onclick = () => {}</script>`)
	content := a.do("/content", "includeValues", true)
	has(t, content.result("text"), "Shop", "Cart")
	lacks(t, content.body, "Unseen", "hunter2")
	equal(t, content.result("links.0.href")+content.result("images.0.alt")+content.result("meta.0.content"), s.URL+"/cartLogoSocks")
	equal(t, content.result("forms.0.action")+content.result("forms.0.fields.0.value"), s.URL+"/buynow")
	short := a.do("/content", "maxText", 2, "html", true)
	equal(t, short.result("text")+short.result("truncated")+short.result("forms.0.fields.0.value"), `Sh["text"]`)
	has(t, short.result("html"), `<h1 id="title"`)
	has(t, a.do("/snapshot").result("lines"), `"body"`, `"  h1#title.big \"Shop\""`, `a role=link \"Cart\"`)
	equal(t, a.do("/snapshot", "maxNodes", 2).result("lines.#"), "2")
	controls := a.do("/interactive")
	equal(t, controls.result("#")+controls.result("0.href")+controls.result("3.selector"), "4"+s.URL+"/cart#tile")

	a.do("/storage", "key", "a", "value", "007", "items", object{"b": object{"c": 1}, "length": "x"})
	equal(t, a.do("GET /storage").result(""), `{"a":"007","b":"{\"c\":1}","length":"x"}`)
	a.do("/storage", "area", "sessionStorage", "items", object{"1": "true"})
	equal(t, a.do("GET /storage?area=sessionstorage&key=1").result(""), `{"1":"true"}`)
	a.do("/storage", "remove", "a")
	equal(t, a.eval("localStorage.a + ' ' + localStorage.length"), "undefined 2")
	a.do("/storage", "clear", true)
	equal(t, a.do("GET /storage").result(""), "{}")
}

func decodePicture(t *testing.T, data string) (format string, width, height int) {
	t.Helper()
	config, format, err := image.DecodeConfig(bytes.NewReader(check(base64.StdEncoding.DecodeString(data))))
	if err != nil {
		t.Fatal(err)
	}
	return format, config.Width, config.Height
}

func routesOfElements(t *testing.T, a *api) {
	s, _ := a.open(`<body style="margin:0"><my-card id=card></my-card><button>Outer</button>
		<iframe id=f src=/inner style="position:absolute;left:200px;top:100px;border:0"></iframe><div style="height:2000px"></div>
		<script>card.attachShadow({mode: 'open'}).innerHTML = '<button style="width:80px;height:30px" data-k=v onclick="report(\'shadow\')">Inner</button><button hidden>Gone</button>'</script>`,
		"/inner", `<body style="margin:0"><button id=deep style="width:60px;height:20px;display:block" onclick="report('frame')">Deep</button>`)
	found := a.do("/shadow/query", "selector", "button")
	equal(t, found.result("#"), "3")
	equal(t, a.do("/shadow/query", "selector", "button", "visible", false).result("#"), "4")
	equal(t, a.do("/shadow/query", "text", "DEEP").result("0.selector"), "#f >>> #deep")
	equal(t, a.do("/shadow/snapshot").result("0"), `{"childElementCount":2,"root":"#card \u003e\u003e\u003e #shadow-root","text":"Inner"}`)
	inner := a.do("/element/inspect", "selector", "my-card >>> button")
	equal(t, inner.result("attrs.data-k")+inner.result("chain.0.pierce")+inner.result("rect.width")+inner.result("visible"), "vshadow80true")
	deep := a.do("/element/from-point", "x", 210, "y", 110)
	equal(t, deep.result("id")+deep.result("chain.0.pierce")+deep.result("rect.left"), "deepiframe200")
	a.do("/click", "selector", inner.result("selector"))
	a.do("/click", "selector", deep.result("selector"))
	s.got(t, "shadow", "frame")
	both := a.do("/click", "selector", "button", "allFrames", true)
	equal(t, both.at("results.#")+both.at("results.1.result.text"), "2Deep")
	a.fails(400, "bad_request", "/element/from-point", "x", 99999, "y", 1)

	equal(t, a.do("/element/highlight", "selector", "#card >>> button", "color", "blue", "duration", 2000).result("rect.height"), "30")
	equal(t, a.eval("getComputedStyle(document.documentElement.lastElementChild).borderColor"), "rgb(0, 0, 255)")
	eventually(t, "the highlight's end", func() bool { return a.eval("document.documentElement.lastElementChild.tagName") == "BODY" })
	a.fails(400, "bad_request", "/element/highlight", "selector", "#card", "color", "red;position:fixed")

	format, width, height := decodePicture(t, a.do("/element/screenshot", "x", 210, "y", 110, "format", "jpeg").at("result.data"))
	equal(t, fmt.Sprint(format, width, height), "jpeg60 20")
	_, _, height = decodePicture(t, a.do("/screenshot").at("result.data"))
	equal(t, height > 2000, true)
	path := filepath.Join(t.TempDir(), "new", "page.png")
	saved := a.do("/screenshot", "path", path, "captureBeyondViewport", false)
	equal(t, saved.at("savedPath")+saved.at("result.data"), path)
	has(t, string(check(os.ReadFile(path))[:8]), "PNG")
	private(t, path)
	a.eval(`document.body.style.height = "2e6px"`)
	has(t, a.fails(400, "bad_request", "/screenshot").at("error"), "captureBeyondViewport")
}

func private(t *testing.T, path string) {
	t.Helper()
	if runtime.GOOS != "windows" {
		equal(t, check(os.Stat(path)).Mode().Perm(), 0o600)
	}
}

func routesOfInput(t *testing.T, a *api) {
	s, _ := a.open(`<body style="margin:0"><div id=pad style="height:100px"></div><input id=field style="height:40px">
		<div id=box style="position:absolute;top:200px;width:200px;height:100px;overflow:auto"><div style="height:900px"></div></div>
		<script>
		for (const type of ['mousedown', 'mouseup']) pad.addEventListener(type, e => report([type, e.clientX, e.button, e.isTrusted].join()));
		let moves = 0; pad.onmousemove = e => moves += e.buttons;
		box.onwheel = e => report('wheel ' + e.isTrusted);
		field.onkeyup = e => e.key == 'Enter' && report('enter ' + e.shiftKey);
		</script>`)
	a.do("/input/mouse", "type", "mousePressed", "x", 10, "y", 10, "button", "left")
	equal(t, a.do("/input/mouse", "type", "mouseReleased", "x", 11, "y", 10, "button", "left").at("dispatched.x"), "11")
	equal(t, a.do("/input/click", "x", 20, "y", 10, "button", "right").at("events.#"), "3")
	a.do("/input/drag", "from", object{"x": 30, "y": 10}, "toX", 300, "toY", 50, "steps", 6)
	equal(t, a.eval("moves >= 6"), "true")
	a.do("/input/click", "x", 20, "y", 120)
	equal(t, a.do("/input/key", "text", "héllo").at("insertedText"), "héllo")
	a.do("/input/key", "key", "Backspace")
	a.do("/input/key", "key", "Enter", "modifiers", 8)
	equal(t, a.eval("field.value"), "héll")

	wheel := a.do("/input/wheel", "x", 50, "y", 250, "deltaY", 120)
	equal(t, wheel.at("cdp.ok")+wheel.at("fallback")+wheel.at("scroller.after.scrollTop"), "truenull120")
	wheel = a.do("/input/wheel", "x", 50, "y", 250, "deltaY", -20, "cdp", false)
	equal(t, wheel.at("fallback.scroller.before.selector")+wheel.at("fallback.scroller.after.scrollTop"), "#box100")
	s.got(t, "mousedown,10,0,true", "mouseup,11,0,true", "mousedown,20,2,true", "mouseup,20,2,true", "mousedown,30,0,true", "mouseup,300,0,true",
		"enter true", "wheel true", "wheel false")
}

func routesOfCDP(t *testing.T, a *api) {
	s, _ := a.open(`<button onclick="report('clicked')">Go</button>`, "/data", "real")
	equal(t, a.do("/cdp", "method", "Runtime.evaluate", "params", object{"expression": "6*7"}).at("result.result.value"), "42")
	equal(t, a.do("/devtools/evaluate", "expression", "Promise.resolve({a: 1})").at("result.result.value.a"), "1")
	a.fails(400, "script_error", "/devtools/evaluate", "code", "nothing()")
	a.fails(400, "bad_request", "/devtools/send", "method", "No.such")
	has(t, a.do("/cdp", "method", "Page.disable").at("note"), "not applied")
	a.do("/click", "selector", "button")
	s.got(t, "clicked")

	a.do("/cdp/events/clear")
	a.do("/cdp", "method", "Fetch.enable", "params", object{"patterns": []object{{"urlPattern": "*/data"}}})
	a.eval(`void (window.asked = fetch('/data').then(r => r.text()))`)
	var paused string
	eventually(t, "the paused request", func() bool {
		events := a.do("GET /cdp/events")
		for i := range events.number("events.#") {
			if events.at(fmt.Sprintf("events.%d.method", i)) == "Fetch.requestPaused" {
				paused = events.at(fmt.Sprintf("events.%d.params.requestId", i))
			}
		}
		return paused != ""
	})
	a.do("/cdp", "method", "Fetch.fulfillRequest", "params", object{"requestId": paused, "responseCode": 200, "body": []byte("mock")})
	equal(t, a.eval("asked"), "mock")
}

func routesOfTheRecorder(t *testing.T, a *api) {
	s, _ := a.open(`<input id=name><input id=pw type=password><textarea name=password></textarea><div id=host></div><a href=/next>Next</a>
		<script>const inner = host.attachShadow({mode: 'closed'}); inner.innerHTML = '<input type=password>'; onkeyup = () => {}</script>`, "/next", `<button id=go>Go</button>`)
	equal(t, a.do("/recorder/start").result("active"), "true")
	a.do("/key", "selector", "#name", "text", "k")
	a.do("/key", "selector", "#pw", "text", "QZ§")
	a.do("/key", "selector", "textarea", "text", "Z")
	a.eval("inner.firstChild.focus()")
	a.do("/input/key", "key", "Q")
	a.do("/click", "selector", "a")
	a.do("/wait", "selector", "#go")
	a.do("/click", "selector", "#go")
	recorded := a.do("GET /recorder").body
	has(t, recorded, `"key":"k"`, `"selector":"#pw"`, `"type":"click","selector":"#go"`)
	lacks(t, recorded, `"Q"`, `"Z"`, "§", "Shift")
	equal(t, a.do("GET /recorder?limit=1").result("events.0.type"), "click")
	equal(t, a.do("/recorder/clear").result("count"), "0")
	a.do("/recorder/start", "maxEvents", 2)
	a.do("/click", "selector", "#go")
	stopped := a.do("/recorder/stop")
	equal(t, stopped.result("active")+stopped.result("count")+stopped.result("dropped"), "false23")
	a.do("/goto", "url", s.URL)
	a.do("/click", "selector", "#name")
	equal(t, a.do("/recorder/dispose").result("events.1.selector"), "#go")
	equal(t, a.do("GET /recorder").result("count"), "0")
}

func routesOfTheNetwork(t *testing.T, a *api) {
	s, id := a.open(`<script src=/app.js></script>`, "/app.js", "1", "/data", `{"answer":42}`)
	s.mux.HandleFunc("/moved", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "hop", Value: "1"})
		http.Redirect(w, r, "/data?after", http.StatusFound)
	})
	equal(t, a.do("/network/start").at("enabled"), "true")
	dead := pages(t, "")
	dead.Close()
	a.eval(`(async () => {
		await (await fetch('/moved', {method: 'POST', body: 'needle=1', headers: {'X-Mine': 'yes'}})).text();
		await (await fetch('/missing/文')).text(); await fetch('` + dead.URL + `').catch(() => {}) })()`)
	rows := func(query string) string {
		r := a.do(fmt.Sprintf("GET /network?tabId=%d&%s", id, query))
		var paths []string
		for i := range r.number("returned") {
			if url := r.at(fmt.Sprintf("items.%d.url", i)); !strings.Contains(url, "favicon") {
				paths = append(paths, strings.NewReplacer(s.URL, "", dead.URL+"/", "dead").Replace(url))
			}
		}
		return strings.Join(paths, " ")
	}
	const missing = "/missing/%E6%96%87"
	for query, want := range map[string]string{
		"": "/ /app.js /moved /data?after " + missing + " dead", "type=JS,document": "/ /app.js", "resourceType=fetch&failed=false": "/moved /data?after",
		"status=3XX,404": "/moved " + missing, "status=302&status=404": "/moved " + missing, "failed": missing + " dead", "method=post": "/moved",
		"url=%E6%96%87": missing, "search=NEEDLE": "/moved", "search=x-mine&status=302": "/moved", "mimeType=html": "/", "initiatorType=parser": "/app.js",
		"hasBody=false": "/moved dead", "domain=127.0&type=fetch&limit=1&offset=1": "/data?after", "url=true": "",
	} {
		if got := rows(query); got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
	a.fails(400, "bad_request", "GET /network?status=often")
	a.fails(400, "bad_request", "GET /network?limit=1001")
	hop := a.do("GET /network?status=302&raw")
	equal(t, hop.at("items.0.postDataPreview")+hop.at("items.0.responseHeaders.Set-Cookie")+hop.at("items.0.redirectedTo"), "needle=1hop=1"+s.URL+"/data?after")
	has(t, hop.at("events"), "Network.requestWillBeSent")
	request := a.do("GET /network?url=/data%3Fafter").at("items.0.requestId")
	has(t, a.do("GET /network/detail?requestId="+request).at("item.requestHeaders.Cookie"), "hop=1")
	a.do("/goto", "url", strings.Replace(s.URL, "127.0.0.1", "localhost", 1)+"/app.js")
	a.loaded()
	equal(t, a.do("GET /network/body?requestId="+request).at("result.body"), `{"answer":42}`)
	a.fails(404, "not_found", "GET /network/body?requestId=1")
	a.do("/network/clear")
	equal(t, rows(""), "")
}

func routesOfEvents(t *testing.T, a *api) {
	equal(t, a.do("GET /together").at("watch"), "false")
	equal(t, scanFor(a.stream("/together/stream", ""), "event: watch"), true)
	_, quiet := a.open(`<script>console.warn('from the other')</script>`)
	_, id := a.open(`<script>console.log('early', 1); nothing()</script>`)
	equal(t, a.do("/console/start").number("tabId"), id)
	has(t, a.do("GET /console").body, "early", "Runtime.exceptionThrown")
	lacks(t, a.do("GET /console").body, "from the other")
	has(t, a.do(fmt.Sprint("GET /console?tabId=", quiet)).body, "from the other")
	has(t, a.do("GET /events?channel=console").body, "from the other", "early", `"channel":"console"`)
	a.do("/events/clear")
	lacks(t, a.do("GET /events").body, "early")
	has(t, a.do("GET /console").body, "early")
	a.do("/console/clear")
	lacks(t, a.do("GET /console").body, "early")

	stream := a.stream("/events/stream", "?channel=console")
	lines := bufio.NewReader(stream)
	next := func() (event string) {
		for !strings.HasSuffix(event, "\n\n") {
			event += check(lines.ReadString('\n'))
		}
		return event
	}
	has(t, next(), "event: ready\ndata: {")
	a.eval(`console.log('one\n\nevent: fake')`)
	event := next()
	has(t, event, "event: console\nid: ", `one\n\nevent: fake`)
	equal(t, strings.Count(event, "\n"), 4)
}

func routesOfCookies(t *testing.T, a *api) {
	s, _ := a.open("<p>")
	set := a.do("/cookies", "url", s.URL, "name", "theme", "value", "007", "expirationDate", 4e9)
	equal(t, set.at("cookie.hostOnly")+set.at("cookie.session"), "truefalse")
	a.do("/cookies", "url", "https://www.shop.test/a/b", "name", "id", "value", "1", "domain", "shop.test", "secure", true, "httpOnly", true, "sameSite", "Lax")
	has(t, a.eval("document.cookie"), "theme=007")
	for query, want := range map[string]string{
		"domain=SHOP.test": "1", "url=https://m.shop.test/a/c": "1", "url=https://m.shop.test/ab": "0", "url=http://shop.test/a": "0", "name=theme": "1", "domain=hop.test": "0",
	} {
		equal(t, query+a.do("GET /cookies?"+query).at("cookies.#"), query+want)
	}
	a.fails(400, "bad_request", "/cookies", "url", s.URL, "name", "a;b")
	a.fails(400, "bad_request", "/cookies", "url", s.URL, "name", "a", "domain", "other.test")
	equal(t, a.do("/cookies/remove", "url", s.URL, "name", "theme").at("details.name"), "theme")
	equal(t, a.do("/cookies/remove", "url", s.URL, "name", "theme").at("details"), "null")
	lacks(t, a.eval("document.cookie"), "theme")
	a.do("/cookies/remove", "url", "https://shop.test/a", "name", "id")
	equal(t, a.do("GET /cookies?domain=shop.test").at("cookies.#"), "0")

	a.do("/chrome-storage", "items", object{"a": object{"b": 1}, "c": 2, "d": 3})
	a.do("/chrome-storage", "area", "session", "items", object{"a": "other"})
	a.do("/chrome-storage", "remove", "d")
	equal(t, a.do("GET /chrome-storage").at("value"), `{"a":{"b":1},"c":2}`)
	equal(t, a.do("GET /chrome-storage?keys=c,x").at("value"), `{"c":2}`)
	equal(t, a.do("GET /chrome-storage?area=session").at("value.a"), "other")
}

func routesOfDownloads(t *testing.T, a *api) {
	s, _ := a.open(`<script>document.cookie = 'login=me; SameSite=Strict'</script>`)
	s.mux.HandleFunc("/page.html", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprintf(w, "%s %s %s %s", r.Method, check(r.Cookie("login")).Value, r.Header.Get("X-Mine"), check(io.ReadAll(r.Body)))
	})
	tabs := a.do("GET /tabs").at("tabs.#")
	saved := func(pairs ...any) string {
		id := a.do("/download", pairs...).at("downloadId")
		var list answer
		eventually(t, "the download's end", func() bool { list = a.do("GET /downloads?limit=1"); return list.at("downloads.0.state") == "complete" })
		equal(t, list.at("downloads.0.id"), id)
		return list.at("downloads.0.filename")
	}
	path := saved("url", s.URL+"/page.html")
	equal(t, filepath.Base(path)+string(check(os.ReadFile(path))), "page.htmlGET me  ")
	path = saved("url", s.URL+"/page.html", "filename", "out/my.txt", "method", "POST", "body", "b", "headers", []object{{"name": "X-Mine", "value": "h"}})
	equal(t, filepath.Base(filepath.Dir(path))+string(check(os.ReadFile(path))), "outPOST me h b")
	if a.launched() {
		private(t, path)
	}
	equal(t, string(check(os.ReadFile(saved("url", "data:text/plain,hello", "filename", "hello.txt")))), "hello")
	a.fails(400, "bad_request", "/download", "url", s.URL, "filename", "../out.txt")
	equal(t, a.do("GET /tabs").at("tabs.#"), tabs)
}

func routesOfTheProfile(t *testing.T, a *api) {
	s, _ := a.open("<title>Quarterly figures</title><script>document.title = 'Quarterly figures'</script>")
	if a.launched() {
		has(t, a.fails(409, "unsupported", "GET /history").at("error"), "extension")
		has(t, a.fails(409, "unsupported", "GET /bookmarks").at("error"), "extension")
		return
	}
	eventually(t, "the visit", func() bool { return a.do("GET /history?text=quarterly").at("items.0.url") == s.URL+"/" })
	has(t, a.do("GET /bookmarks?tree").at("items.0.children"), "Bookmarks bar")
	equal(t, a.do("GET /bookmarks?query=recipes").at("items.0.url"), "https://recipes.test/")
}
