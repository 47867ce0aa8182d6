package op

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/observe"
	"tabmux/internal/page"
)

func rowLine(r observe.Row, origin string, limit int) string {
	outcome := strconv.Itoa(r.Status)
	switch {
	case r.Failed && r.Status != 0:
		outcome += " then " + r.ErrorText
	case r.Failed:
		outcome = "failed " + cmp.Or(r.ErrorText, r.BlockedReason)
	case r.Status == 0:
		outcome = "pending"
	}
	line := fmt.Sprintf("r%d %s %s %s %s", r.Number, page.Plain(r.Method, 20), page.Plain(shorter(r.URL, origin), limit), outcome, strings.ToLower(r.Type))
	if r.DataLength > 0 {
		line += fmt.Sprintf(" %dB", r.DataLength)
	}
	if r.DurationMs > 0 {
		line += fmt.Sprintf(" %.0fms", r.DurationMs)
	}
	return line
}

var _ = define(Op{
	Name: "browser_network_requests", Command: "network", Positional: "url", Example: "/api --failed", Set: Debug, ReadOnly: true,
	Summary: "List the tab's requests, since it opened.",
}, func(c *Call, in struct {
	observe.Filter
	Limit int  `arg:"limit" default:"50" range:"1 1000"`
	Clear bool `arg:"clear" doc:"then empty the log"`
},
) (Step, error) {
	matches, err := in.Matcher()
	return c.onLogs(func(ctx context.Context, tab *hub.Tab, l Logs) (string, error) {
		rows, total, dropped := l.Rows(func(*observe.Row) bool { return true })
		origin := originOf(ctx, tab)
		var lines []string
		for _, r := range rows {
			// Masked first, or a filter could test for a secret.
			if l.mask(&r, in.Search != ""); matches(&r) {
				lines = append(lines, rowLine(r, origin, 200))
			}
		}
		if in.Clear {
			l.Clear(observe.Network)
		}
		return listing(lines, in.Limit, dropped, fmt.Sprintf("no such request among the %d in the log", total)), nil
	}), err
})

// routine are the headers that the browser sends with everything.
const routine = " accept-encoding accept-language connection user-agent priority upgrade-insecure-requests host "

func headerLines(mark string, headers map[string]string) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if lower := strings.ToLower(name); !strings.Contains(routine, " "+lower+" ") && !strings.HasPrefix(lower, "sec-") && name[0] != ':' {
			for value := range strings.SplitSeq(headers[name], "\n") {
				lines = append(lines, mark+page.Plain(lower+": "+value, 1000))
			}
		}
	}
	return lines
}

// cut returns some characters of a text, and how many follow them.
func cut(text string, offset, limit int) (part string, left int) {
	text = text[len(observe.Clip(text, offset)):]
	part = observe.Clip(text, limit)
	return part, utf8.RuneCountInString(text[len(part):])
}

func more(next, left int) string {
	if left == 0 {
		return ""
	}
	return fmt.Sprintf("\n(%d more characters: repeat with offset=%d, or raise maxChars)", left, next)
}

var _ = define(Op{
	Name: "browser_network_request", Command: "request", Positional: "id", Example: "r12", Set: Debug, ReadOnly: true,
	Summary: "Show one request: headers, what it posted, and the response.",
}, func(c *Call, in struct {
	ID       string `arg:"id,required" alias:"index" doc:"e.g. r12"`
	MaxChars int    `arg:"maxChars" default:"4000" range:"1 20000000"`
	Offset   int    `arg:"offset" doc:"in the response"`
},
) (Step, error) {
	number, err := strconv.Atoi(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(in.ID)), "r"))
	if err != nil {
		return nil, fault.New(fault.BadRequest, "id must be one from browser_network_requests, such as r12")
	}
	return c.onLogs(func(ctx context.Context, tab *hub.Tab, l Logs) (string, error) {
		rows, _, _ := l.Rows(func(r *observe.Row) bool { return r.Number == number })
		if len(rows) == 0 {
			return "", fault.New(fault.NotFound, "r%d is not in the log of %s; browser_network_requests lists what is", number, tab.ID)
		}
		r := rows[0]
		l.hideLoginsOf(r)
		closed := l.mask(&r, true)
		lines := []string{rowLine(r, "", 8000)}
		if closed {
			return lines[0] + "\n" + withheld, nil
		}
		if in.Offset == 0 {
			if lines = append(lines, headerLines("> ", r.RequestHeaders)...); r.HasPostData {
				lines = append(lines, cmp.Or(page.Block(observe.Clip(r.PostData, in.MaxChars)), "(the posted body is a file, or over 64 KB)"))
			}
			if len([]rune(r.PostData)) > in.MaxChars {
				lines = append(lines, "(more was posted: raise maxChars)")
			}
			lines = append(lines, headerLines("< ", r.ResponseHeaders)...)
		}
		switch body, err := tab.Body(ctx, r); {
		case !r.HasResponseBody:
		case fault.Is(err, fault.NotFound):
			lines = append(lines, "("+fault.From(err).Message+")")
		case err != nil:
			return "", err
		default:
			text, ok := body.Text()
			if !ok {
				text = fmt.Sprintf("(%d bytes that are not text)", len(text))
			}
			// A little more than is shown, so that no secret is cut in two.
			shown := observe.Clip(text, in.Offset+2*in.MaxChars+10_000)
			part, left := cut(l.Text(shown)+text[len(shown):], in.Offset, in.MaxChars)
			lines = append(lines, page.Block(part)+more(in.Offset+in.MaxChars, left))
		}
		return strings.Join(lines, "\n"), nil
	}), nil
})

// AwaitIdle waits for the network to be quiet. If it is not in time, the error names what is open.
func (c *Call) AwaitIdle(ctx context.Context, tab *hub.Tab, quiet, limit time.Duration) (open int, err error) {
	l, err := c.OpenLogs(ctx, tab)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var rows []observe.Row
	tab.Aside(func() { rows, err = l.AwaitIdle(ctx, quiet) })
	if !errors.Is(err, context.DeadlineExceeded) {
		return len(rows), err
	}
	what := fmt.Sprintf("the page has not paused its requests for %s", quiet)
	if len(rows) > 0 {
		l.mask(&rows[0], false)
		what = fmt.Sprintf("%d are still open, such as %s", len(rows), rowLine(rows[0], "", 200))
	}
	return len(rows), fault.New(fault.Timeout, "the network was not idle within %s: %s; wait again, or wait for text instead", limit, what)
}

var _ = define(Op{
	Name: "browser_network_idle", Command: "idle", Example: "--time 30", Set: Debug, ReadOnly: true,
	Summary: "Wait until the tab has no request open.",
}, func(c *Call, in struct {
	Idle int     `arg:"idleMs" default:"500" range:"0 30000"`
	Time float64 `arg:"time" default:"15" range:"0 300" doc:"seconds: the limit"`
},
) (Step, error) {
	return c.input(page.Target{}, func(ctx context.Context, tab *hub.Tab) (string, error) {
		_, err := c.AwaitIdle(ctx, tab, time.Duration(in.Idle)*time.Millisecond, time.Duration(in.Time*float64(time.Second)))
		return "the network is idle", err
	}), nil
})
