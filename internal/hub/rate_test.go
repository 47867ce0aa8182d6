package hub

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"tabmux/internal/seeded"
	"tabmux/internal/state"
)

func TestTheRateControlLetsNoWindowOverflow(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		b := &browser{config: state.Browser{Rate: "hard", RateLimit: rapid.IntRange(1, 4).Draw(t, "limit")}}
		now, ran := time.Unix(0, 0), []time.Time{}
		for _, gap := range rapid.SliceOf(rapid.IntRange(0, 20_000)).Draw(t, "gaps") {
			now = now.Add(time.Duration(gap) * time.Millisecond)
			full := len(ran) >= b.config.RateLimit && now.Sub(ran[len(ran)-b.config.RateLimit]) < rateWindow
			w, err := b.count(NewTab, "https://a.test/", now)
			if (err != nil) != full {
				t.Fatalf("at %s after %s: %v", now, ran, err)
			}
			if full && rapid.Bool().Draw(t, "retry") {
				now = now.Add(time.Duration(w.RetryAfterMs) * time.Millisecond)
				if _, err = b.count(Reload, "https://a.test/", now); err != nil {
					t.Fatalf("it is still blocked after retryAfterMs: %v", err)
				}
			}
			if err == nil {
				ran = append(ran, now)
			}
		}
	})
}
