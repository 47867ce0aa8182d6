package extension

import (
	"bufio"
	"errors"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/chromedp/cdproto/target"
	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
)

// Hello is the extension's first message, with what its host adds.
type Hello struct {
	Version    string            `json:"version"`
	Profile    string            `json:"profile"` // lasts as long as the profile
	Run        string            `json:"run"`     // and this as long as its Chrome runs
	UserAgent  string            `json:"userAgent"`
	FileAccess bool              `json:"fileAccess"`
	Paused     bool              `json:"paused"`
	Returning  bool              `json:"returning"` // it has been connected in this run
	Env        map[string]string `json:"env"`
	PID        int               `json:"pid"` // of Chrome
}

// Wire is the connection to the host: one message a line.
type Wire struct {
	Lines *bufio.Scanner
	io.WriteCloser
}

// Person is told what the person does in the browser. Its functions must not wait.
type Person struct {
	Ask      func(id int, command []byte)
	Watch    func(on bool) // the popup is open
	CloseBar func()
	// Ready is called when the relay has the browser's tabs, and can be used.
	Ready func()
}

const takenOff = "Chrome took the debugger off it, as it does for its own pages and for another extension's frame"

var errUnplugged = errors.New("the extension is not connected")

// Relay is a cdp.Transport. chrome.debugger has one session for each tab and nothing above them, so the browser's
// level and further sessions are made up here. It outlives a restart of the extension's worker.
type Relay struct {
	Hello
	writing sync.Mutex // held across taking what is to be sent and writing it

	mu        sync.Mutex
	readable  *sync.Cond
	inbox     [][]byte // for the reader of CDP
	outbox    []byte   // for the extension
	closed    bool
	wire      *Wire
	ready     bool
	unplugged time.Time
	lastID    int64
	waiting   map[int64]func(result jsontext.Value, err error)
	tabs      map[int]*tab
	byTarget  map[target.ID]*tab
	window    int // that the person used last
	sessions  map[string]*session
	downloads downloads
	version   jsontext.Value
}

// NewRelay returns one that is not connected yet.
func NewRelay(hello Hello) *Relay {
	r := &Relay{Hello: hello, waiting: map[int64]func(jsontext.Value, error){}, tabs: map[int]*tab{}, byTarget: map[target.ID]*tab{}}
	r.readable, r.sessions = sync.NewCond(&r.mu), map[string]*session{"": {kind: "browser"}}
	return r
}

// change runs under the lock, and then sends what that has queued for the extension.
func (r *Relay) change(run func()) {
	r.mu.Lock()
	run()
	due := len(r.outbox) > 0
	r.mu.Unlock()
	if !due {
		return
	}
	r.writing.Lock()
	defer r.writing.Unlock()
	r.mu.Lock()
	wire, data := r.wire, r.outbox
	r.outbox = nil
	r.mu.Unlock()
	if wire != nil && len(data) > 0 {
		if _, err := wire.Write(data); err != nil {
			_ = wire.Close() // Serve notices
		}
	}
}

// Read implements cdp.Transport.
func (r *Relay) Read() ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.inbox) == 0 {
		if r.closed {
			return nil, io.EOF
		}
		r.readable.Wait()
	}
	message := r.inbox[0]
	r.inbox[0], r.inbox = nil, r.inbox[1:]
	return message, nil
}

// Write implements cdp.Transport.
func (r *Relay) Write(messages [][]byte) error {
	r.change(func() {
		for _, message := range messages {
			if c := new(command); cdp.Decode(message, c) == nil {
				r.handle(c)
			}
		}
	})
	return nil
}

// Close implements cdp.Transport. The browser stays as it is.
func (r *Relay) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.readable.Broadcast()
	if r.wire != nil {
		return r.wire.Close()
	}
	return nil
}

// Connected reports whether the extension can be asked.
func (r *Relay) Connected() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ready && !r.closed
}

// Unplugged is when it last ceased to be connected.
func (r *Relay) Unplugged() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.unplugged
}

// Tell sends the extension a message of the daemon's own.
func (r *Relay) Tell(message []byte) { r.change(func() { r.outbox = appendLines(r.outbox, message) }) }

// TabID returns Chrome's id of a page's tab, or 0.
func (r *Relay) TabID(id target.ID) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t := r.byTarget[id]; t != nil {
		return t.ID
	}
	return 0
}

