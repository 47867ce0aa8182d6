package hub

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
	"tabmux/internal/guard"
)

// detachedEvent has a reason if the extension has lost a page that is still there.
type detachedEvent struct {
	SessionID target.SessionID `json:"sessionId"`
	Reason    string           `json:"reason"`
}

var detachment = proto.Event[detachedEvent]{Method: target.DetachedFromTarget.Method}

func (r *Instance) detached(e *detachedEvent) {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	maps.DeleteFunc(r.raw, func(_ target.ID, t *rawTab) bool { return t.link.ID() == e.SessionID })
	for _, t := range r.tabs {
		switch {
		case t.session != e.SessionID:
		case e.Reason == "":
			r.drop(t)
		default:
			t.session = ""
			code := map[bool]fault.Code{true: fault.PersonActive, false: fault.BrowserLost}[r.browser.paused.Load()]
			t.CutOff(fault.New(code, "%s was cut off in the middle of the call, so its outcome is unknown: %s. Take a snapshot", t.ID, e.Reason))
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

const hasClosed = "has closed"

var closingNotice = regexp.MustCompile(`^t\d+ ` + hasClosed)

// drop forgets a tab that has closed. It needs hub.mu.
func (r *Instance) drop(t *Tab) {
	delete(r.tabs, t.Target)
	close(t.closed)
	r.lastUsed = time.Now()
	for _, s := range r.hub.sessions {
		s.lose(t, hasClosed)
	}
	t.End()
	r.hub.touch()
}

// kept says why a tab is not for its session to close, or returns "".
func (t *Tab) kept() string {
	t.in.hub.mu.Lock()
	defer t.in.hub.mu.Unlock()
	switch {
	case t.shared:
		return "had shared it"
	case t.TypedIn():
		return "has typed in it"
	}
	return ""
}

// close closes a tab and waits for that. A tab that the person has shared or typed in becomes theirs instead.
func (r *Instance) close(ctx context.Context, t *Tab) error {
	r.hub.mu.Lock()
	t.expected = true
	owner := t.owner
	r.hub.mu.Unlock()
	if why := t.kept(); why != "" {
		owner.notify(t.ID + " was left open for the person, who " + why)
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
	if err := r.keepWindow(ctx, t.Target); err != nil {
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
	t.disown("is the person's now")
}

// disown needs hub.mu.
func (t *Tab) disown(how string) {
	if t.owner != nil {
		t.owner.lose(t, how)
	}
	t.owner, t.driver, t.expected, t.shared, t.watched, t.used = nil, nil, false, false, false, time.Time{}
	t.rest()
	t.in.hub.touch()
}

// keepWindow makes sure of a tab that no session will close. Chrome deletes session cookies with its last window,
// and one that tabmux has not launched would end. closing is a tab that is about to go.
func (r *Instance) keepWindow(ctx context.Context, closing target.ID) error {
	r.keeping.Lock()
	defer r.keeping.Unlock()
	pages, err := r.pages(ctx)
	if err != nil {
		return err
	}
	r.hub.mu.Lock()
	kept := slices.ContainsFunc(pages, func(p *target.Info) bool {
		t := r.tabs[p.TargetID]
		persons := r.process == nil && p.TargetID != closing && r.raw[p.TargetID] == nil && (t == nil || t.owner == nil)
		return persons || p.TargetID == r.keeper
	})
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
