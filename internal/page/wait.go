package page

import (
	"context"
	"time"

	"tabmux/internal/fault"
)

// Condition is what to wait for. All of its parts must hold at once.
type Condition struct {
	Text, TextGone string
	Target         Target
	OrHidden       bool // the target need only be in the page
}

// Wait returns once the condition holds, or fails after limit with the part that does not.
func (t *Tab) Wait(ctx context.Context, c Condition, limit time.Duration) error {
	deadline := timeIn(limit)
	for {
		var unmet string
		err := t.reading(ctx, c.Target, func(ctx context.Context, main *document) (err error) {
			started := time.Now()
			if unmet, err = t.unmet(ctx, main, c); err != nil || unmet == "" {
				return err
			}
			// A page that never rests must keep most of its time for itself. Styles and other frames show things
			// without a mutation here.
			change := main.start("nextChange", args{"ms": min(time.Until(deadline), 200*time.Millisecond).Milliseconds()})
			t.Aside(func() {
				ctx, stop := t.until(ctx, t.navigating)
				defer stop()
				if _, err = t.await(ctx, timeIn(time.Since(started)), t.navigating); err == nil {
					err = change.into(ctx, nil)
				}
			})
			return unlessLeft(err)
		})
		if err != nil || unmet == "" {
			return err
		}
		if time.Now().After(deadline) {
			return fault.New(fault.Timeout, "after %s, %s; take a snapshot to see what the page shows", limit, unmet)
		}
	}
}

func (t *Tab) unmet(ctx context.Context, main *document, c Condition) (string, error) {
	for i, text := range []string{c.Text, c.TextGone} {
		wanted := i == 0
		if text == "" {
			continue
		}
		s, err := t.search(ctx, main, query{Find: map[string]string{"text": text}, Once: true})
		if err != nil {
			return "", err
		}
		if wanted && len(s.lines) == 0 {
			return Quote(text, 100) + " has not appeared", nil
		}
		if !wanted && len(s.lines) > 0 {
			return Quote(text, 100) + " is still there", nil
		}
	}
	if c.Target.IsZero() {
		return "", nil
	}
	d, which, err := t.locate(ctx, main, c.Target)
	shown := false
	if err == nil {
		err = d.call(ctx, "isShown", args{"target": which, "orHidden": c.OrHidden}, &shown)
	}
	if shown || err != nil && !isRefusal(err, "not_visible") {
		return "", err
	}
	return c.Target.String() + map[bool]string{false: " is not visible", true: " is not in the page"}[c.OrHidden], nil
}
