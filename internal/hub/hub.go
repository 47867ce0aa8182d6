// Package hub owns browsers and their life cycle, sessions, and who has which tab.
package hub

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"tabmux/internal/fault"
	"tabmux/internal/state"
)

// DefaultBrowser is the browser that a session gets unless it names another.
const DefaultBrowser = "default"

// Hub is the daemon's model of browsers, sessions and tabs.
type Hub struct {
	dir     state.Dir
	idle    time.Duration
	started time.Time
	ctx     context.Context // ends with Close
	end     context.CancelFunc
	jobs    sync.WaitGroup

	// mu guards all mutable fields in this package. Event handlers take it, so it is never held while waiting
	// for a browser.
	mu          sync.Mutex
	browsers    map[string]*browser
	sessions    map[string]*Session
	lastTab     int
	lastSession int
	lastUsed    time.Time
}

// New returns a hub without browsers. idle is how long an unused session or browser lasts.
func New(dir state.Dir, idle time.Duration) *Hub {
	h := &Hub{dir: dir, idle: idle, started: time.Now(), browsers: map[string]*browser{}, sessions: map[string]*Session{}, lastUsed: time.Now()}
	h.ctx, h.end = context.WithCancel(context.Background())
	return h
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

// browser needs h.mu.
func (h *Hub) browser(name string) (*browser, error) {
	name = cmp.Or(name, DefaultBrowser)
	if name != DefaultBrowser {
		return nil, fault.New(fault.NotFound, "there is no browser named %q; leave the name out to get %q", name, DefaultBrowser)
	}
	if h.browsers[name] == nil {
		h.browsers[name] = &browser{hub: h, name: name, turn: make(turn, 1)}
	}
	return h.browsers[name], nil
}

// Stop ends a browser and keeps its profile. It reports whether the browser was running.
func (h *Hub) Stop(name string) (bool, error) {
	h.mu.Lock()
	b, err := h.browser(name)
	h.mu.Unlock()
	if err != nil {
		return false, err
	}
	return b.stop(), nil
}

// Sweep ends the sessions and browsers that have been idle too long. It reports whether the hub itself has.
func (h *Hub) Sweep() (idle bool) {
	h.mu.Lock()
	var expired []*Session
	for _, s := range h.sessions {
		if s.named && s.calls == 0 && time.Since(s.lastUsed) > h.idle && (len(s.tabs) > 0 || s.connections == 0) {
			expired = append(expired, s)
		}
	}
	h.mu.Unlock()
	for _, s := range expired {
		s.end()
	}
	running := false
	for _, b := range h.allBrowsers() {
		running = b.sleepIfIdle() || running
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.sessions {
		running = running || s.calls > 0
	}
	return !running && time.Since(h.lastUsed) > h.idle/30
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
