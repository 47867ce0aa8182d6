package hub

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/chromedp/cdproto/target"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/page"
)

const (
	maxTabs    = 500 // for one session
	strayLimit = 500 * time.Millisecond
	closeLimit = 5 * time.Second
)

// Tab is a page that a session owns.
type Tab struct {
	*page.Tab
	in          *instance
	owner       *Session
	opener      *Tab
	related     bool // it can reach its opener, and so may share its process
	session     target.SessionID
	closed      chan struct{}
	downloading chan struct{} // gets a value when a download begins
	expected    bool          // its end is no news
}

// attached gets every new page, stopped before its first script.
func (r *instance) attached(e *target.EventAttachedToTarget) {
	if e.TargetInfo.Type != "page" {
		return // a browser session that we asked for
	}
	link := r.Conn.Root().Child(e.SessionID)
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	scripted := r.contexts[e.TargetInfo.BrowserContextID]
	if opener := r.raw[e.TargetInfo.OpenerID]; opener != nil {
		scripted = opener.owner
	}
	switch opener := r.tabs[e.TargetInfo.OpenerID]; {
	case opener != nil && e.TargetInfo.Subtype == "":
		t := r.adopt(opener.owner, e.TargetInfo.TargetID, link, opener)
		t.related = e.TargetInfo.CanAccessOpener
		opener.Expect(page.Popup, 2*time.Second)
		r.hub.jobs.Go(func() { t.announce() })
	case scripted != nil:
		r.adoptRaw(scripted, e.TargetInfo.TargetID, link)
	case r.opening > 0:
		r.unclaimed[e.TargetInfo.TargetID] = link
	default:
		r.adoptStray(e.TargetInfo.TargetID, link)
	}
}

// adoptStray gives a page without an opener to the CDP client that has just Ctrl-clicked, or else lets it go. It
// needs hub.mu.
func (r *instance) adoptStray(id target.ID, link *cdp.Session) {
	if time.Since(r.clicked) < strayLimit {
		r.adoptRaw(r.clicker, id, link)
		r.clicked = time.Time{}
	} else {
		link.Release()
	}
}

// adopt needs hub.mu.
func (r *instance) adopt(s *Session, id target.ID, link *cdp.Session, opener *Tab) *Tab {
	h := r.hub
	h.lastTab++
	t := &Tab{in: r, owner: s, opener: opener, session: link.ID(), closed: make(chan struct{}), downloading: make(chan struct{}, 1)}
	t.Tab = page.Attach(link, page.Options{
		ID: "t" + strconv.Itoa(h.lastTab), Target: id, Refs: &s.refs, Headless: r.headless,
		Gate: t.gate, Dialog: t.blockRelatives,
		Open: func(o page.Opening) { h.jobs.Go(func() { t.openBehind(o) }) },
	})
	r.tabs[id] = t
	s.tabs = append(s.tabs, t)
	if opener != nil {
		s.news = append(s.news, t)
	}
	return t
}

// open makes a blank tab in the background.
func (r *instance) open(ctx context.Context, s *Session, opener *Tab) (*Tab, error) {
	// A cancelled call must not leave a tab without an owner, or half set up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
	defer cancel()
	t, err := r.create(ctx, s, opener)
	if err != nil {
		return nil, err
	}
	if err := t.AwaitReady(ctx); err != nil {
		_ = r.close(r.hub.ctx, t)
		return nil, fault.New(fault.BrowserLost, "the new tab's page crashed or did not start; call again")
	}
	return t, nil
}

func (r *instance) create(ctx context.Context, s *Session, opener *Tab) (t *Tab, err error) {
	h := r.hub
	h.mu.Lock()
	err = r.beginOpening(len(s.tabs))
	h.mu.Unlock()
	if err != nil {
		return nil, err
	}
	made, err := cdp.Do(ctx, r.Conn.Root(), target.CreateTarget, target.CreateTargetParams{URL: guard.Blank, Background: new(true)})
	h.mu.Lock()
	defer h.mu.Unlock()
	if link := r.endOpening(made.TargetID); link != nil {
		return r.adopt(s, made.TargetID, link, opener), nil
	}
	return nil, cmp.Or(err, fault.New(fault.StaleTab, "the new tab closed at once; try again"))
}

// beginOpening has new pages held: one is announced before the call that made it is answered. It needs hub.mu.
func (r *instance) beginOpening(have int) error {
	if have >= maxTabs {
		return fault.New(fault.Busy, "this session has %d tabs, which is the limit; close some", maxTabs)
	}
	r.opening++
	return nil
}

