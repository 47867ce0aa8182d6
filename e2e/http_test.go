package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestBodiesAsShellsSendThem(t *testing.T) {
	a := shared.api(t)
	a.open("<p>")
	const body = `{"code": "'é'"}`
	for kind, sent := range map[string]string{
		"": body + "\r\n", "application/x-www-form-urlencoded": body, "text/plain; charset=UTF-8": "\uFEFF" + body,
		"application/json; charset=iso-8859-1": strings.Replace(body, "é", "\xe9", 1),
		"application/json":                     check(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(body)),
	} {
		equal(t, kind+a.send(http.MethodPost, "/eval", sent, "Content-Type", kind).result("value"), kind+"é")
	}
	equal(t, a.send(http.MethodPost, "/EVAL/?code=007%2B'1'&allFrames=No", "").result("value"), "71")
	equal(t, a.send(http.MethodPost, "/eval?expression=1", `{"Code": "2"}`).result("value"), "2")
	for sent, named := range map[string]string{
		`{"code": tru}`: "code", `{"code": "1", "tabId": "first"}`: "tabId", `{"code": "1", "tabId": 0}`: "tabId", `{"code": {}}`: "code", `{"cdoe": "1"}`: "cdoe",
		`{}`: "code", `{"code": "1", "code": "2"}`: "code", `{"code": "1", "world": "MARS"}`: "world", `code=1`: "JSON object", `[]`: "JSON object",
		"{\"code\": \"\xe9\"}": "charset", `{"code": ` + strings.Repeat("[", 1e6): "code",
	} {
		r := a.send(http.MethodPost, "/eval", sent)
		equal(t, r.status, 400)
		has(t, r.at("error"), "bad_request: ", named)
	}
	equal(t, a.send(http.MethodPost, "/eval", strings.Repeat(" ", 10<<20+1)).at("code"), "too_large")
}

func TestRateControl(t *testing.T) {
	h := newHome(t, "TABMUX_CHROME_ARGS=--host-resolver-rules='MAP shop.test 127.0.0.1'")
	s := pages(t, "<p>shop")
	far := strings.Replace(s.URL, "127.0.0.1", "shop.test", 1)
	h.must(t, "start", "--rate-limit", "2", "--note", "Für <b>Tests</b>")
	a, agent := h.api(t), h.agent(t)
	equal(t, a.do("GET /health").at("profileNote"), "Für <b>Tests</b>")
	for range 3 {
		equal(t, a.do("/open", "url", s.URL).at("warning"), "")
	}
	lacks(t, agent.do("navigate", "url", far), "limit")
	equal(t, a.do("/open", "url", far).at("warning"), "")
	over := a.do("/reload")
	equal(t, over.at("warning.code")+over.at("warning.command")+over.at("warning.executed")+over.at("warning.attemptedRequestNumber"), "AUTOMATION_RATE_WARNINGtabs.reloadtrue3")
	has(t, agent.do("navigate", "url", "reload"), "over this browser's limit of 2")

	h.must(t, "start", "--rate", "HARD")
	agent.do("tabs", "action", "new", "url", far)
	a.do("/reload")
	tabs := a.do("GET /tabs").at("tabs.#")
	blocked := a.fails(429, "rate_limited", "/open", "url", far)
	equal(t, blocked.at("blocked")+blocked.at("warning.severity")+blocked.at("warning.requestsInWindowAfter"), "trueerror2")
	equal(t, blocked.header.Get("Retry-After"), fmt.Sprint((blocked.number("warning.retryAfterMs")+999)/1000))
	agent.fails("rate_limited", "tabs", "action", "new", "url", far)
	equal(t, a.toolFails(429, "rate_limited", "tab_new", "url", far).at("warning.mode"), "hard")
	equal(t, a.do("GET /tabs").at("tabs.#"), tabs)
	agent.do("navigate", "url", far)

	h.must(t, "start", "--rate", "off")
	for range 3 {
		equal(t, a.do("/reload").at("warning"), "")
	}
	for _, wrong := range [][]string{{"--rate", "slow"}, {"--rate-limit", "0"}, {"--rate-limit", "many"}} {
		equal(t, h.cli(t, scratch, append([]string{"start"}, wrong...)...).code, 2)
	}
}

