package hub

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"tabmux/internal/chrome"
	"tabmux/internal/fault"
)

const (
	// queueWait is how long one call waits for the Grid: less than MCP clients do.
	queueWait = 45 * time.Second
	// keepEvery is well under any Grid's session time-out. CDP traffic does not count against that.
	keepEvery = 3 * time.Second
	// silentKeeps is after how many of those a browser that has said nothing counts as lost.
	silentKeeps = 10
)

// Grid says that a lease is a WebDriver session.
type Grid struct {
	URL         string   `json:"url"`
	Headed      bool     `json:"headed,omitzero"`
	CookiesFrom string   `json:"cookiesFrom,omitempty"` // a browser's name
	Sites       []string `json:"sites,omitempty"`
}

// order is a request for a slot. It outlives the calls that wait for it, and so keeps its place in the queue.
type order struct {
	done chan struct{}
	got  *Instance
	err  error
}

// awaitSlot returns the leased browser, which it orders if need be.
func (b *browser) awaitSlot(ctx context.Context, g Grid, settings chrome.Settings) (*Instance, error) {
	h := b.hub
	h.mu.Lock()
	r, o := b.running, b.order
	if r != nil && o == nil {
		select {
		case <-r.Conn.Done():
		default:
			h.mu.Unlock()
			return r, nil
		}
	}
	if o == nil {
		o = &order{done: make(chan struct{})}
		b.order = o
		h.jobs.Go(func() {
			defer close(o.done)
			o.got, o.err = b.takeSlot(g, settings)
		})
	}
	h.mu.Unlock()
	select {
	case <-o.done:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-time.After(queueWait):
		return nil, fault.New(fault.Busy, "the Grid has had no free browser for %s, and this call did nothing; call again: the place in its queue is kept", queueWait)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if b.order == o {
		b.order = nil
	}
	return o.got, o.err
}

func (b *browser) takeSlot(g Grid, settings chrome.Settings) (*Instance, error) {
	h := b.hub
	cookies, err := h.cookiesOf(g, settings)
	if err != nil {
		return nil, err
	}
	settings.Headless = !g.Headed
	slot, err := h.ledger.Create(h.ctx, g.URL, settings.GridFlags(g.URL))
	if err != nil {
		return nil, err
	}
	r, err := b.attach(slot.CDP, "")
	if err != nil {
		slot.Delete()
		return nil, err
	}
	if r.slot, r.proxy = slot, settings.Proxy; len(cookies) > 0 {
		ctx, cancel := context.WithTimeout(h.ctx, 30*time.Second)
		defer cancel()
		err = r.setCookies(ctx, cookies...)
	}
	h.mu.Lock()
	if err == nil && (b.lessee == nil || h.ctx.Err() != nil) {
		err = fault.New(fault.BrowserLost, "the lease ended before the Grid had a browser; call again")
	}
	if err == nil {
		if g.CookiesFrom != "" && len(cookies) == 0 {
			b.lessee.addNotice(fmt.Sprintf("the browser %s has no cookies of %s, so no login was carried over", g.CookiesFrom, strings.Join(g.Sites, " or ")))
		}
		b.run(r)
		h.jobs.Go(r.keepSlot)
	}
	h.mu.Unlock()
	if err != nil {
		r.stop()
		return nil, err
	}
	return r, nil
}

// cookiesOf returns the cookies that the named sites are sent. One of a parent domain is narrowed to the site, so
// that it is no login to its siblings.
func (h *Hub) cookiesOf(g Grid, settings chrome.Settings) (carried []wireCookie, err error) {
	if g.CookiesFrom == "" {
		return nil, nil
	}
	h.mu.Lock()
	b, err := h.shared(g.CookiesFrom)
	h.mu.Unlock()
	if err != nil {
		return nil, err
	}
	settings.Proxy = ""
	source, err := b.start(h.ctx, &settings)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(h.ctx, 30*time.Second)
	defer cancel()
	all, err := source.allCookies(ctx)
	for _, k := range all {
		for _, site := range g.Sites {
			k := k
			if k.Expires = max(k.Expires, 0); within(k.Domain, site) {
				carried = append(carried, k)
			} else if strings.HasPrefix(k.Domain, ".") && within(site, k.Domain) {
				k.Domain = "." + site
				carried = append(carried, k)
			}
		}
	}
	return carried, err
}

// keepSlot keeps the WebDriver session alive, and ends the instance when that or its node is gone.
func (r *Instance) keepSlot() {
	ticks := time.NewTicker(keepEvery)
	defer ticks.Stop()
	for heard, silent := r.Conn.Heard(), 0; ; silent++ {
		select {
		case <-r.Conn.Done():
			return
		case <-ticks.C:
		}
		if now := r.Conn.Heard(); now != heard {
			heard, silent = now, 0
		}
		if r.slot.Gone(r.hub.ctx, keepEvery) || silent >= silentKeeps {
			slog.Warn("the Grid has lost a browser", "name", r.browser.name)
			r.stop()
		}
	}
}

// Tidy removes what an earlier daemon left behind: its sessions on Grids, and files that it was sent.
func (h *Hub) Tidy() {
	_ = os.RemoveAll(h.Dir.Uploads())
	for _, slot := range h.ledger.Leftovers() {
		h.jobs.Go(slot.Delete)
	}
}