// endOpening returns the link to the page that was made, or nil. It needs hub.mu.
func (r *instance) endOpening(id target.ID) *cdp.Session {
	link := r.unclaimed[id]
	delete(r.unclaimed, id)
	if r.opening--; r.opening == 0 {
		for stray, other := range r.unclaimed {
			r.adoptStray(stray, other)
		}
		clear(r.unclaimed)
	}
	return link
}

// openBehind opens what the page would have opened in front.
func (t *Tab) openBehind(o page.Opening) {
	var err error
	o.URL, err = guard.Address(o.URL)
	var popup *Tab
	if err == nil {
		popup, err = t.in.open(t.in.hub.ctx, t.owner, t)
	}
	if err != nil {
		t.owner.notify("a new tab was not opened: " + err.Error())
		t.Done(page.Popup)
		return
	}
	ctx, cancel := context.WithTimeout(t.in.hub.ctx, time.Second)
	defer cancel()
	if popup.Fulfil(ctx, o) {
		// Chrome, too, closes a tab that was only for a download.
		select {
		case <-popup.downloading:
		case <-ctx.Done():
		}
		_ = t.in.close(t.in.hub.ctx, popup)
		t.Done(page.Popup)
		return
	}
	popup.announce()
}

// announce lets the opener's action end once the popup has a page to name.
func (t *Tab) announce() {
	t.AwaitFirstPage(t.in.hub.ctx)
	t.opener.Done(page.Popup)
}

// relatives needs hub.mu.
func (t *Tab) relatives() []*Tab {
	return slices.DeleteFunc(slices.Clone(t.owner.tabs), func(other *Tab) bool {
		linked := other.related && other.opener == t || t.related && t.opener == other
		return !linked || !t.SameSite(other.Tab)
	})
}

func (t *Tab) blockRelatives() {
	t.in.hub.mu.Lock()
	defer t.in.hub.mu.Unlock()
	if d := t.OpenDialog(); d != nil {
		for _, other := range t.relatives() {
			other.Block(d)
		}
	}
}

// gate is the guard's say on a page.
func (t *Tab) gate(url, secret string) error {
	if err := cmp.Or(guard.Readable(url), t.in.hub.Admit(url)); err != nil {
		return err
	}
	reason := guard.Sensitivity(url, secret)
	if reason == "" {
		return nil
	}
	config, err := t.in.hub.Dir.Config()
	if err != nil || guard.Allowed(config.AllowedOrigins, url) {
		return err
	}
	return guard.Closed(t.ID, url, reason)
}

func (r *instance) detached(e *target.EventDetachedFromTarget) {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	maps.DeleteFunc(r.raw, func(_ target.ID, t *rawTab) bool { return t.link.ID() == e.SessionID })
	for _, t := range r.tabs {
		if t.session == e.SessionID {
			t.owner.drop(t)
			t.End()
		}
	}
}

// close closes a tab and waits for that. A tab that the person has typed in becomes theirs instead.
func (r *instance) close(ctx context.Context, t *Tab) error {
	r.hub.mu.Lock()
	t.expected = true
	r.hub.mu.Unlock()
	if t.TypedIn() {
		t.owner.notify(t.ID + " was left open for the person, who has typed in it")
		r.release(t)
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, closeLimit)
	defer cancel()
	if err := r.keepWindow(ctx); err != nil {
		return err
	}
	cdp.Start(r.Conn.Root(), target.CloseTarget, target.CloseTargetParams{TargetID: t.Target})
	select {
	case <-t.closed:
	case <-r.Conn.Done():
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

// release gives a tab to the person.
func (r *instance) release(t *Tab) {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	t.expected = true
	t.owner.drop(t)
	t.Release()
}

// keepWindow makes sure of a tab that no session will close. Chrome deletes session cookies with its last window.
func (r *instance) keepWindow(ctx context.Context) error {
	r.keeping.Lock()
	defer r.keeping.Unlock()
	pages, err := r.pages(ctx)
	if err != nil {
		return err
	}
	r.hub.mu.Lock()
	kept := slices.ContainsFunc(pages, func(p *target.Info) bool { return p.TargetID == r.keeper })
	r.hub.mu.Unlock()
	if kept {
		return nil
	}
	made, err := cdp.Do(ctx, r.Conn.Root(), target.CreateTarget, target.CreateTargetParams{URL: guard.Blank, Background: new(true)})
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	r.keeper = made.TargetID
	return err
}

// AwaitClosed waits until the session has dropped a tab that a call found closed.
func (t *Tab) AwaitClosed(ctx context.Context) {
	select {
	case <-t.closed:
	case <-t.in.Conn.Done():
	case <-ctx.Done():
	case <-time.After(time.Second):
	}
}
