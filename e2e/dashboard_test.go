package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

// person has the dashboard open, in a second browser.
type person struct {
	*api
	link string
}

func (h *home) person(t *testing.T) person {
	t.Helper()
	p := person{newHome(t).api(t), strings.TrimSpace(h.must(t, "view", "--print"))}
	p.do("/open", "url", p.link)
	p.sees("session")
	return p
}

func (p person) until(what, code string) {
	p.t.Helper()
	eventually(p.t, what, func() bool { return p.call("/eval", "code", code).result("value") == "true" })
}

func (p person) sees(text string) {
	p.t.Helper()
	p.until("the dashboard shows "+text, fmt.Sprintf(`document.body.innerText.includes(%q)`, text))
}

func (p person) watches(url string) {
	p.t.Helper()
	p.until("the live view shows "+url, fmt.Sprintf(`picture.dataset.frames > 0 && address.value == %q`, url))
}

func (p person) press(label string) {
	p.t.Helper()
	// A mark on the control would make the dashboard draw it anew.
	p.until("there is "+label, fmt.Sprintf(`!!(window.next = [...document.querySelectorAll("button,label")].find(b => (b.ariaLabel ?? b.textContent) == %q && b.checkVisibility()))`, label))
	p.do("/click", "selector", p.do("/eval", "code", `next.id || next.control ? "#" + CSS.escape((next.control ?? next).id) :
		(document.querySelector("[data-next]")?.removeAttribute("data-next"), next.toggleAttribute("data-next"), "[data-next]")`).result("value"))
}

// at turns a point of the watched page into one of the dashboard.
func (p person) at(x, y int) []any {
	box := p.do("/eval", "code", fmt.Sprintf(`{ const b = picture.getBoundingClientRect(), s = b.width / picture.width;
		[Math.round(b.x + %d * s), Math.round(b.y + %d * s)] }`, x, y))
	return []any{"x", box.number("results.0.result.value.0"), "y", box.number("results.0.result.value.1")}
}

func (p person) clickAt(x, y int) { p.do("/input/click", p.at(x, y)...) }

func (p person) keys(keys ...string) {
	for _, key := range keys {
		p.do("/input/key", "key", key)
	}
}

// asks calls browser_ask_person, and returns what waits for the reply.
func (a *agent) asks(message string) func() string {
	reply := make(chan string)
	go func() { reply <- a.call("ask_person", "message", message).text }()
	return func() string { return <-reply }
}

const corner = `style="position:fixed;left:0;top:0;width:300px;height:100px"`

func TestThePersonSignsInForAnAgent(t *testing.T) {
	const password = "hunter2zebra"
	h := newHome(t)
	s := pages(t, `<h1>Orders of Ann</h1><button onclick="report('paid')">Pay</button>`,
		"/door", `<form method=post action=/enter><input name=user `+corner+`><input name=word type=password><button>Go</button></form>`)
	s.mux.HandleFunc("/enter", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("user") == "ann" && r.FormValue("word") == password {
			http.SetCookie(w, &http.Cookie{Name: "user", Value: "ann"})
		}
		http.Redirect(w, r, "/orders", http.StatusSeeOther)
	})
	s.mux.HandleFunc("/orders", func(w http.ResponseWriter, r *http.Request) {
		_, err := r.Cookie("user")
		http.Redirect(w, r, map[bool]string{true: "/", false: "/door"}[err == nil], http.StatusSeeOther)
	})
	a := h.agent(t, "--session", "shop", "--tools", "debug,together")
	has(t, a.fails("sensitive_page", "navigate", "url", s.URL+"/orders"), "browser_ask_person")
	answer := a.asks("Please sign in <b>now</b>")

	p := h.person(t)
	p.sees("shop asks: Please sign in <b>now</b>")
	p.press("Browse together")
	p.sees("sees what you read") // which moves the live view
	p.watches(s.URL + "/door")
	p.clickAt(50, 50)
	p.keys("a", "n", "n", "Tab")
	p.keys(strings.Split(password, "")...)
	p.keys("Enter")
	p.watches(s.URL + "/")
	p.do("/key", "selector", ".question input", "text", "only the first")
	p.press("Done")

	has(t, answer(), "pressed Done", "only the first", "Orders of Ann")
	a.click("Pay")
	s.got(t, "paid")
	p.sees("Clicked “Pay”")
	has(t, a.do("network_request", "id", requestIn(a.do("network_requests"), "/enter")), "POST")
	a.do("events")
	owner := h.api(t)
	told := append([]string{owner.do("GET /events").body, owner.do("GET /network").body, owner.do("GET /together").body, h.must(t, "log")}, a.replies...)
	has(t, told[3], "shop open t1 "+s.URL+" sensitive_page", "shop click t1 "+s.URL+" ok")
	_ = filepath.WalkDir(h.dir, func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".log") && filepath.Dir(path) == h.dir {
			told = append(told, string(check(os.ReadFile(path))))
		}
		return nil
	})
	lacks(t, strings.Join(told, "\n"), password)
}

