package hub

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"tabmux/internal/fault"
	"tabmux/internal/guard"
)

const (
	rateWindow = 30 * time.Second
	// DefaultRateLimit is how many new tabs and reloads in a window are not yet too many.
	DefaultRateLimit = 5
)

// What the rate control counts.
const (
	NewTab = "new tab"
	Reload = "tab reload"
)

// RateWarning says that tabs are opened or reloaded faster than a person would, which sites take amiss.
type RateWarning struct {
	Code          string   `json:"code"`
	Severity      string   `json:"severity"`
	Mode          string   `json:"mode"`
	Blocked       bool     `json:"blocked"`
	Executed      bool     `json:"executed"`
	Command       string   `json:"command"`
	Action        string   `json:"action"`
	RiskActions   []string `json:"riskActions"`
	WindowSeconds int      `json:"windowSeconds"`
	Limit         int      `json:"limit"`
	Before        int      `json:"requestsInWindowBefore"`
	After         int      `json:"requestsInWindowAfter"`
	Attempted     int      `json:"attemptedRequestNumber"`
	Message       string   `json:"message"`
	RetryAfterMs  int64    `json:"retryAfterMs,omitzero"`
}

func (w *RateWarning) Error() string { return w.Unwrap().Error() }

// Unwrap gives a warning that blocks its code.
func (w *RateWarning) Unwrap() error { return fault.New(fault.RateLimited, "%s", w.Message) }

// Count notes an action on an address. It returns a warning if that is one too many, also as the error if the
// action must not run. Any goroutine may call it.
func (r *Instance) Count(action, address string) (*RateWarning, error) {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	return r.browser.count(action, address, time.Now())
}

// CountReload is Count for a reload of the tab.
func (t *Tab) CountReload(ctx context.Context) (*RateWarning, error) {
	address, _ := t.Address(ctx) // the reload meets the same error
	return t.in.Count(Reload, address)
}

// count needs hub.mu.
func (b *browser) count(action, address string, now time.Time) (*RateWarning, error) {
	mode, limit := cmp.Or(b.config.Rate, "soft"), cmp.Or(b.config.RateLimit, DefaultRateLimit)
	if mode == "off" || guard.Local(address) {
		return nil, nil
	}
	b.window = slices.DeleteFunc(b.window, func(at time.Time) bool { return now.Sub(at) >= rateWindow })
	before := len(b.window)
	blocked := before >= limit && mode == "hard"
	if !blocked {
		b.window = append(b.window, now)
	}
	if before < limit {
		return nil, nil
	}
	w := &RateWarning{
		Code: "AUTOMATION_RATE_WARNING", Severity: "warning", Mode: mode, Blocked: blocked, Executed: !blocked,
		Command: map[string]string{NewTab: "openTab", Reload: "tabs.reload"}[action], Action: action, RiskActions: []string{NewTab, Reload},
		WindowSeconds: int(rateWindow.Seconds()), Limit: limit, Before: before, After: len(b.window), Attempted: before + 1,
		Message: fmt.Sprintf("%d new tabs and reloads in %s, over this browser's limit of %d; sites may take that for a bot, so slow down or reuse a tab", before+1, rateWindow, limit),
	}
	if !blocked {
		return w, nil
	}
	wait := rateWindow - now.Sub(b.window[before-limit])
	w.Severity, w.RetryAfterMs = "error", wait.Milliseconds()+1
	w.Message = fmt.Sprintf("this browser allows %d new tabs and reloads in %s, so this %s was not made; reuse a tab, or try again in %s", limit, rateWindow, action, wait.Truncate(time.Second)+time.Second)
	return w, w
}
