package op

import (
	"cmp"
	"context"
	"strings"
	"time"

	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/hub"
	"tabmux/internal/page"
)

const (
	minChars    = 100
	defaultWait = 10 * time.Second
	maxWait     = 300 // seconds
)

func viewed(view page.View, err error) (Result, error) {
	if err != nil {
		return Result{}, err
	}
	return Result{View: &view}, nil
}

var _ = define(Op{
	Name: "browser_snapshot", Command: "snapshot", Positional: "target", Example: "--scope page", ReadOnly: true,
	Summary: "Read the current tab: text, with controls as [ref role \"name\"].",
}, func(c *Call, in struct {
	Scope    string      `arg:"scope" enum:"view page" doc:"view: near the viewport (default); page: everything"`
	Target   page.Target `arg:"target" alias:"ref" doc:"only this element"`
	MaxChars int         `arg:"maxChars"`
	Offset   int         `arg:"offset"`
},
) (Step, error) {
	if in.MaxChars != 0 && in.MaxChars < minChars {
		return nil, fault.New(fault.BadRequest, "maxChars must be at least %d", minChars)
	}
	return c.onTab(in.Target, func(ctx context.Context, tab *hub.Tab) (Result, error) {
		if in.Scope != "page" && in.Target.IsZero() && in.Offset == 0 {
			return viewed(tab.Snapshot(ctx, cmp.Or(in.MaxChars, page.ViewChars)))
		}
		return viewed(tab.Whole(ctx, in.Target, in.Offset, cmp.Or(in.MaxChars, page.PageChars)))
	}), nil
})

var _ = define(Op{
	Name: "browser_read", Command: "read", Positional: "target", Example: "--max-chars 50000", ReadOnly: true,
	Summary: "Read the page's main content, or target, as Markdown.",
}, func(c *Call, in struct {
	Target   page.Target `arg:"target" alias:"ref"`
	MaxChars int         `arg:"maxChars"`
	Offset   int         `arg:"offset"`
},
) (Step, error) {
	if in.MaxChars != 0 && in.MaxChars < minChars {
		return nil, fault.New(fault.BadRequest, "maxChars must be at least %d", minChars)
	}
	return c.onTab(in.Target, func(ctx context.Context, tab *hub.Tab) (Result, error) {
		return viewed(tab.Read(ctx, in.Target, in.Offset, cmp.Or(in.MaxChars, page.PageChars)))
	}), nil
})

var _ = define(Op{
	Name: "browser_find", Command: "find", Positional: "text", Example: `"sign out" --role link`, ReadOnly: true,
	Summary: "Search the whole page. Returns matching lines with refs.",
}, func(c *Call, in struct {
	Text string `arg:"text"`
	Role string `arg:"role" doc:"e.g. button, link, heading"`
},
) (Step, error) {
	role := strings.ToLower(strings.TrimSpace(in.Role))
	if strings.TrimSpace(in.Text) == "" && role == "" {
		return nil, fault.New(fault.BadRequest, "browser_find needs text, role or both")
	}
	return c.onTab(page.Target{}, func(ctx context.Context, tab *hub.Tab) (Result, error) {
		return viewed(tab.Find(ctx, in.Text, role))
	}), nil
})

var _ = define(Op{
	Name: "browser_wait_for", Command: "wait", Positional: "text", Example: `"Order placed" --time 30`, ReadOnly: true,
	Summary: "Wait for text to appear or go, or for target to show.",
}, func(c *Call, in struct {
	Text     string      `arg:"text"`
	TextGone string      `arg:"textGone"`
	Target   page.Target `arg:"target" alias:"ref"`
	Time     *float64    `arg:"time" doc:"seconds: the limit (default 10), or alone a pause"`
},
) (Step, error) {
	condition := page.Condition{Text: strings.TrimSpace(in.Text), TextGone: strings.TrimSpace(in.TextGone), Target: in.Target}
	pause, limit := condition == page.Condition{}, defaultWait
	switch {
	case in.Time == nil && pause:
		return nil, fault.New(fault.BadRequest, "browser_wait_for needs text, textGone, target or time")
	case in.Time != nil && *in.Time > maxWait:
		return nil, fault.New(fault.BadRequest, "time is in seconds, and at most %d; wait again if that is not enough", maxWait)
	case in.Time != nil:
		limit = time.Duration(*in.Time * float64(time.Second))
	}
	if pause {
		return func(ctx context.Context) (Result, error) {
			select {
			case <-time.After(limit):
				return Result{Did: "waited " + limit.String(), acted: true}, nil
			case <-ctx.Done():
				return Result{}, context.Cause(ctx)
			}
		}, nil
	}
	return c.input(in.Target, func(ctx context.Context, tab *hub.Tab) (string, error) {
		return "the wait is over", tab.Wait(ctx, condition, limit)
	}), nil
})

var _ = define(Op{
	Name: "browser_take_screenshot", Command: "screenshot", Positional: "output", Example: "page.png --labels", ReadOnly: true,
	Summary: "Take a picture of the viewport or target, in CSS pixels.",
}, func(c *Call, in struct {
	Target   page.Target `arg:"target" alias:"ref"`
	FullPage bool        `arg:"fullPage"`
	Labels   bool        `arg:"labels" doc:"draw the refs"`
	Output   *string     `arg:"output,unlisted" alias:"filename" doc:"save to this .png file; if empty, among the session's downloads"`
},
) (Step, error) {
	if in.FullPage && !in.Target.IsZero() {
		return nil, fault.New(fault.BadRequest, "give target or fullPage, not both")
	}
	var save saver
	if in.Output != nil {
		var err error
		if save, err = c.pictureSaver(*in.Output); err != nil {
			return nil, err
		}
	}
	return c.onTab(in.Target, func(ctx context.Context, tab *hub.Tab) (Result, error) {
		picture, caption, err := tab.Screenshot(ctx, page.Shot{Target: in.Target, FullPage: in.FullPage, Labels: in.Labels})
		switch {
		case err != nil:
			return Result{}, err
		case save == nil:
			return Result{Did: caption, Images: [][]byte{picture}}, nil
		}
		return save(caption, picture)
	}), nil
})

var _ = define(Op{
	Name: "browser_evaluate", Command: "eval", Positional: "function", Example: "--allow eval document.title", Needs: guard.Eval,
	Summary: "Run JavaScript in the page and get its value as JSON.",
}, func(c *Call, in struct {
	Function string      `arg:"function,required" alias:"expression code" doc:"an expression, or a function that gets target's element"`
	Target   page.Target `arg:"target" alias:"ref"`
},
) (Step, error) {
	return c.onTab(in.Target, func(ctx context.Context, tab *hub.Tab) (Result, error) {
		value, err := tab.Evaluate(ctx, in.Function, in.Target)
		return Result{Value: value, acted: err == nil, quiet: true}, err
	}), nil
})