func TestTheDashboardsLinkWorksOnce(t *testing.T) {
	h := newHome(t)
	p := h.person(t)
	p.sees("asleep")
	place, code, _ := strings.Cut(p.link, "#")
	equal(t, check(http.Post(place+"enter", "", strings.NewReader(code))).StatusCode, http.StatusUnauthorized) //nolint:bodyclose // it is short
	p.do("/reload")
	p.press("Start default")
	p.sees("running")
	equal(t, p.do("GET /cookies").at("cookies.#"), "0")

	credential := p.eval(`import("./link.js").then(link => link.credential())`)
	dials := func(protocol, origin string) bool {
		conn, _, err := websocket.Dial(t.Context(), place+"state", &websocket.DialOptions{ //nolint:bodyclose // the library closes it
			Subprotocols: []string{protocol}, HTTPHeader: http.Header{"Origin": {origin}},
		})
		return err == nil && conn.CloseNow() == nil
	}
	own, _, _ := strings.Cut(place, "/view/")
	equal(t, dials(credential, own), true)
	equal(t, dials(code, own), false)
	equal(t, dials(credential, pages(t, "<p>").URL), false)

	p.do("/key", "selector", "#origin", "text", " HTTPS://Shop.Example/login ", "key", "Enter")
	p.sees("https://shop.example")
	has(t, h.must(t, "allow"), "https://shop.example")
	p.press("Stop default")
}

func TestTheLiveViewTakesInput(t *testing.T) {
	h, s := newHome(t), pages(t, `<textarea id=box `+corner+` onchange="report(value)"></textarea>
		<button style="position:fixed;left:400px;top:0;width:200px;height:100px" onclick="report(prompt('Who?'))">Ask</button>
		<a href=/next?popup target=_blank style="position:fixed;left:700px;top:0;width:200px;height:100px">Popup</a>
		<div style="height:5000px"></div><script>addEventListener('scroll', () => report('scrolled'), {once: true})</script>`, "/next", "<p>Next")
	a := h.agent(t, "--session", "worker")
	a.do("navigate", "url", s.URL)
	p := h.person(t)
	p.watches(s.URL + "/")
	p.clickAt(50, 50)
	p.keys("a", "b", "Backspace")
	p.do("/cdp", "method", "Input.imeSetComposition", "params", object{"text": "ni", "selectionStart": 2, "selectionEnd": 2})
	p.do("/cdp", "method", "Input.insertText", "params", object{"text": "你"})
	p.do("/cdp", "method", "Input.insertText", "params", object{"text": " pasted\ntext"})
	has(t, a.fails("person_active", "click", "target", "button"), "nothing was sent")
	p.clickAt(450, 50)
	p.sees("Who?")
	p.do("/key", "selector", "#dialog-input", "text", "Ann", "key", "Enter")
	p.until("the dialog has gone", `document.getElementById("dialog").hidden`)
	p.do("/input/wheel", append(p.at(500, 400), "deltaY", 200)...)
	s.got(t, "a你 pasted\ntext", "Ann", "scrolled")

	p.do("/click", "selector", "#address")
	p.do("/input/key", "text", s.URL+"/next")
	p.keys("Enter")
	eventually(t, "the tab has moved", func() bool { return strings.Contains(a.do("tabs"), "/next") })
	p.press("Back")
	p.watches(s.URL + "/")
	eventually(t, "the page is back", func() bool { return strings.Contains(a.call("snapshot").text, "Popup") })
	p.clickAt(750, 50)
	p.sees("/next?popup")
	lacks(t, a.do("tabs"), "popup")

	p.press("Pause worker")
	p.sees("paused")
	a.fails("person_active", "snapshot")
	p.press("Resume worker")
	p.watches(s.URL + "/next?popup")
	p.press("Share")
	eventually(t, "the tab is shared", func() bool { return strings.Contains(a.call("tabs").text, "popup") })
	p.press("Take back")
	eventually(t, "it is taken back", func() bool { return !strings.Contains(a.do("tabs"), "popup") })
}

