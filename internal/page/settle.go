package page

import (
	"context"
	"errors"
	"time"

	"tabmux/internal/fault"
)

const (
	settleLimit = 2 * time.Second
	// The page script knows that an input set a timer, but not for how long. These cover the usual debounces.
	timerLimitUnchanged = 550
	timerLimitChanged   = 330
)

type quiet struct {
	Timers  bool `json:"timers"`
	Changed bool `json:"changed"`
	Blank   bool `json:"blank"`
	doc     *document
}

// settle waits for what the action has set off: a navigation, requests, renders and, with timers, one timer.
func (a *action) settle(ctx context.Context, timers bool) error {
	deadline := time.Now().Add(settleLimit)
	giveUp := time.Now().Add(commitLimit)
	loaded := false
	for {
		if err := a.awaitCommit(ctx, time.Until(giveUp)); fault.Is(err, fault.Timeout) {
			return nil // the report says so
		} else if err != nil {
			return err
		}
		if now := locked(a.Tab, func() load { return a.load }); now.commits != a.commits && time.Now().Before(giveUp) {
			a.commits, deadline, timers, loaded = now.commits, now.committed.Add(loadLimit), false, true
			if err := a.enter(ctx, deadline); err != nil {
				return err
			}
			continue
		}
		if time.Now().After(deadline) {
			return nil
		}
		events := locked(a.Tab, func() int { return a.activity.events })
		stirred := func() bool { return a.activity.events != events || a.leaving() }
		q, err := a.quiet(ctx, deadline)
		if err != nil {
			return err
		}
		a.update(func() { a.activity.direct = false })
		if locked(a.Tab, func() bool { return stirred() || len(a.activity.awaited) > 0 }) {
			ok, err := a.await(ctx, deadline, func() bool { return len(a.activity.awaited) == 0 || a.leaving() })
			if !ok {
				a.noteUnanswered()
				return err
			}
			a.answered = true
			continue
		}
		wait := timerLimitUnchanged
		switch {
		case loaded && q.Blank:
			wait = int(time.Until(deadline).Milliseconds())
		case !timers || !q.Timers:
			return nil
		case q.Changed:
			wait = timerLimitChanged
		}
		timers = false
		if woke, err := a.change(ctx, q.doc, wait, stirred); !woke {
			return err
		}
	}
}

// leaving needs a.mu.
func (a *action) leaving() bool { return a.navigating() || a.load.commits != a.commits }

// enter goes on in the document that a navigation has brought.
func (a *action) enter(ctx context.Context, deadline time.Time) error {
	a.documents = nil
	step, stop := a.until(ctx, a.leaving)
	defer stop()
	// These round trips cost nothing while the page loads.
	main, err := a.document(step, a.mainFrame(), nil)
	if err == nil {
		a.documents = []*document{main}
		main.start("begin", args{"loaded": true})
	}
	if err = unlessLeft(err); err != nil {
		return err
	}
	return a.awaitContent(ctx, deadline)
}

// unlessLeft drops the errors that only say that the document was left.
func unlessLeft(err error) error {
	if errors.Is(err, errGone) || errors.Is(err, errOvertaken) {
		return nil
	}
	return err
}

// quiet waits until the action's documents have nothing more to do at once.
func (a *action) quiet(ctx context.Context, deadline time.Time) (sum quiet, err error) {
	step, stop := a.until(ctx, a.leaving)
	defer stop()
	step, cancel := context.WithDeadlineCause(step, deadline, errOvertaken)
	defer cancel()
	calls := make([]pendingCall, len(a.documents))
	for i, d := range a.documents {
		calls[i] = d.start("quiet", args{"answered": a.answered})
	}
	for _, call := range calls {
		q := quiet{doc: call.doc}
		if err := unlessLeft(call.into(step, &q)); err != nil {
			return sum, err
		}
		if q.Changed = q.Changed || sum.Changed; sum.doc == nil || q.Timers {
			sum = q
		}
		sum.Changed = q.Changed
	}
	return sum, nil
}

// change reports whether the document changed, or cond came to hold, within ms.
func (t *Tab) change(ctx context.Context, d *document, ms int, cond func() bool) (changed bool, err error) {
	ctx, stop := t.until(ctx, cond)
	defer stop()
	if err = d.call(ctx, "nextChange", args{"ms": ms, "news": true}, &changed); err != nil && unlessLeft(err) == nil {
		return true, nil
	}
	return changed, err
}

func (a *action) noteUnanswered() {
	a.update(func() {
		for _, w := range a.activity.awaited {
			if w.url != "" {
				a.addNote("the page is still waiting for " + Plain(w.url, 100))
				return
			}
		}
	})
}
