package hub

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/systeminfo"

	"tabmux/internal/cdp"
	"tabmux/internal/chrome"
	"tabmux/internal/fault"
	"tabmux/internal/state"
	"tabmux/internal/vitals"
)

// BrowserStatus is one browser, as `tabmux status` shows it.
type BrowserStatus struct {
	Name     string `json:"name"`
	Kind     string `json:"kind"`  // launched, remote, grid or extension; offline for an extension that is not connected
	State    string `json:"state"` // running or stopped
	PID      int    `json:"pid,omitzero"`
	Product  string `json:"product,omitempty"`
	Headless bool   `json:"headless"`
	Profile  string `json:"profile"`
	Memory   int64  `json:"memory,omitzero"` // in bytes
	state.Browser
	Default   bool            `json:"default,omitzero"` // sessions get it when they name none
	Paused    bool            `json:"paused,omitzero"`
	Problem   string          `json:"problem,omitempty"`
	PortError string          `json:"portError,omitempty"`
	Sessions  []SessionStatus `json:"sessions"`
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
	var all []BrowserStatus
	for _, b := range h.allBrowsers() {
		all = append(all, b.status(ctx))
	}
	for i, name := 0, h.Default(); i < len(all); i++ {
		all[i].Default = all[i].Name == name
	}
	slices.SortFunc(all, func(a, b BrowserStatus) int { return strings.Compare(a.Name, b.Name) })
	return all
}

func (b *browser) status(ctx context.Context) BrowserStatus {
	h := b.hub
	h.mu.Lock()
	status := BrowserStatus{Name: b.name, Kind: b.config.Kind(), State: "stopped", Browser: b.config, Paused: b.paused.Load(), Sessions: []SessionStatus{}}
	r := b.running
	switch status.Remote = chrome.Public(status.Remote); {
	case status.Kind == "launched":
		status.Profile = b.profile(b.config).Dir
	case status.Kind == "extension" && !b.connected():
		status.Kind, r = "offline", nil
	}
	if b.problem != nil {
		status.Problem = fault.From(b.problem).Message
	}
	var sessions []*Session
	raw := map[*Session][]TabInfo{}
	for _, s := range h.sessions {
		if s.browser != b {
			continue
		}
		if r != nil && r.census != nil {
			for _, id := range r.rawOf(s) {
				if info := r.census.infos[id]; info != nil {
					raw[s] = append(raw[s], TabInfo{ID: "cdp", Title: info.Title, URL: info.URL})
				}
			}
		}
		if s.connections+len(s.tabs)+len(raw[s]) > 0 {
			sessions = append(sessions, s)
		}
	}
	h.mu.Unlock()
	slices.SortFunc(sessions, func(a, b *Session) int { return cmp.Compare(a.number, b.number) })
	for _, s := range sessions {
		status.Sessions = append(status.Sessions, SessionStatus{s.name, append(s.Tabs(ctx), raw[s]...)})
	}
	if r != nil {
		status.State, status.PID, status.Product, status.Headless = "running", r.PID(), r.product, r.headless
		status.Proxy = r.proxy
	}
	if r != nil && r.process != nil {
		processes, _ := cdp.Do(ctx, r.Conn.Root(), systeminfo.GetProcessInfo, proto.Empty{})
		for _, p := range processes.ProcessInfo {
			status.Memory += vitals.Memory(int(p.ID))
		}
	}
	return status
}
