package op

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"tabmux/internal/fault"
	"tabmux/internal/observe"
	"tabmux/internal/page"
)

// More of the sets of --tools.
const (
	together  = "together"
	Lifecycle = "lifecycle"
)

const maxMessage = 1000

var _ = define(Op{
	Name: "browser_ask_person", Command: "ask", Positional: "message", Example: `"Please sign in to the shop"`,
	Summary: "Ask the person to do something in the current tab, such as signing in, and wait until they have.",
}, func(c *Call, in struct {
	Message string `arg:"message,required"`
},
) (Step, error) {
	if n := utf8.RuneCountInString(strings.TrimSpace(in.Message)); n == 0 || n > maxMessage {
		return nil, fault.New(fault.BadRequest, "message takes 1 to %d characters, not %d", maxMessage, n)
	}
	return func(ctx context.Context) (Result, error) {
		words, answered := c.Session.Ask(ctx, page.Plain(in.Message, 2*maxMessage))
		if tab := c.Session.Current(); answered && tab != nil && c.Session.Use(ctx, tab) == nil {
			tab.Forget()
			_ = tab.Arrive(ctx) // the report says if it has not
		}
		return Result{Did: words, acted: answered}, context.Cause(ctx)
	}, nil
})

func momentText(e observe.Moment) string {
	line := fmt.Sprintf("%d %s %s", e.Sequence, e.Type, e.At.Format(time.TimeOnly))
	if e.Target == nil {
		return line + "\n" + page.Heading(e.Tab, e.Title, e.URL) + "\n" + page.Block(e.Text) + map[bool]string{true: "\n(cut)"}[e.Truncated]
	}
	el := e.Target.Element
	line += fmt.Sprintf(" in %s: %s %s", e.Tab, page.Plain(cmp.Or(el.Role, el.Tag), 40), page.Quote(cmp.Or(el.Text, el.AriaLabel, el.Title, el.ID), 200))
	return strings.TrimSpace(line + " " + page.Plain(el.Href, 200))
}

var _ = define(Op{
	Name: "browser_events", Command: "events", Positional: "after", Example: "12 --time 20", Set: together, ReadOnly: true,
	Summary: "While the person browses together with you: what they click, dwell on and read.",
}, func(c *Call, in struct {
	After *int     `arg:"after" doc:"wait for events after this sequence number"`
	Limit int      `arg:"limit" default:"20" range:"1 50"`
	Time  *float64 `arg:"time" range:"0 45" doc:"seconds to wait; 25 with after, else 0"`
},
) (Step, error) {
	wait := *cmp.Or(in.Time, new(map[bool]float64{true: 25}[in.After != nil]))
	return func(ctx context.Context) (Result, error) {
		company := c.Session.Company(ctx, *cmp.Or(in.After, new(0)), in.Limit, time.Duration(wait*float64(time.Second)))
		lines := []string{fmt.Sprintf("watch: on; latest sequence: %d", company.Latest)}
		if !company.Watch {
			lines[0] = "watch: off; only the person can switch it on, in the dashboard or the popup"
		}
		for _, e := range company.Events {
			lines = append(lines, momentText(e))
		}
		return Result{Output: strings.Join(lines, "\n")}, context.Cause(ctx)
	}, nil
})

var _ = define(Op{
	Name: "browser_lifecycle", Command: "lifecycle", Positional: "action", Example: "status", Set: Lifecycle,
	Summary: "See the state of your browser, start it, or stop it if nobody else is using it.",
}, func(c *Call, in struct {
	Action string `arg:"action" enum:"status start stop" default:"status"`
},
) (Step, error) {
	return func(ctx context.Context) (_ Result, err error) {
		switch in.Action {
		case "start":
			_, err = c.Session.Wake(ctx)
		case "stop":
			_, err = c.Session.StopBrowser(ctx)
		}
		return Result{Did: c.Session.BrowserState(ctx)}, err
	}, nil
})
