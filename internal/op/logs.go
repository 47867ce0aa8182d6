package op

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tabmux/internal/guard"
	"tabmux/internal/hub"
	"tabmux/internal/observe"
	"tabmux/internal/page"
)

const withheld = "(withheld: it is from a sensitive page)"

// Logs is a tab's log as a guarded session may read it.
type Logs struct {
	*observe.Log
	guard.Mask
	allowed func(address string) bool
}

// OpenLogs passes the gate.
func (c *Call) OpenLogs(ctx context.Context, tab *hub.Tab) (l Logs, err error) {
	if err := tab.Admit(ctx); err != nil {
		return l, err
	}
	tab.KeepRecording()
	l.Log, l.Mask = tab.Log(), c.Mask(tab)
	l.allowed, err = c.Session.Allowed()
	return l, err
}

func (c *Call) onLogs(read func(context.Context, *hub.Tab, Logs) (string, error)) Step {
	return c.onTab(page.Target{}, func(ctx context.Context, tab *hub.Tab) (result Result, err error) {
		l, err := c.OpenLogs(ctx, tab)
		if err == nil {
			result.Output, err = read(ctx, tab, l)
		}
		return result, err
	})
}

func (l Logs) closed(address string) bool { return address != "" && !l.allowed(address) }

// Console returns the messages, masked, and how many older ones were dropped.
func (l Logs) Console() ([]observe.Message, int) {
	messages, dropped := l.Messages()
	for i := range messages {
		m := &messages[i]
		if m.Text, m.Source = l.Text(observe.Clip(m.Text, 10_000)), l.Address(m.Source); l.closed(m.Private) {
			m.Text, m.Source = withheld, ""
		}
	}
	return messages, dropped
}

// hideLoginsOf also masks a request's cookies and authorization wherever else they stand, as in an answer that
// repeats them.
func (l *Logs) hideLoginsOf(r observe.Row) {
	var pairs []string
	for _, headers := range []map[string]string{r.RequestHeaders, r.ResponseHeaders} {
		for name, value := range headers {
			masked := l.Header(name, value)
			for part := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune("; =&\n", r) }) {
				if len(part) >= 8 && !strings.Contains(masked, part) {
					pairs = append(pairs, part, guard.Masked)
				}
			}
		}
	}
	logins, redact := strings.NewReplacer(pairs...), l.Redact
	l.Redact = func(text string) string { return logins.Replace(redact(text)) }
}

// mask masks a row's addresses, and with whole the rest too. It reports whether the row is withheld.
func (l Logs) mask(r *observe.Row, whole bool) (closed bool) {
	closed = l.closed(r.Private) || guard.SensitiveAddress(r.DocumentURL) != "" && l.closed(r.DocumentURL) ||
		guard.SensitiveAddress(r.URL) != "" && l.closed(r.URL)
	for _, address := range []*string{&r.URL, &r.DocumentURL, &r.RedirectedTo} {
		if end := strings.IndexAny(*address, "?#"); end >= 0 && closed {
			*address = (*address)[:end+1] + guard.Masked
		}
		*address = l.Address(*address)
	}
	if closed || !whole {
		r.RequestHeaders, r.ResponseHeaders, r.PostData, r.PostDataPreview = nil, nil, "", ""
		return closed
	}
	for _, headers := range []*map[string]string{&r.RequestHeaders, &r.ResponseHeaders} {
		*headers = maps.Clone(*headers)
		for name, value := range *headers {
			(*headers)[name] = l.Header(name, value)
		}
	}
	r.PostData = l.Text(r.PostData)
	r.PostDataPreview = observe.Clip(r.PostData, 1000)
	return false
}

// listing ends a list with what it leaves out.
func listing(lines []string, limit, dropped int, none string) string {
	var remarks []string
	if len(lines) > limit {
		remarks = append(remarks, fmt.Sprintf("%d earlier ones: raise limit, or filter", len(lines)-limit))
	}
	if dropped > 0 {
		remarks = append(remarks, fmt.Sprintf("the log has dropped its oldest %d", dropped))
	}
	text := cmp.Or(strings.Join(observe.Newest(lines, limit), "\n"), none)
	if remarks != nil {
		text += "\n(" + strings.Join(remarks, "; ") + ")"
	}
	return text
}

// shorter drops the page's own origin from an address.
func shorter(address, origin string) string {
	if origin == "" {
		return address
	}
	return strings.ReplaceAll(address, origin+"/", "/")
}

func originOf(ctx context.Context, tab *hub.Tab) string {
	address, _ := tab.Address(ctx) // without it, addresses are shown whole
	return guard.Origin(address)
}

var levels = []string{"error", "warning", "info", "log", "debug"}

var _ = define(Op{
	Name: "browser_console_messages", Command: "console", Positional: "level", Example: "error", Set: Debug, ReadOnly: true,
	Summary: "Read the tab's console and uncaught errors, since it opened.",
}, func(c *Call, in struct {
	Level string `arg:"level" enum:"error warning info debug" default:"info" doc:"this and worse"`
	Text  string `arg:"text" doc:"only those that have it"`
	Limit int    `arg:"limit" default:"50" range:"1 1000"`
	Clear bool   `arg:"clear" doc:"then empty the log"`
},
) (Step, error) {
	wanted := levels[:slices.Index(levels, strings.Replace(in.Level, "info", "log", 1))+1]
	return c.onLogs(func(ctx context.Context, tab *hub.Tab, l Logs) (string, error) {
		messages, dropped := l.Console()
		origin, last, repeats := originOf(ctx, tab), "", 0
		var lines []string
		for _, m := range messages {
			if !slices.Contains(wanted, m.Level) || !strings.Contains(strings.ToLower(m.Text), strings.ToLower(strings.TrimSpace(in.Text))) {
				continue
			}
			line := m.Level + ": " + page.Plain(shorter(m.Text, origin), 1000)
			if m.Source != "" && !strings.Contains(m.Text, m.Source) {
				line += " @" + page.Plain(shorter(m.Source, origin), 150)
			}
			if repeats++; line == last {
				lines[len(lines)-1] = fmt.Sprintf("%s (%d times)", line, repeats)
			} else {
				lines, last, repeats = append(lines, line), line, 1
			}
		}
		if in.Clear {
			l.Clear(observe.Console)
		}
		return listing(lines, in.Limit, dropped, fmt.Sprintf("no such message among the %d in the console", len(messages))), nil
	}), nil
})
