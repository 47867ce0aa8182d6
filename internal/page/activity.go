package page

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"

	"tabmux/internal/cdp"
)

// Things other than requests that an action can set off. The tab's owner sees the first two through.
const (
	Popup      = "popup"
	Download   = "download"
	navigation = "navigation"
)

// activity is what the current action has set off outside the document.
type activity struct {
	acting  bool
	direct  bool // the input's own handlers are running
	landed  bool // the page script has let an input through
	opened  bool // the action has had its popup
	events  int  // counts starts and ends, so that a short request is not missed
	awaited map[string]*awaited
	polled  map[string]int // how often each path was asked for between actions
}

type awaited struct {
	timer *time.Timer
	url   string
	// Chrome never reports the end of a body that the page does not read. So one that has all of its bytes
	// has ended, and so has one that stays silent.
	missing int64
	silence time.Duration
}

func (a *activity) finish(key string) {
	if w := a.awaited[key]; w != nil {
		w.timer.Stop()
		delete(a.awaited, key)
		a.events++
	}
}

func (a *activity) leavePage() {
	for key, w := range a.awaited {
		if w.url != "" || key == navigation {
			a.finish(key)
		}
	}
	clear(a.polled)
	a.direct = false
}

// track starts an action, and returns the function that ends it.
func (t *Tab) track() func() {
	t.update(func() {
		t.activity.acting, t.activity.direct, t.activity.opened = true, true, false
		t.catchChoosersAwhile()
	})
	return func() {
		t.update(func() {
			t.activity.acting = false
			for key := range t.activity.awaited {
				t.activity.finish(key)
			}
		})
	}
}

// Expect makes the current action wait until Done is called for the key, or for limit. Any goroutine may call it.
func (t *Tab) Expect(key string, limit time.Duration) { t.update(func() { t.expect(key, limit) }) }

// Done ends the wait for a key. Any goroutine may call it.
func (t *Tab) Done(key string) { t.update(func() { t.activity.finish(key) }) }

// expect needs t.mu.
func (t *Tab) expect(key string, limit time.Duration) *awaited {
	w := new(awaited)
	if !t.activity.acting {
		return w
	}
	t.activity.finish(key)
	w.timer = time.AfterFunc(limit, func() {
		t.update(func() {
			if t.activity.awaited[key] == w {
				t.activity.finish(key)
			}
		})
	})
	t.activity.awaited[key] = w
	t.activity.events++
	return w
}

// networkEvent is the little that settling needs of the large Network events.
type networkEvent struct {
	ID      string               `json:"requestId"`
	Type    network.ResourceType `json:"type"`
	Loader  string               `json:"loaderId"` // empty for a worker
	Frame   proto.FrameID        `json:"frameId"`
	Length  int64                `json:"dataLength"`
	Error   string               `json:"errorText"`
	Request struct {
		URL    string `json:"url"`
		Method string `json:"method"`
	} `json:"request"`
	Response struct {
		Status  int               `json:"status"`
		Type    string            `json:"mimeType"`
		Headers map[string]string `json:"headers"`
	} `json:"response"`
}

func (t *Tab) handleNetwork(e cdp.Event) {
	var handle func(*networkEvent)
	switch e.Method {
	case network.RequestWillBeSent.Method:
		handle = t.requested
	case network.ResponseReceived.Method:
		handle = t.answered
	case network.DataReceived.Method:
		handle = t.received
	case network.LoadingFinished.Method, network.LoadingFailed.Method:
		handle = t.finished
	default:
		return
	}
	if n := new(networkEvent); cdp.Decode(e.Params, n) == nil {
		t.update(func() { handle(n) })
	}
}

func (t *Tab) requested(e *networkEvent) {
	switch e.Type {
	case "Fetch", "XHR", "Script", "Stylesheet", "Document":
	default:
		return
	}
	if e.Loader == "" || e.Type == "Document" && e.Frame == t.mainFrame() {
		return
	}
	a := &t.activity
	path, _, _ := strings.Cut(e.Request.URL, "?")
	if !a.acting {
		if len(a.polled) < 200 || a.polled[path] > 0 {
			a.polled[clip(path, 300)]++
		}
		return
	}
	if a.direct || a.polled[path] < 2 {
		w := t.expect(e.ID, time.Minute)
		w.url, w.silence = path, 50*time.Millisecond
		if e.Request.Method == http.MethodGet {
			w.silence = 500 * time.Millisecond
		}
	}
}

func (t *Tab) answered(e *networkEvent) {
	if e.ID == string(t.load.loader) && e.Response.Status >= 400 && t.activity.acting {
		t.addNote(fmt.Sprintf("the server answered with HTTP %d", e.Response.Status))
	}
	w := t.activity.awaited[e.ID]
	if w == nil {
		return
	}
	w.missing = -1
	encoded := false
	for name, value := range e.Response.Headers {
		if strings.EqualFold(name, "content-length") {
			w.missing, _ = strconv.ParseInt(value, 10, 64)
		}
		encoded = encoded || strings.EqualFold(name, "content-encoding")
	}
	switch {
	case w.missing == 0 || e.Response.Status == 204 || e.Response.Type == "text/event-stream":
		t.activity.finish(e.ID)
	case w.missing < 0 || encoded:
		w.missing = -1
		w.timer.Reset(w.silence)
	}
}

func (t *Tab) received(e *networkEvent) {
	switch w := t.activity.awaited[e.ID]; {
	case w == nil:
	case w.missing < 0:
		w.timer.Reset(w.silence)
	case w.missing <= e.Length:
		t.activity.finish(e.ID)
	default:
		w.missing -= e.Length
	}
}

func (t *Tab) finished(e *networkEvent) {
	t.activity.finish(e.ID)
	if e.ID != string(t.load.loader) || e.Error == "" || !t.navigating() {
		return
	}
	// Any other failure commits an error page.
	if e.Error == "net::ERR_ABORTED" {
		t.load.pending = ""
		t.expect(Download, 100*time.Millisecond)
	} else if t.activity.acting {
		t.addNote("the page could not be opened (" + e.Error + ")")
	}
}
