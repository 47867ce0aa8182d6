package hub

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/chromedp/cdproto/target"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/observe"
	"tabmux/internal/page"
)

const (
	maxTabs    = 500 // for one session
	strayLimit = 500 * time.Millisecond
	closeLimit = 5 * time.Second
	restAfter  = 30 * time.Second
)

// Tab is a page of a browser. It is made when the page is opened, listed or first used.
type Tab struct {
	*page.Tab
	Number      int // t1 is 1
	in          *Instance
	owner       *Session // nil for the person
	driver      *Session // who gets its news and downloads: the last to use it, or nil for the person
	opener      *Tab
	related     bool             // it can reach its opener, and so may share its process
	session     target.SessionID // empty while it rests
	closed      chan struct{}
	downloading chan *download // gets one that begins
	expected    bool           // its end is no news
	users       int            // calls that have it, or wait for it
	used        time.Time
	watched     bool  // a script has asked for its logs
	saving      *Save // it is open only for this
}

// attached gets every new page, stopped before its first script.
func (r *Instance) attached(e *target.EventAttachedToTarget) {
	link := r.Conn.Root().Child(e.SessionID)
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	if e.TargetInfo.Type != "page" || r.tabs[e.TargetInfo.TargetID] != nil {
		return // a session that we asked for
	}
	scripted := r.contexts[e.TargetInfo.BrowserContextID]
	if opener := r.raw[e.TargetInfo.OpenerID]; opener != nil {
		scripted = opener.owner
	}
	switch opener := r.tabs[e.TargetInfo.OpenerID]; {
	case scripted != nil:
		r.adoptRaw(scripted, e.TargetInfo.TargetID, link)
	case opener != nil && (opener.owner != nil || opener.session != "") && e.TargetInfo.Subtype == "":
		t := r.adopt(opener.owner, e.TargetInfo.TargetID, link, opener)
		t.related = e.TargetInfo.CanAccessOpener
		opener.Expect(page.Popup, 2*time.Second)
		r.hub.jobs.Go(func() { t.announce() })
	case r.opening > 0:
		r.unclaimed[e.TargetInfo.TargetID] = link
	default:
		r.adoptStray(e.TargetInfo.TargetID, link)
	}
}

// adoptStray gives a page without an opener to the CDP client that has just Ctrl-clicked, or else lets it go. It
// needs hub.mu.
func (r *Instance) adoptStray(id target.ID, link *cdp.Session) {
	if time.Since(r.clicked) < strayLimit {
		r.adoptRaw(r.clicker, id, link)
		r.clicked = time.Time{}
	} else {
		link.Release()
	}
}

// register makes the tab of a page, which rests. It needs hub.mu.
func (r *Instance) register(id target.ID, borrowed bool) *Tab {
	h := r.hub
	h.lastTab++
	t := &Tab{Number: h.lastTab, in: r, closed: make(chan struct{}), downloading: make(chan *download, 1), used: time.Now()}
	t.Tab = page.New(page.Options{
		ID: "t" + strconv.Itoa(t.Number), Target: id, Headless: r.headless, Borrowed: borrowed, Dialog: t.blockRelatives,
		Open:   func(o page.Opening) { h.jobs.Go(func() { t.openBehind(o) }) },
		NewLog: func() *observe.Log { return r.browser.feed.NewLog(t.Number) },
	})
	r.tabs[id] = t
	return t
}

// adopt gives a new page to a session, or for nil to the person. It needs hub.mu.
func (r *Instance) adopt(s *Session, id target.ID, link *cdp.Session, opener *Tab) *Tab {
	t := r.register(id, false)
	t.owner, t.driver, t.opener, t.session = s, s, opener, link.ID()
	if s != nil {
		s.tabs = append(s.tabs, t)
	}
	if opener != nil && opener.driver != nil {
		t.driver = opener.driver
		t.driver.news = append(t.driver.news, t)
	}
	t.Attach(link, s == nil || s.rights.Record)
	return t
}

// enter waits for the tab's turn, and attaches to the page if it rests.
func (t *Tab) enter(ctx context.Context, v *page.Viewer, driver *Session, record bool) error {
	h := t.in.hub
	h.mu.Lock()
	t.users++
	h.mu.Unlock()
	if err := t.Enter(ctx, v); err != nil {
		t.done()
		return err
	}
	h.mu.Lock()
	t.driver = cmp.Or(driver, t.owner)
	h.mu.Unlock()
	if err := t.wake(ctx, record); err != nil {
		t.Leave()
		return err
	}
	if record {
		t.Record()
	}
	return nil
}

// Leave ends a call's use of the tab.
func (t *Tab) Leave() {
	t.Tab.Leave()
	t.done()
}

func (t *Tab) done() {
	t.in.hub.mu.Lock()
	defer t.in.hub.mu.Unlock()
	t.users--
	t.used, t.in.lastUsed = time.Now(), time.Now()
}

