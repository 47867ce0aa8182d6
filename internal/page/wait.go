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
			// A page that never rests must keep most of its time for itself.
			if _, err := t.await(ctx, timeIn(time.Since(started)), t.navigating); err != nil {
				return err
			}
			// Styles and other frames show things without a mutation here.
			_, err = t.change(ctx, main, int(min(time.Until(deadline), 200*time.Millisecond).Milliseconds()), false, t.navigating)
			return err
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
		s, err := t.search(ctx, main, text, "", false)
		if err != nil {
			return "", err
		}
		if wanted && len(s.lines) == 0 {
			return quote(text, 100) + " has not appeared", nil
		}
		if !wanted && len(s.lines) > 0 {
			return quote(text, 100) + " is still there", nil
		}
	}
	if c.Target.IsZero() {
		return "", nil
	}
	d, which, err := t.locate(ctx, main, c.Target)
	shown := false
	if err == nil {
		err = d.call(ctx, "isShown", args{"target": which}, &shown)
	}
	if shown || err != nil && !isRefusal(err, "not_visible") {
		return "", err
	}
	return c.Target.String() + " is not visible", nil
}
