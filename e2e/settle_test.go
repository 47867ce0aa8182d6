package e2e

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestTheReplyHoldsWhatTheActionSetOff(t *testing.T) {
	const show = `$('out').textContent = 'Arrived'`
	for name, script := range map[string]string{
		"at once":         show,
		"fetch":           `$('out').textContent = 'Loading'; await (await fetch('/data?delay=400ms')).text();` + show,
		"two fetches":     `await (await fetch('/data?delay=200ms')).text(); await fetch('/data?delay=200ms');` + show,
		"slow body":       `await (await fetch('/drip')).text();` + show,
		"script":          `await import('/code.js?delay=200ms').catch(() => {});` + show,
		"frames":          `requestAnimationFrame(() => requestAnimationFrame(() => {` + show + `}))`,
		"message":         `const c = new MessageChannel; c.port1.onmessage = () => {` + show + `}; c.port2.postMessage(0)`,
		"debounce":        `setTimeout(async () => { await fetch('/data?delay=100ms');` + show + `}, 250)`,
		"spinner, timer":  `$('out').textContent = 'Loading'; setTimeout(() => {` + show + `}, 150)`,
		"fetch, timer":    `await fetch('/data?delay=50ms'); setTimeout(() => {` + show + `}, 100)`,
		"fade":            show + `; $('out').animate({opacity: [0, 1]}, {delay: 100, duration: 200, fill: 'backwards'})`,
		"navigation":      `location = '/next?delay=300ms'`,
		"late navigation": `await fetch('/data?delay=100ms'); location = '/hop'`,
		"new frame":       `document.body.append(Object.assign(document.createElement('iframe'), {src: other('/next?delay=200ms')}))`,
		"late app":        `location = '/app'`,
	} {
		t.Run(name, func(t *testing.T) {
			a, s := visit(t, `<p>Unchanged</p><button id=go>Go</button><p id=out></p><script>$('go').onclick = async () => {`+script+`}</script>`,
				"/data", "data", "/code.js", "", "/next", "<p>Arrived", "/hop", "<script>location = '/next'</script>",
				"/app", `<p id=out></p><script>setTimeout(() => {`+show+`}, 700)</script>`)
			s.mux.HandleFunc("/drip", func(w http.ResponseWriter, _ *http.Request) {
				for range 3 {
					_, _ = io.WriteString(w, "drop")
					w.(http.Flusher).Flush()
					<-time.After(100 * time.Millisecond)
				}
			})
			reply := a.do("click", "target", "#go")
			has(t, reply, "Arrived")
			lacks(t, reply, "Unchanged", "Loading")
		})
	}
}

func TestWhatThePageDoesByItselfIsNotWaitedFor(t *testing.T) {
	a, s := visit(t, `<button onclick="$('out').textContent = 'Done'; fetch('/data', {method: 'POST'})">Go</button><p id=out></p><p id=clock></p><script>
		(function tick() { $('clock').textContent = Date.now(); requestAnimationFrame(tick) })();
		signal(() => { fetch('/hang'); new EventSource('/hang?events') })</script>`, "/data", "never read")
	s.change(t)
	reply := a.click("Go")
	has(t, reply, "Done")
	lacks(t, reply, "still waiting")
}

func TestChangeReports(t *testing.T) {
	a, _ := visit(t, `<ul><li>a.txt <button onclick="parentNode.remove()">Delete</button><li>b.txt <button>Delete</button></ul>
		<button onclick="document.title = 'New'">Title</button><button onclick="history.pushState(0, '', '/two')">Route</button>`)
	equal(t, a.do("click", "target", "e1"), "clicked e1\n(gone: \"a.txt\" e1)")
	equal(t, a.do("click", "target", "e2"), "clicked e2\n(no change)")
	has(t, a.do("click", "target", "e3"), "] New | ")
	has(t, a.do("click", "target", "e4"), "/two\n- b.txt")
}

func TestAReportSaysWhereAnAmbiguousLineIs(t *testing.T) {
	a, _ := visit(t, `<h3>Ana</h3><p>Active</p><h3>Bo</h3><p id=p>Active</p><button onclick="$('p').textContent = 'Banned'; new Worker('/w.js')">Ban</button>`, "/w.js", "")
	equal(t, a.do("click", "target", "e1"), "clicked e1\n(after \"Bo\":)\nBanned")
}

