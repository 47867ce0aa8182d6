package hub

import (
	"cmp"
	"context"
	"slices"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/target"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/observe"
)

// selection is the tab that the owner's calls mean when they name none. Chrome cannot select a tab over CDP
// without raising its window, so it is kept here, and gives way when the person turns to another tab.
type selection struct {
	tabs  []*Tab      // the last selected comes last
	front []target.ID // what the windows showed then
}

// Described is a tab in the shape of Chrome's extension API.
type Described struct {
	ID          int                 `json:"id"`
	Window      cdpbrowser.WindowID `json:"windowId"`
	Index       int                 `json:"index"`
	URL         string              `json:"url"`
	PendingURL  string              `json:"pendingUrl,omitempty"`
	Title       string              `json:"title"`
	Active      bool                `json:"active"`
	Highlighted bool                `json:"highlighted"`
	Pinned      bool                `json:"pinned"`
	Discarded   bool                `json:"discarded"`
	Incognito   bool                `json:"incognito"`
	Status      string              `json:"status"`
	Group       int                 `json:"groupId"`
	Opener      int                 `json:"openerTabId,omitzero"`
	Session     string              `json:"session,omitempty"` // that owns it
	Error       string              `json:"error,omitempty"`   // why its address could not be opened

	tab   *Tab
	shown bool // by its window
	front bool // and the person is in that
}

