package hub

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
)

// BrowserStatus is one browser, as `tabmux status` shows it.
type BrowserStatus struct {
	Name     string          `json:"name"`
	Kind     string          `json:"kind"`
	State    string          `json:"state"` // running or stopped
	PID      int             `json:"pid,omitempty"`
	Product  string          `json:"product,omitempty"`
	Headless bool            `json:"headless"`
	Profile  string          `json:"profile"`
	Sessions []SessionStatus `json:"sessions"`
}

// SessionStatus is one session with its tabs.
type SessionStatus struct {
	Name string    `json:"name"`
	Tabs []TabInfo `json:"tabs"`
}

// Status describes the hub. It starts nothing.
func (h *Hub) Status(ctx context.Context) []BrowserStatus {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	all := []BrowserStatus{}
	for _, b := range h.allBrowsers() {
		status := BrowserStatus{Name: b.name, Kind: "launched", State: "stopped", Profile: h.dir.Profile(b.name), Sessions: []SessionStatus{}}
		var sessions []*Session
		h.mu.Lock()
		if r := b.running; r != nil {
			status.State, status.PID, status.Product, status.Headless = "running", r.PID(), r.Product, r.headless
		}
		for _, s := range h.sessions {
			if s.browser == b && (s.connections > 0 || len(s.tabs) > 0) {
				sessions = append(sessions, s)
			}
		}
		h.mu.Unlock()
		slices.SortFunc(sessions, func(a, b *Session) int { return cmp.Compare(a.number, b.number) })
		for _, s := range sessions {
			status.Sessions = append(status.Sessions, SessionStatus{s.name, s.Tabs(ctx)})
		}
		all = append(all, status)
	}
	slices.SortFunc(all, func(a, b BrowserStatus) int { return strings.Compare(a.Name, b.Name) })
	return all
}