func TestChangeReportsOnALongPage(t *testing.T) {
	a, _ := visit(t, `<p id=top></p>`+longPage+`<button onclick="$('top').textContent = 'Name is missing'; this.after(' Sent')">Send</button>`)
	send := controls(a.do("find", "text", "Send"))[0].ref
	equal(t, a.do("click", "target", send), "clicked "+send+"\n["+send+" button \"Send\"] Sent\n(out of view:)\nName is missing")
}

func TestAToastThatIsGoneAgainIsReported(t *testing.T) {
	a, _ := visit(t, `<button onclick="fetch('/data?delay=900ms'); const p = document.createElement('p'); p.role = 'alert'; p.append('Card declined');
		document.body.append(p); setTimeout(() => p.remove(), 200)">Go</button>`, "/data", "x")
	has(t, a.click("Go"), "Card declined")
}

func TestNavigation(t *testing.T) {
	a, s := visit(t, `<a href=/two>Two</a><a href=/empty>Empty</a><a href=http://127.0.0.1:1>Dead</a>`, "/two", "<p>Second")
	s.mux.HandleFunc("/empty", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	s.mux.HandleFunc("/endless", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "<!doctype html><button onclick='this.after(6*7)'>Early</button>"+strings.Repeat(" ", 2000))
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	has(t, a.click("Empty"), "(no change)")
	has(t, a.click("Two"), "Second")
	has(t, a.do("navigate", "url", "Back"), `link "Two"`)
	has(t, a.do("navigate", "forward", true), "Second")
	a.fails("navigation_failed", "navigate", "url", "forward")
	has(t, a.do("navigate", "url", strings.TrimPrefix(s.URL, "http://")+"/absent"), "HTTP 404")
	has(t, a.do("navigate", "url", s.URL+"/endless"), "still loading")
	has(t, a.click("Early"), "42")
	has(t, a.fails("navigation_failed", "navigate", "url", "127.0.0.1:1"), "net::ERR_")
	a.do("navigate", "url", s.URL)
	has(t, a.click("Dead"), "could not be opened")
}

func TestWaitFor(t *testing.T) {
	a, s := visit(t, `<p id=p>Working</p><button id=b hidden>Next</button><script>signal(() => { $('p').textContent = 'All  done'; $('b').hidden = false })</script>`)
	has(t, a.fails("timeout", "wait_for", "textGone", "Working", "time", 0.2), "still there")
	a.fails("timeout", "wait_for", "target", "#b", "time", 0.2)
	time.AfterFunc(100*time.Millisecond, s.signal)
	has(t, a.do("wait_for", "text", "all done", "textGone", "Working", "target", "#b"), "All done", `button "Next"`)
	has(t, a.do("wait_for", "time", 0.01), "waited 10ms")
	a.fails("bad_request", "wait_for", "time", 5000)
}

func TestWaitForOnALongPage(t *testing.T) {
	a, _ := visit(t, `<p>Near</p><p hidden>Unseen</p><iframe srcdoc=Framed></iframe>`+longPage+`<p>Far`)
	for _, shown := range []string{"Near", "Framed", "Far"} {
		a.do("wait_for", "text", shown)
		a.fails("timeout", "wait_for", "textGone", shown, "time", 0.01)
	}
	a.do("wait_for", "textGone", "Unseen")
}

func TestCancellationFreesTheSession(t *testing.T) {
	a, s := visit(t, `<button id=b disabled onclick="report('clicked')">Go</button>`)
	for tool, args := range map[string][]any{
		"wait_for": {"text", "never", "time", 300},
		"navigate": {"url", s.URL + "/hang"},
		"evaluate": {"function", "while (true);"},
		"batch":    {"actions", `[{"tool":"wait_for","args":{"time":300}},{"tool":"navigate","args":{"url":"about:blank"}}]`},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		_, err := a.CallTool(ctx, &sdk.CallToolParams{Name: "browser_" + tool, Arguments: arguments(args)})
		cancel()
		if err == nil {
			t.Fatalf("%s was not cancelled", tool)
		}
		has(t, a.do("snapshot"), `button "Go"`)
	}
}