// list has every tab but our own helpers, in their order on the screen.
func (r *Instance) list(ctx context.Context) (all []Described, err error) {
	if err := r.takeCensus(ctx); err != nil {
		return nil, err
	}
	done := make(chan error, 1)
	var listed []Described
	// On the reader, no tab can close between Chrome's answer and ours.
	r.Conn.Root().Then(target.GetTargets.Method, target.GetTargetsParams{Filter: target.Filter{{Type: "page"}, {Type: "tab"}}}, func(result []byte, err error) {
		var found target.GetTargetsResult
		if err == nil {
			err = cdp.Decode(result, &found)
		}
		listed = r.describe(found.TargetInfos)
		done <- err
	})
	select {
	case err = <-done:
		return listed, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (r *Instance) describe(infos []*target.Info) (all []Described) {
	type strip struct {
		Index     *int `json:"tabStripIndex"`
		Active    bool `json:"tabActive"`
		Pinned    bool `json:"tabPinned"`
		Group     *int `json:"groupId"`
		Loading   bool `json:"loading"`
		Discarded bool `json:"discarded"`
		Behind    bool `json:"behind"` // its window is not the one that the person used last
	}
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	strips := map[target.ID]strip{}
	for _, info := range infos {
		if s := (strip{}); info.Type == "tab" && cdp.Decode(info.EmbedderData, &s) == nil {
			strips[r.census.pageOf[info.TargetID]] = s
		}
	}
	for _, info := range infos {
		t, s := r.tabs[info.TargetID], strips[info.TargetID]
		if info.Type != "page" || info.Subtype != "" || info.TargetID == r.keeper || r.unclaimed[info.TargetID] != nil || t != nil && t.saving != nil {
			continue
		}
		if t == nil {
			t = r.register(info.TargetID, true)
		}
		d := Described{
			ID: t.Number, Index: *cmp.Or(s.Index, new(1<<20)), URL: cmp.Or(info.URL, guard.Blank), Title: info.Title, Pinned: s.Pinned, Discarded: s.Discarded,
			Incognito: r.contexts[info.BrowserContextID] != nil, Status: "complete", Group: *cmp.Or(s.Group, new(-1)), tab: t, front: s.Active && !s.Behind, shown: s.Active,
		}
		var loading bool
		if loading, d.PendingURL = t.Loading(); loading || s.Loading {
			d.Status = "loading"
		}
		if t.Crashed() {
			d.Status, d.Error = "unloaded", "the page has crashed"
		}
		if t.opener != nil {
			d.Opener = t.opener.Number
		}
		if raw := r.raw[t.Target]; raw != nil {
			d.Session = raw.owner.name
		} else if t.owner != nil {
			d.Session = t.owner.name
		}
		all = append(all, d)
	}
	slices.SortFunc(all, func(a, b Described) int { return cmp.Or(cmp.Compare(a.Index, b.Index), cmp.Compare(a.ID, b.ID)) })
	r.follow(all)
	return all
}

// follow selects a tab that the person has turned to. It needs hub.mu.
func (r *Instance) follow(all []Described) {
	s := &r.selection
	s.tabs = slices.DeleteFunc(s.tabs, func(t *Tab) bool { return r.tabs[t.Target] != t })
	// When a tab closes, Chrome shows its neighbour, and a window's first tab is in front without anybody's doing.
	byChrome := len(s.front) == 0 || slices.ContainsFunc(s.front, func(id target.ID) bool { return r.tabs[id] == nil })
	var front []target.ID
	for _, d := range all {
		turnedTo := d.front && !r.headless && !byChrome && !slices.Contains(s.front, d.tab.Target)
		if fallback := len(s.tabs) == 0 && d.Session == "" && (d.front || r.headless); turnedTo || fallback {
			r.choose(d.tab)
		}
		if d.front {
			front = append(front, d.tab.Target)
		}
	}
	s.front = front
}

// choose needs hub.mu.
func (r *Instance) choose(t *Tab) {
	r.selection.tabs = append(slices.DeleteFunc(r.selection.tabs, func(other *Tab) bool { return other == t }), t)
}

// selected returns the selected tab, or nil.
func (r *Instance) selected(ctx context.Context) (t *Tab, err error) {
	chosen := func() *Tab {
		r.hub.mu.Lock()
		defer r.hub.mu.Unlock()
		for _, t := range slices.Backward(r.selection.tabs) {
			if r.tabs[t.Target] == t {
				return t
			}
		}
		return nil
	}
	if t = chosen(); t == nil || !r.headless {
		_, err = r.list(ctx)
	}
	return chosen(), err
}

// Tabs describes all tabs. The selected one is the active one of its window.
func (r *Instance) Tabs(ctx context.Context) ([]Described, error) {
	all, err := r.list(ctx)
	if err != nil {
		return nil, err
	}
	asked := make([]cdp.Pending[cdpbrowser.GetWindowForTargetResult], len(all))
	for i, d := range all {
		asked[i] = cdp.Start(r.Conn.Root(), cdpbrowser.GetWindowForTarget, cdpbrowser.GetWindowForTargetParams{TargetID: d.tab.Target})
	}
	r.hub.mu.Lock()
	chosen := observe.Newest(slices.Clone(r.selection.tabs), 1)
	r.hub.mu.Unlock()
	var home cdpbrowser.WindowID
	for i := range all {
		window, _ := asked[i].Wait(ctx) // a tab that has just closed has none
		if all[i].Window = window.WindowID; slices.Contains(chosen, all[i].tab) {
			home = window.WindowID
		}
	}
	all = slices.DeleteFunc(all, func(d Described) bool { return d.Window == 0 })
	slices.SortStableFunc(all, func(a, b Described) int { return cmp.Compare(a.Window, b.Window) })
	for i := range all {
		d := &all[i]
		if d.Index = 0; i > 0 && all[i-1].Window == d.Window {
			d.Index = all[i-1].Index + 1
		}
		d.Active = slices.Contains(chosen, d.tab) || d.shown && d.Window != home && !r.headless
		d.Highlighted = d.Active
	}
	return all, context.Cause(ctx)
}

// Describe is one tab's part of Tabs.
func (t *Tab) Describe(ctx context.Context) (Described, error) {
	all, err := t.in.Tabs(ctx)
	for _, d := range all {
		if d.tab == t {
			return d, nil
		}
	}
	return Described{}, cmp.Or(err, fault.New(fault.StaleTab, "tab %d has closed; GET /tabs lists the others", t.Number))
}

// Window is one in the shape of Chrome's extension API.
type Window struct {
	ID        cdpbrowser.WindowID `json:"id"`
	Focused   bool                `json:"focused"` // it has the selected tab
	Incognito bool                `json:"incognito"`
	Type      string              `json:"type"`
	State     string              `json:"state"`
	Left      int64               `json:"left"`
	Top       int64               `json:"top"`
	Width     int64               `json:"width"`
	Height    int64               `json:"height"`
	Tabs      []Described         `json:"tabs,omitempty"`
}

// Windows describes the windows that have tabs.
func (r *Instance) Windows(ctx context.Context) (windows []Window, err error) {
	all, err := r.Tabs(ctx)
	chosen, _ := r.selected(ctx)
	for _, d := range all {
		if d.Index == 0 {
			found, err := cdp.Do(ctx, r.Conn.Root(), cdpbrowser.GetWindowBounds, cdpbrowser.GetWindowBoundsParams{WindowID: d.Window})
			if err != nil {
				return nil, err
			}
			var b struct {
				Left   int64  `json:"left"`
				Top    int64  `json:"top"`
				Width  int64  `json:"width"`
				Height int64  `json:"height"`
				State  string `json:"windowState"`
			}
			data, _ := cdp.Encode(found.Bounds)
			_ = cdp.Decode(data, &b)
			windows = append(windows, Window{d.Window, false, d.Incognito, "normal", b.State, b.Left, b.Top, b.Width, b.Height, nil})
		}
		w := &windows[len(windows)-1]
		w.Tabs, w.Focused = append(w.Tabs, d), w.Focused || d.tab == chosen
	}
	return windows, err
}