// Target is the inverse.
func (r *Relay) Target(tabID int) target.ID {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t := r.tabs[tabID]; t != nil {
		return t.Target
	}
	return ""
}

// incoming is any message of the extension.
type incoming struct {
	ID       int64          `json:"id"`
	Result   jsontext.Value `json:"result"`
	Error    string         `json:"error"`
	TabID    int            `json:"tabId"`
	Session  string         `json:"sessionId"`
	Method   string         `json:"method"`
	Params   jsontext.Value `json:"params"`
	Event    string         `json:"event"`
	Tab      chromeTab      `json:"tab"`
	Tabs     []chromeTab    `json:"tabs"`
	Window   int            `json:"window"`
	By       int            `json:"by"`
	Reason   string         `json:"reason"`
	Download item           `json:"download"`
	Command  jsontext.Value `json:"command"`
	On       bool           `json:"on"`
}

// Serve relays over a wire until that ends. A later wire takes an earlier one's place.
func (r *Relay) Serve(wire *Wire, person Person) {
	r.change(func() {
		r.unplug()
		r.wire = wire
		r.call("list", func(_ jsontext.Value, err error) {
			if r.ready = err == nil; r.ready {
				go person.Ready()
			}
		})
	})
	var chunks joiner
	for wire.Lines.Scan() {
		line, err := chunks.add(wire.Lines.Bytes())
		m := new(incoming)
		if line == nil && err == nil {
			continue
		}
		if err != nil || cdp.Decode(line, m) != nil {
			break
		}
		switch m.Event {
		case "ask":
			person.Ask(int(m.ID), m.Command)
		case "watch":
			person.Watch(m.On)
		default:
			if m.Reason == "canceled_by_user" {
				person.CloseBar() // first, so that nothing attaches again
			}
			r.change(func() {
				if r.wire == wire {
					r.receive(m)
				}
			})
		}
	}
	r.change(func() {
		if r.wire == wire {
			r.unplug()
		}
	})
}

// unplug ends all that the extension's worker held. It needs r.mu, as do the methods below.
func (r *Relay) unplug() {
	if r.wire == nil {
		return
	}
	_ = r.wire.Close()
	r.wire, r.ready, r.outbox, r.unplugged = nil, false, nil, time.Now()
	for _, t := range r.tabs {
		r.cut(t.page, "the extension was restarted")
	}
	for id, done := range r.waiting {
		delete(r.waiting, id)
		done(nil, errUnplugged)
	}
}

func (r *Relay) receive(m *incoming) {
	t := r.tabs[m.TabID]
	switch m.Event {
	case "tab":
		r.found(m.Tab)
	case "tabs":
		r.foundAll(m.Tabs, m.Window)
	case "changed":
		r.changed(m.Tab)
	case "download":
		r.downloads.progress(r, m.Download)
	case "removed":
		r.removed(t)
	case "replaced":
		if t != nil {
			delete(r.tabs, t.ID)
			r.removed(r.tabs[m.By])
			t.ID, r.tabs[m.By] = m.By, t
			r.cut(t.page, "Chrome discarded the tab")
		}
	case "detached":
		if t != nil {
			r.cut(t.page, map[bool]string{true: "the person closed Chrome's debugging bar", false: takenOff}[m.Reason == "canceled_by_user"])
		}
	case "":
		if done := r.waiting[m.ID]; done != nil {
			if delete(r.waiting, m.ID); m.Error != "" {
				done(nil, errors.New(m.Error))
			} else {
				done(m.Result, nil)
			}
		} else if t != nil && m.Method != "" {
			r.event(t.page.find(m.Session), m.Method, m.Params)
		}
	}
}

// ask sends a message, of which rest is all after the id.
func (r *Relay) ask(rest []byte, done func(jsontext.Value, error)) {
	if r.wire == nil {
		done(nil, errUnplugged)
		return
	}
	r.lastID++
	r.waiting[r.lastID] = done
	r.outbox = appendLines(r.outbox, append(strconv.AppendInt([]byte(`{"id":`), r.lastID, 10), rest...))
}

// call calls one of the extension's functions, or of Chrome's.
func (r *Relay) call(api string, done func(jsontext.Value, error), args ...any) {
	message, _ := cdp.Encode(struct {
		API  string `json:"api"`
		Args []any  `json:"args"`
	}{api, args})
	message[0] = ','
	r.ask(message, done)
}

func ignore(jsontext.Value, error) {}