func TestPagesCannotUseTheAPI(t *testing.T) {
	h := newHome(t, "TABMUX_CHROME_ARGS=--host-resolver-rules='MAP rebound.test 127.0.0.1'")
	own := check(net.Listen("tcp", "127.0.0.1:0"))
	port := fmt.Sprint(own.Addr().(*net.TCPAddr).Port)
	_ = own.Close()
	h.must(t, "start", "--port", port, "--no-token")
	a := h.api(t)
	for _, base := range []string{a.base, strings.TrimSuffix(h.url(t, "--all-tabs"), "/all-tabs")} {
		write := base + "/chrome-storage?items=" + url.QueryEscape(`{"stolen":1}`)
		s := pages(t, `<iframe name=sink></iframe><form id=form method=post target=sink action="`+write+`"></form><a href="`+base+`/tabs">Link</a>
			<iframe src="`+base+`/cookies"></iframe><script>
			const tries = [fetch('`+write+`', {method: 'POST', mode: 'no-cors'}), fetch('`+base+`/tabs').then(() => report('read')),
				fetch('`+strings.Replace(write, "127.0.0.1", "rebound.test", 1)+`', {method: 'POST', mode: 'no-cors'}),
				new Promise(done => Object.assign(new Image, {src: '`+base+`/tabs/open?url=about:blank', onerror: done})),
				new Promise(done => Object.assign(new WebSocket('`+socketOf(base)+`'), {onopen: () => report('socket'), onclose: done})),
				new Promise(done => { document.querySelector('iframe').onload = done; form.submit() })];
			Promise.allSettled(tries).then(() => report('done'))</script>`)
		s.mux.Handle("/away", http.RedirectHandler(base+"/tabs", http.StatusFound))
		agent := h.agent(t)
		agent.do("navigate", "url", s.URL)
		s.got(t, "done")
		equal(t, a.do("GET /chrome-storage").at("value")+a.do("GET /tabs").at("tabs.#"), "{}1")
		agent.page()
		agent.call("click", "target", "a")
		agent.fails("forbidden", "snapshot")
		agent.call("navigate", "url", s.URL+"/away")
		agent.call("navigate", "url", strings.Replace(base, "127.0.0.1", "rebound.test", 1)+"/tabs")
		lacks(t, agent.told(), `"ok":true`, `"ok": true`, "windowId")
		agent.do("close")
	}
}

func socketOf(base string) string {
	return "ws" + strings.TrimPrefix(base, "http") + "/devtools/browser/proxy"
}

func TestTheOwnerSharesATabWithItsAgent(t *testing.T) {
	agent, s := visit(t, `<button onclick="report('hit'); textContent = 'Again'">Go</button><button onclick="report('other')">Other</button><script>console.log('before')</script>`)
	other, a := agent.ref("Other"), shared.api(t)
	id := strings.TrimPrefix(tabWith(agent.do("tabs"), s.URL), "t")
	a.do("/click", "tabId", id, "selector", "button")
	has(t, a.do("GET /console?tabId="+id).body, "before")
	has(t, agent.do("click", "target", other), `"Again"`)
	s.got(t, "hit", "other")
	a.do("/close", "tabId", id)
	agent.fails("stale_tab", "press_key", "key", "Enter")
}

func TestAStalledStreamDelaysNobody(t *testing.T) {
	a := shared.api(t)
	a.open("<p>")
	stream := a.stream("/events/stream", "?channel=console")
	a.eval(`for (let i = 0; i < 400; i++) console.log(i + 'x'.repeat(1e5))`)
	console := a.do("GET /console?limit=1")
	has(t, console.at("events.0.params.args.0.value")[:9], "399x")
	equal(t, console.number("dropped") > 350, true)
	equal(t, scanFor(stream, "event: dropped"), true)
}

func TestMCPOverHTTP(t *testing.T) {
	t.Parallel()
	port := check(net.Listen("tcp", "127.0.0.1:0"))
	_ = port.Close()
	h := newHome(t, fmt.Sprint("TABMUX_PORT=", port.Addr().(*net.TCPAddr).Port))
	s := pages(t, "<h1>Mine</h1><script>console.error('first')</script>")
	rich, plain := h.url(t, "--mcp", "--session", "rich", "--allow", "eval", "--tools", "debug"), h.url(t, "--mcp")
	equal(t, h.url(t, "--mcp", "--session", "rich", "--allow", "eval", "--tools", "debug"), rich)
	equal(t, h.cli(t, scratch, "url", "--mcp", "--session", "rich").code, 2)
	has(t, node(t, "mcp.js", rich, s.URL), "browser_evaluate", "browser_console_messages", "# Mine", "error: first", "cancelled at once")
	out := node(t, "mcp.js", plain, "")
	has(t, out, "browser_click", "no tab is open")
	lacks(t, out, "browser_evaluate", "browser_console_messages")
	has(t, node(t, "mcp.js", rich, ""), s.URL)

	base := strings.TrimSuffix(rich, "/mcp")
	for _, closed := range []string{base + "/tabs", base + "/json/version", base + "/tools", base + "/all-tabs/mcp", h.url(t) + "/mcp"} {
		equal(t, statusOf(get(t, closed)), 401)
	}
	listed := h.must(t, "tokens") + h.must(t, "tokens", "--json")
	has(t, listed, "rich", "eval", "debug")
	lacks(t, listed, filepath.Base(base))
	private(t, filepath.Join(h.dir, "grants.json"))
	h.must(t, "revoke", "rich")
	equal(t, statusOf(get(t, rich)), 401)
	lacks(t, h.must(t, "status"), s.URL)
	h.must(t, "shutdown")
	h.must(t, "url")
	has(t, node(t, "mcp.js", plain, s.URL), "# Mine")
	h.must(t, "revoke", plain)
	has(t, string(check(os.ReadFile(filepath.Join(h.dir, "grants.json")))), `"version": 1`, `"grants": []`)
}
