// Package hub owns browsers and their life cycle, sessions, leases, and who has which tab.
package hub

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"tabmux/internal/chrome"
	"tabmux/internal/fault"
	"tabmux/internal/grid"
	"tabmux/internal/guard"
	"tabmux/internal/observe"
	"tabmux/internal/state"
)

// DefaultBrowser is the launched browser that is always there.
const DefaultBrowser = "default"

// Options are the hub's settings.
type Options struct {
	Dir     state.Dir
	Idle    time.Duration   // how long an unused session, browser or daemon lasts
	Chrome  chrome.Settings // for a browser that a CDP client is the first to need
	Audit   io.Writer       // gets a line for each operation
	OwnPort func(int) bool  // whether tabmux listens there
}

// Hub is the daemon's model of browsers, sessions and tabs.
type Hub struct {
	Options
	started time.Time
	ctx     context.Context // ends with Close
	end     context.CancelFunc
	jobs    sync.WaitGroup
	ledger  grid.Ledger

	// mu guards all mutable fields in this package. Event handlers take it, so it is never held while waiting
	// for a browser.
	mu           sync.Mutex
	browsers     map[string]*browser
	sessions     map[string]*Session
	lastTab      int
	lastSession  int
	lastSlot     int
	lastUsed     time.Time
	watchers     int // dashboards that are open
	recent       []Deed
	lastQuestion int
	lastDeed     int
	changed      chan struct{} // closed at the next change that the person could see, if someone waits for one
}

// New returns a hub with the remembered browsers, all stopped.
func New(options Options, remembered map[string]state.Browser) *Hub {
	h := &Hub{Options: options, started: time.Now(), browsers: map[string]*browser{}, sessions: map[string]*Session{}, lastUsed: time.Now()}
	h.ctx, h.end = context.WithCancel(context.Background())
	h.ledger.Dir = options.Dir
	h.add(DefaultBrowser)
	for name, config := range remembered {
		h.add(name).config = config
	}
	return h
}

// add returns the browser with the name, which it makes if need be. It needs h.mu.
func (h *Hub) add(name string) *browser {
	if h.browsers[name] == nil {
		h.browsers[name] = &browser{hub: h, name: name, turn: make(turn, 1), launch: h.Chrome, feed: observe.NewFeed()}
	}
	return h.browsers[name]
}

// Close stops every browser, and waits for that.
func (h *Hub) Close() {
	h.end()
	for _, b := range h.allBrowsers() {
		h.jobs.Go(func() { b.stop() })
	}
	h.jobs.Wait()
}

func (h *Hub) allBrowsers() []*browser {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Values(h.browsers))
}

// browser finds one by its name, or else by its label. It needs h.mu.
func (h *Hub) browser(name string) (*browser, error) {
	if b := h.browsers[cmp.Or(name, DefaultBrowser)]; b != nil {
		return b, nil
	}
	for _, b := range h.browsers {
		if Name(b.config.Label) == name {
			return b, nil
		}
	}
	return nil, Unknown(name)
}

// Default names the browser that a session gets when it names none.
func (h *Hub) Default() string {
	config, _ := h.Dir.Config() // whoever needs more of it reports a failure
	return cmp.Or(config.DefaultBrowser, DefaultBrowser)
}

// Resolve returns a browser's own name, for its label too.
func (h *Hub) Resolve(name string) (string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	b, err := h.browser(name)
	if err != nil {
		return "", err
	}
	return b.name, nil
}

// Changed returns a channel that is closed at the next change that the person could see.
func (h *Hub) Changed() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.changed == nil {
		h.changed = make(chan struct{})
	}
	return h.changed
}

// touch needs h.mu.
func (h *Hub) touch() {
	if h.changed != nil {
		close(h.changed)
		h.changed = nil
	}
}

// until reports whether cond, which runs under the lock, came to hold in time.
func (h *Hub) until(ctx context.Context, limit time.Duration, cond func() bool) bool {
	for timer := time.After(limit); ; {
		changed := h.Changed()
		h.mu.Lock()
		ok := cond()
		h.mu.Unlock()
		if ok {
			return true
		}
		select {
		case <-changed:
		case <-timer:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// Unknown is the refusal of a browser's name.
func Unknown(name string) error {
	return fault.New(fault.NotFound, "there is no browser named %q; `tabmux status` lists them, and `tabmux start NAME` makes one", name)
}

// Admit refuses an address on one of tabmux's own ports.
func (h *Hub) Admit(address string) error {
	if port := guard.LoopbackPort(address); port != 0 && h.OwnPort(port) {
		return fault.New(fault.Forbidden, "port %d is tabmux's own, and closed to agents; navigate elsewhere", port)
	}
	return nil
}

// Ping returns unless the hub is deadlocked.
func (h *Hub) Ping() { h.allBrowsers() }

// Sweep ends the sessions and browsers that have been idle too long. It reports whether the hub itself has.
func (h *Hub) Sweep() (idle bool) {
	h.mu.Lock()
	var expired []*Session
	for _, s := range h.sessions {
		if s.lasting && s.calls == 0 && time.Since(s.lastUsed) > h.Idle && (len(s.tabs) > 0 || s.connections == 0) {
			expired = append(expired, s)
		}
	}
	h.mu.Unlock()
	for _, s := range expired {
		s.end()
	}
	needed := false
	for _, b := range h.allBrowsers() {
		needed = b.sleepIfIdle() || needed
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.sessions {
		needed = needed || s.calls > 0 || s.held
	}
	return !needed && h.watchers == 0 && time.Since(h.lastUsed) > h.Idle
}

// turn is a lock whose wait can be cancelled.
type turn chan struct{}

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t turn) give() { <-t }
