package hub

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/target"

	"tabmux/internal/fault"
	"tabmux/internal/page"
)

// What a dashboard is shown.

// BrowserView is a browser with everything in it.
type BrowserView struct {
	Overview
	Kind     string     `json:"kind"`
	Running  bool       `json:"running"`
	Headless bool       `json:"headless"`
	Desktop  bool       `json:"desktop"`
	Private  bool       `json:"private"`
	Pages    []PageView `json:"pages"`
}

// PageView is one of its tabs.
type PageView struct {
	Number int       `json:"number"`
	Target target.ID `json:"target"`
	Opener int       `json:"opener,omitzero"`
	Title  string    `json:"title"`
	URL    string    `json:"url"`
}

// Attend keeps the daemon up for a dashboard, until leave is called.
func (h *Hub) Attend() (leave func()) {
	count := func(n int) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.watchers, h.lastUsed = h.watchers+n, time.Now()
	}
	count(1)
	return func() { count(-1) }
}

// Views describes every browser. It wakes none.
func (h *Hub) Views(ctx context.Context) (all []BrowserView) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for _, b := range h.allBrowsers() {
		h.mu.Lock()
		r := b.running
		v := BrowserView{Kind: b.config.Kind(), Running: b.connected(), Desktop: b.config.Desktop, Private: b.config.PrivateTo != ""}
		h.mu.Unlock()
		if v.Running {
			listed, _ := r.list(ctx) // a browser that does not answer is shown without tabs
			for _, d := range listed {
				v.Pages = append(v.Pages, PageView{d.ID, d.tab.Target, d.Opener, d.Title, cmp.Or(d.PendingURL, d.URL)})
			}
			v.Headless = r.headless
		}
		var err error
		if v.Overview, err = h.Overview(b.name); err == nil && (v.Running || !v.Private) {
			all = append(all, v)
		}
	}
	slices.SortFunc(all, func(a, b BrowserView) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// Running returns a browser that is, a private one too.
func (h *Hub) Running(name string) (*Instance, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	b, err := h.browser(name)
	if err == nil && !b.connected() {
		err = fault.New(fault.NotFound, "%s is not running", b.name)
	}
	if err != nil {
		return nil, err
	}
	return b.running, nil
}

// OpenForPerson opens a blank tab, whether or not agents are paused, and returns its number.
func (r *Instance) OpenForPerson(ctx context.Context) (int, error) {
	t, err := r.open(ctx, nil, nil)
	if err != nil {
		return 0, err
	}
	return t.Number, nil
}

// Viewing keeps a browser up while its desktop is shown, until leave is called.
func (r *Instance) Viewing() (leave func()) {
	r.desktopViewers.Add(1)
	return func() { r.desktopViewers.Add(-1) }
}

// Live starts a live view of the tab, until end is called.
func (t *Tab) Live(ctx context.Context) (view *page.Live, end func(), err error) {
	release, err := t.hold(ctx)
	if err != nil {
		return nil, nil, err
	}
	r := t.in
	view = t.Tab.Live()
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	r.viewed = append(r.viewed, t)
	return view, func() {
		view.Close()
		release()
		r.hub.mu.Lock()
		defer r.hub.mu.Unlock()
		i := slices.Index(r.viewed, t)
		r.viewed = slices.Delete(r.viewed, i, i+1)
	}, nil
}
