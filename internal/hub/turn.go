package hub

import (
	"cmp"
	"context"
	"errors"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"tabmux/internal/cdp"
	"tabmux/internal/extension"
	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/page"
)

// enter waits for the tab's turn, and attaches to the page if it rests.
func (t *Tab) enter(ctx context.Context, v *page.Viewer, driver *Session, record bool) error {
	h := t.in.hub
	if err := t.in.Await(ctx, driver); err != nil {
		return err
	}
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

// hold keeps the tab attached for the person, without its turn, until release is called. A pause does not concern them.
func (t *Tab) hold(ctx context.Context) (release func(), err error) {
	t.in.hub.mu.Lock()
	t.users++
	t.in.hub.mu.Unlock()
	if !t.Awake() {
		if err = t.Enter(ctx, &page.Viewer{Refs: new(page.Refs)}); err == nil {
			err = t.wake(ctx, false)
			t.Tab.Leave()
		}
	}
	if err != nil {
		t.done()
		return nil, err
	}
	return t.done, nil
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
	limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*closeLimit)
	defer cancel()
	attach := proto.Command[target.AttachToTargetParams, struct {
		SessionID target.SessionID `json:"sessionId"`
		Frame     proto.FrameID    `json:"frameId"` // from the extension
	}]{Method: target.AttachToTarget.Method}
	made, err := cdp.Do(limited, root, attach, target.AttachToTargetParams{TargetID: t.Target, Flatten: new(true)})
	if refused, ok := errors.AsType[*cdp.Error](err); ok && refused.Code == -32602 {
		return fault.New(fault.StaleTab, "%s has closed", t.ID)
	} else if ok {
		return fault.New(fault.Unsupported, "%s cannot be used: %s", t.ID, refused.Message)
	} else if err != nil {
		return err
	}
	if made.Frame != "" {
		t.SetMainFrame(made.Frame)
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

// restIdle detaches from the tabs that nobody has used for a while, so that the person's are as they were, and
// Chrome's debugging bar goes.
func (r *Instance) restIdle() {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	for _, t := range r.tabs {
		limit := r.hub.Idle / 60
		if t.watched || !t.Borrowed && t.Log() != nil && r.relay == nil {
			limit = r.hub.Idle
		}
		if (t.owner == nil && (!r.headless || t.Borrowed) || r.relay != nil) && time.Since(t.used) > limit {
			t.rest()
		}
	}
}

// rest needs hub.mu, which keeps users out.
func (t *Tab) rest() {
	if t.users == 0 && t.session != "" && !t.Standing() && t.Rest() {
		t.session = ""
	}
}

// Escape takes a tab off a page that Chrome closes to extensions, given the error of entering it. It reports
// whether the tab is worth entering again.
func (t *Tab) Escape(ctx context.Context, refusal error) bool {
	if t == nil || t.in.relay == nil || !fault.Is(refusal, fault.Unsupported) {
		return false
	}
	_, err := t.in.call(ctx, extension.CallParams{API: "leave", Target: t.Target, Args: []any{guard.Blank}})
	return err == nil
}

// Revive reloads a page that has crashed, and reports whether it had.
func (t *Tab) Revive(ctx context.Context) bool {
	if !t.Tab.Revive(ctx) {
		return false
	}
	t.in.hub.mu.Lock()
	defer t.in.hub.mu.Unlock()
	t.rest()
	return true
}
