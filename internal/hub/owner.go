package hub

import (
	"context"
	"maps"
	"slices"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/target"

	"tabmux/internal/cdp"
	"tabmux/internal/extension"
	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/observe"
	"tabmux/internal/page"
)

// What the owner, who is not guarded, does with all of a browser's tabs. Any goroutine may call these.

// Wake returns a browser, which it launches if need be. It is not put to sleep while that is recent.
func (h *Hub) Wake(ctx context.Context, name string) (*Instance, error) {
	h.mu.Lock()
	b, err := h.shared(name)
	h.lastUsed = time.Now()
	h.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return b.start(ctx, nil)
}

// shared refuses a private browser. It needs h.mu.
func (h *Hub) shared(name string) (*browser, error) {
	b, err := h.browser(name)
	if err == nil && b.config.PrivateTo != "" {
		return nil, fault.New(fault.Forbidden, "%s is a private browser; use --private in %s", b.name, b.config.PrivateTo)
	}
	return b, err
}

// Kind says how a browser is reached, and whether it is running.
func (h *Hub) Kind(name string) (kind string, running bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	b, err := h.browser(name)
	if err != nil {
		return "", false
	}
	return b.config.Kind(), b.connected()
}

// Feed returns a browser's merged log. It wakes nothing.
func (h *Hub) Feed(name string) (*observe.Feed, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	b, err := h.shared(name)
	if err != nil {
		return nil, err
	}
	return b.feed, nil
}

// numbered needs hub.mu.
func (r *Instance) numbered(number int) *Tab {
	for _, t := range r.tabs {
		if t.Number == number && t.saving == nil {
			return t
		}
	}
	return nil
}

// Find returns the tab with the number, or for 0 the selected one. If there is none, it opens that or refuses.
func (r *Instance) Find(ctx context.Context, number int, open bool) (t *Tab, err error) {
	if number != 0 {
		r.hub.mu.Lock()
		defer r.hub.mu.Unlock()
		if t = r.numbered(number); t == nil {
			err = fault.New(fault.StaleTab, "there is no tab %d; GET /tabs lists them", number)
		}
		return t, err
	}
	if t, err = r.selected(ctx); t != nil || err != nil {
		return t, err
	}
	if !open {
		return nil, fault.New(fault.StaleTab, "no tab is selected; give tabId, or POST /open first")
	}
	return r.Open(ctx, true, 0)
}

// Open makes a blank tab for the person, in the background.
func (r *Instance) Open(ctx context.Context, selected bool, window cdpbrowser.WindowID) (*Tab, error) {
	if window != 0 {
		windows, err := r.Windows(ctx)
		switch {
		case err != nil:
			return nil, err
		case !slices.ContainsFunc(windows, func(w Window) bool { return w.ID == window }):
			return nil, fault.New(fault.NotFound, "windowId %d is no window; GET /windows lists them", window)
		case len(windows) > 1 && r.relay == nil:
			return nil, fault.New(fault.Unsupported, "this browser opens a tab in the window that was last used; leave windowId out")
		}
	}
	if err := r.Await(ctx, nil); err != nil {
		return nil, err
	}
	t, err := r.open(ctx, nil, nil)
	if err == nil && window != 0 && r.relay != nil {
		_, err = r.call(ctx, extension.CallParams{API: "tabs.move", Target: t.Target, Args: []any{map[string]any{"windowId": window, "index": -1}}})
	}
	if err == nil && selected {
		err = t.choose(ctx)
	}
	return t, err
}

func (t *Tab) choose(ctx context.Context) (err error) {
	r := t.in
	if !r.headless {
		_, err = r.list(ctx) // so that what is in front now does not count as turned to
	}
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	r.choose(t)
	return err
}

// Activate selects the tab, and raises it with its window.
func (t *Tab) Activate(ctx context.Context) error {
	if _, err := cdp.Do(ctx, t.in.Conn.Root(), target.ActivateTarget, target.ActivateTargetParams{TargetID: t.Target}); err != nil {
		return err
	}
	return t.choose(ctx)
}

// Visit takes the tab's turn for the owner, until Leave. The tab is recorded from then on.
func (t *Tab) Visit(ctx context.Context) error {
	return t.enter(ctx, &page.Viewer{Refs: new(page.Refs)}, nil, true)
}

// Address is where the tab is.
func (t *Tab) Address(ctx context.Context) (string, error) {
	found, err := cdp.Do(ctx, t.in.Conn.Root(), target.GetTargetInfo, target.GetTargetInfoParams{TargetID: t.Target})
	if err != nil {
		return guard.Blank, err
	}
	return found.TargetInfo.URL, nil
}

// News returns what has happened in a tab that no session is to be told of, and its dialog.
func (t *Tab) News() (news []string) {
	t.in.hub.mu.Lock()
	owned := t.owner != nil
	t.in.hub.mu.Unlock()
	if !owned {
		news = t.Notes()
	}
	if d := t.OpenDialog(); d != nil {
		news = append(news, d.String())
	}
	return news
}

// Watch keeps the tab recorded, and among those whose logs are meant when no tab is named.
func (t *Tab) Watch() {
	t.in.hub.mu.Lock()
	defer t.in.hub.mu.Unlock()
	t.watched, t.named = true, true
}

// KeepRecording keeps the tab attached for its log, for as long as an idle session lasts.
func (t *Tab) KeepRecording() {
	t.in.hub.mu.Lock()
	defer t.in.hub.mu.Unlock()
	t.watched = true
}

// Recorded returns the tabs that have a log, or only the watched ones. Reading those counts as using them.
func (r *Instance) Recorded(onlyWatched bool) []*Tab {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(r.tabs)), func(t *Tab) bool {
		if t.named {
			t.used = time.Now()
		}
		return t.Log() == nil || t.saving != nil || onlyWatched && !t.named
	})
}
