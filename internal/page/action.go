package page

import (
	"context"
	"errors"
	"slices"
	"time"

	proto "github.com/chromedp/cdproto/cdp"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
)

// action is one input to a tab, from aiming to settling.
type action struct {
	*Tab
	commits   int         // the main frame's, when it began
	documents []*document // those that it is settled in
	answered  bool        // a request that it set off has ended
	delivered bool        // the page has the input, so what follows cannot make the action a failure
}

func (t *Tab) newAction() *action {
	return &action{Tab: t, commits: locked(t, func() int { return t.load.commits })}
}

// act runs an input and waits for what it sets off.
func (t *Tab) act(ctx context.Context, target Target, run func(context.Context, *action) error) error {
	defer t.track()()
	a := t.newAction()
	err := t.work(ctx, func(ctx context.Context) error { return run(ctx, a) })
	for _, d := range a.documents {
		d.start("endAction", nil)
	}
	if a.delivered {
		err = afterDelivery(err)
	}
	return t.explain(target, err)
}

// afterDelivery drops the errors that are the input's effects: the report names them.
func afterDelivery(err error) error {
	if fault.Is(err, fault.DialogOpen) || fault.Is(err, fault.StaleTab) {
		return nil
	}
	return unlessLeft(err)
}

// explain words an error for the session.
func (t *Tab) explain(target Target, err error) error {
	if r, ok := errors.AsType[*refusal](err); ok {
		subject := "the input"
		if !target.IsZero() {
			subject = target.String()
		}
		return fault.New(r.Code, "%s %s", subject, t.Refs.render(r.doc, r.Why))
	}
	if err == nil || unlessLeft(err) != nil {
		return err
	}
	if target.ref != 0 {
		return leftPage(target)
	}
	return fault.New(fault.StaleRef, "the page navigated in the middle of the call; take a new snapshot")
}

// patiently surveys the page and tries, again at each frame for as long as the page script asks for patience.
// try must not have got an input through when it is refused.
func (t *Tab) patiently(ctx context.Context, try func(main *document) error) error {
	for start := time.Now(); ; {
		main, err := t.survey(ctx)
		if err == nil {
			err = try(main)
		}
		r, ok := errors.AsType[*refusal](err)
		if !ok || time.Since(start) >= time.Duration(r.Patience)*time.Millisecond {
			return err
		}
		if err := r.doc.call(ctx, "frame", nil, nil); err != nil {
			return err
		}
	}
}

// begin starts the action in the documents that it will be settled in.
func (a *action) begin(docs []*document) {
	a.commits = locked(a.Tab, func() int { return a.load.commits })
	for _, d := range docs {
		if !slices.Contains(a.documents, d) {
			d.start("begin", nil)
			a.documents = append(a.documents, d)
		}
	}
}

// verdict is what the page script saw of an input.
type verdict struct {
	Landed  bool     `json:"landed"`
	Clicked bool     `json:"clicked"`
	Dropped bool     `json:"dropped"`
	Refusal *refusal `json:"refusal"`
	unseen  bool     // the page stopped or left before it could say more than that the input landed
}

// watch says what each document is to let through.
type watch map[*document]args

// watchFor lets input reach only d, in the way that arm says.
func watchFor(d *document, arm args) watch {
	w := watch{d: arm}
	for _, outer := range d.chain()[1:] {
		w[outer] = args{"kind": "through"}
	}
	return w
}

func watchAll(main *document) watch {
	w := watch{}
	for _, d := range main.tree() {
		w[d] = args{"kind": "any"}
	}
	return w
}

func (w watch) start(name string, withArgs bool) (calls []pendingCall) {
	for d, arm := range w {
		if !withArgs {
			arm = nil
		}
		calls = append(calls, d.start(name, arm))
	}
	return calls
}

// deliver sends input while the page script checks where it lands.
func (a *action) deliver(ctx context.Context, w watch, send func(context.Context) error) (sum verdict, err error) {
	a.update(func() { a.activity.landed = false })
	for _, call := range w.start("arm", true) {
		if err := call.into(ctx, nil); err != nil {
			w.start("disarm", false)
			return sum, err
		}
	}
	err = send(ctx)
	verdicts := w.start("disarm", false)
	step, stop := a.until(ctx, a.leaving)
	defer stop()
	for _, call := range verdicts {
		var v verdict
		if err == nil {
			err = call.into(step, &v)
		}
		sum.Landed, sum.Clicked, sum.Dropped = sum.Landed || v.Landed, sum.Clicked || v.Clicked, sum.Dropped || v.Dropped
		if v.Refusal != nil {
			v.Refusal.doc, sum.Refusal = call.doc, v.Refusal
		}
	}
	switch {
	case sum.Refusal != nil:
		if sum.Landed {
			sum.Refusal.Patience = 0
		}
		return sum, sum.Refusal
	case err == nil && !sum.Landed:
		return sum, fault.New(fault.NotAccepted, "the page did not get the input; take a snapshot to see where things stand")
	case err == nil:
		return sum, nil
	case afterDelivery(err) != nil && !errors.Is(err, cdp.ErrDetached):
		return sum, err
	}
	// A dialog, a navigation or the tab's end has come between. The script said at once if the input landed,
	// though that may arrive just after the news of the rest.
	sum.unseen = true
	sum.Landed, _ = a.await(context.WithoutCancel(ctx), time.Now().Add(250*time.Millisecond), func() bool { return a.activity.landed })
	if sum.Landed {
		return sum, nil
	}
	if unlessLeft(err) == nil {
		err = fault.New(fault.NotAccepted, "the page navigated as the input was sent, and may not have got it; take a snapshot")
	}
	return sum, err
}

// sent is input on its way to the page.
type sent []cdp.Pending[proto.Empty]

func (a *action) wait(ctx context.Context, events sent) error {
	for _, event := range events {
		limited, cancel := a.patience(ctx)
		_, err := event.Wait(limited)
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}

func isRefusal(err error, code fault.Code) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.Code == code
}

func timeIn(d time.Duration) time.Time { return time.Now().Add(d) }