func (t *Tab) wake(ctx context.Context, record bool) error {
	if t.Awake() {
		return nil
	}
	root := t.in.Conn.Root()
	limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeLimit)
	defer cancel()
	made, err := cdp.Do(limited, root, target.AttachToTarget, target.AttachToTargetParams{TargetID: t.Target, Flatten: new(true)})
	if refused, ok := errors.AsType[*cdp.Error](err); ok {
		return fault.New(fault.StaleTab, "%s cannot be used: %s", t.ID, refused.Message)
	} else if err != nil {
		return err
	}
	t.in.hub.mu.Lock()
	t.session = made.SessionID
	t.in.hub.mu.Unlock()
	t.Attach(root.Child(made.SessionID), record)
	// A page that hangs or waits for a server must still be left.
	ctx, cancel = context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = t.AwaitReady(ctx)
	return nil
}

// restIdle detaches from the person's tabs that nobody has used for a while, so that they are as they were.
func (r *Instance) restIdle() {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	for _, t := range r.tabs {
		limit := min(restAfter, r.hub.Idle)
		if t.watched || !t.Borrowed && t.Log() != nil {
			limit = r.hub.Idle
		}
		if t.owner == nil && (!r.headless || t.Borrowed) && time.Since(t.used) > limit {
			t.rest()
		}
	}
}

// rest needs hub.mu, which keeps users out.
func (t *Tab) rest() {
	if t.users == 0 && t.session != "" && t.Rest() {
		t.session = ""
	}
}

// open makes a blank tab in the background.
func (r *Instance) open(ctx context.Context, s *Session, opener *Tab) (*Tab, error) {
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

func (r *Instance) create(ctx context.Context, s *Session, opener *Tab) (t *Tab, err error) {
	h := r.hub
	h.mu.Lock()
	err = r.beginOpening(len(r.ownedBy(s)))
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

// ownedBy needs hub.mu.
func (r *Instance) ownedBy(s *Session) []*Tab {
	if s != nil {
		return slices.Clone(s.tabs)
	}
	return slices.DeleteFunc(slices.Collect(maps.Values(r.tabs)), func(t *Tab) bool { return t.owner != nil || t.Borrowed })
}

// beginOpening has new pages held: one is announced before the call that made it is answered. It needs hub.mu.
func (r *Instance) beginOpening(have int) error {
	if have >= maxTabs {
		return fault.New(fault.Busy, "this caller has opened %d tabs, which is the limit; close some", maxTabs)
	}
	r.opening++
	return nil
}

// endOpening returns the link to the page that was made, or nil. It needs hub.mu.
func (r *Instance) endOpening(id target.ID) *cdp.Session {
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
	t.in.hub.mu.Lock()
	owner, driver := t.owner, t.driver
	t.in.hub.mu.Unlock()
	if err == nil {
		popup, err = t.in.open(t.in.hub.ctx, owner, t)
	}
	if err != nil {
		driver.notify("a new tab was not opened: " + err.Error())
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
	return slices.DeleteFunc(slices.Collect(maps.Values(t.in.tabs)), func(other *Tab) bool {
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

func (r *Instance) detached(e *target.EventDetachedFromTarget) {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	maps.DeleteFunc(r.raw, func(_ target.ID, t *rawTab) bool { return t.link.ID() == e.SessionID })
	for _, t := range r.tabs {
		if t.session == e.SessionID {
			r.drop(t)
		}
	}
}

func (r *Instance) destroyed(e *target.EventTargetDestroyed) {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	if t := r.tabs[e.TargetID]; t != nil {
		r.drop(t)
	}
}

// drop forgets a tab that has closed. It needs hub.mu.
func (r *Instance) drop(t *Tab) {
	delete(r.tabs, t.Target)
	close(t.closed)
	r.lastUsed = time.Now()
	for _, s := range r.hub.sessions {
		s.lose(t, "has closed")
	}
	t.End()
}

// close closes a tab and waits for that. A tab that the person has typed in becomes theirs instead.
func (r *Instance) close(ctx context.Context, t *Tab) error {
	r.hub.mu.Lock()
	t.expected = true
	owner := t.owner
	r.hub.mu.Unlock()
	if t.TypedIn() {
		owner.notify(t.ID + " was left open for the person, who has typed in it")
		r.release(t)
		return nil
	}
	return t.Close(ctx)
}

// Close closes the tab, whoever has it, and waits for that.
func (t *Tab) Close(ctx context.Context) error {
	r := t.in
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
func (r *Instance) release(t *Tab) {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	t.expected = true
	if t.owner != nil {
		t.owner.lose(t, "is the person's now")
	}
	t.owner, t.driver, t.expected, t.used = nil, nil, false, time.Time{}
	t.rest()
}

// keepWindow makes sure of a tab that no session will close. Chrome deletes session cookies with its last window.
func (r *Instance) keepWindow(ctx context.Context) error {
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
