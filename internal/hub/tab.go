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
	"tabmux/internal/observe"
	"tabmux/internal/page"
)

const (
	maxTabs    = 500 // for one session
	strayLimit = 500 * time.Millisecond
	closeLimit = 5 * time.Second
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
	shared      bool  // by the person, who gets it back
	watched     bool  // it stays attached for its log
	named       bool  // a script has asked for its log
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
		owner := opener.owner
		if opener.InUse() || opener.users == 0 && (opener.shared || opener.session == "") {
			owner = nil // the person has opened it
		}
		t := r.adopt(owner, e.TargetInfo.TargetID, link, opener)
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
		ID: "t" + strconv.Itoa(t.Number), Target: id, Headless: r.headless, Borrowed: borrowed, NoPaths: r.noPaths, Dialog: t.blockRelatives,
		Open:   func(o page.Opening) { h.jobs.Go(func() { t.openBehind(o) }) },
		Told:   t.told,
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
		s.tabs, t.watched = append(s.tabs, t), s.rights.KeepRecording
	}
	r.hub.touch()
	if opener != nil && opener.driver != nil && opener.owner == s {
		t.driver = opener.driver
		t.driver.news = append(t.driver.news, t)
	}
	t.Attach(link, s == nil || s.rights.Record)
	return t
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