func TestOnlyThePersonAnswersAndSeesTheCursor(t *testing.T) {
	h, s := newHome(t), pages(t, `<p `+corner+` onclick="report('clicked')">Text</p>`)
	a := h.agent(t, "--allow", "eval")
	a.do("navigate", "url", s.URL)
	view, bare := body(a.do("snapshot")), a.call("take_screenshot").images[0]
	p := h.person(t)
	p.watches(s.URL + "/")
	for range 2 {
		a.do("click", "x", 200, "y", 60)
	}
	s.got(t, "clicked", "clicked")
	has(t, a.eval(`document.documentElement.lastElementChild.matches(":popover-open")`), "true")
	equal(t, body(a.do("snapshot")), view)
	equal(t, string(a.call("take_screenshot").images[0]) == string(bare), true)

	answer := a.asks("May I?")
	p.sees("May I?")
	h.api(t).do("/eval", "tabId", 1, "code", `const host = document.documentElement.lastElementChild; host.click(); host.shadowRoot?.getElementById("done").click()`)
	p.press("Decline")
	has(t, answer(), "the person declined")

	answer = a.asks("And now?")
	p.sees("And now?")
	eventually(t, "the person presses Done on the tab", func() bool {
		p.clickAt(1235, 34)
		return p.eval(`!document.querySelector(".question")`) == "true"
	})
	has(t, answer(), "pressed Done")
}

func TestBrowsingTogether(t *testing.T) {
	t.Parallel()
	h, s := newHome(t), pages(t, `<button `+corner+`>Buy</button><main style="margin-top:200px"><h1>Boots</h1><p>Warm and dry.</p><input value=private></main>`)
	a, other := h.agent(t, "--session", "friend", "--tools", "together"), h.agent(t, "--tools", "together")
	a.do("navigate", "url", s.URL)
	has(t, a.do("events"), "watch: off")
	stream := h.api(t).stream("/together/stream", "")
	p := h.person(t)
	p.watches(s.URL + "/")
	p.press("Browse together")
	p.sees("friend sees what you read and click")
	has(t, other.do("events"), "watch: off")
	eventually(t, "it is on", func() bool { return strings.Contains(a.do("events"), "watch: on") })
	has(t, a.do("events", "after", 0), "1 page_change", "# Boots", "Warm and dry.")
	p.do("/input/mouse", append(p.at(50, 50), "type", "mouseMoved")...)
	has(t, a.do("events", "after", 1), `2 dwell`, `button "Buy"`)
	p.clickAt(50, 50)
	has(t, a.do("events", "after", 2), `3 click`, `button "Buy"`)
	has(t, a.do("events", "after", 3), "4 page_text", "Warm and dry.")
	lacks(t, a.do("events"), "private")
	equal(t, scanFor(stream, "event: page_text"), true)
	p.press("Stop")
	eventually(t, "it is off", func() bool { return strings.HasPrefix(a.do("events"), "watch: off") })
	lacks(t, a.last(), "Boots")
}

func TestAnAgentStopsOnlyABrowserOfItsOwn(t *testing.T) {
	h, s := newHome(t), pages(t, "<p>Hello")
	a, other := h.agent(t, "--tools", "lifecycle"), h.agent(t, "--session", "other")
	has(t, a.do("lifecycle"), "is stopped")
	has(t, a.do("lifecycle", "action", "start"), "is running")
	other.do("navigate", "url", s.URL)
	has(t, a.fails("busy", "lifecycle", "action", "stop"), "other")
	other.do("close")
	has(t, a.do("lifecycle", "action", "stop"), "is stopped")
}
