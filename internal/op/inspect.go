package op

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/hub"
	"tabmux/internal/page"
)

func box(r page.Rect) string {
	return fmt.Sprintf("%.0fx%.0f at %.0f,%.0f", r.Width, r.Height, r.X, r.Y)
}

// Mask is what hides secrets from the session in what it reads of a tab's markup and logs. tab may be nil.
func (c *Call) Mask(tab *hub.Tab) guard.Mask {
	mask := guard.Mask{Logins: !c.Caller.Allow.Has(guard.Cookies), Redact: strings.Clone}
	if tab != nil {
		mask.Names, mask.Redact = tab.SecretNames(), tab.Redact
	}
	return mask
}

var _ = define(Op{
	Name: "browser_query", Command: "query", Positional: "selector", Example: `"table tr"`, Set: Debug, ReadOnly: true,
	Summary: "List the elements that a CSS selector matches, hidden ones too, with refs and boxes.",
}, func(c *Call, in struct {
	Selector string `arg:"selector,required" alias:"target"`
	Limit    int    `arg:"limit" default:"20" range:"1 1000"`
},
) (Step, error) {
	if strings.TrimSpace(in.Selector) == "" {
		return nil, fault.New(fault.BadRequest, "browser_query needs a selector")
	}
	return c.onTab(page.Target{}, func(ctx context.Context, tab *hub.Tab) (Result, error) {
		items, count, err := tab.List(ctx, "query", page.Scope{ShownFrames: true, Selector: in.Selector}, map[string]any{"limit": in.Limit})
		var lines []string
		for _, item := range items {
			place := "hidden"
			if item.Shown {
				place = box(item.Rect)
			}
			lines = append(lines, fmt.Sprintf("[%s %s %s] %s", item.Target, page.Plain(strings.ToLower(item.Tag), 60), page.Quote(item.Text, 80), place))
		}
		if count > len(items) {
			lines = append(lines, fmt.Sprintf("(%d match in all: raise limit, or narrow the selector)", count))
		}
		return Result{Output: cmp.Or(strings.Join(lines, "\n"), "nothing matches")}, err
	}), nil
})

// Excerpt is a part of a page's text or markup.
type Excerpt struct {
	Text   string `json:"text"`
	Length int    `json:"length"` // of the whole, in UTF-16 units
}

// HTML returns a part of the markup of a scope, masked, and about how many characters follow it.
func (c *Call) HTML(ctx context.Context, tab *hub.Tab, scope page.Scope, offset, limit int) (html string, left int, err error) {
	// From the start and past the end, so that no secret is cut off from its name.
	var start Excerpt
	fetched := offset + 2*limit + 10_000
	err = tab.AskOne(ctx, "html", scope, map[string]any{"limit": fetched}, &start)
	html, left = cut(c.Mask(tab).Text(start.Text), offset, limit)
	return html, left + max(0, start.Length-fetched), err
}

var _ = define(Op{
	Name: "browser_html", Command: "html", Positional: "target", Example: "e5", Set: Debug, ReadOnly: true,
	Summary: "Get the HTML of the page or target, with shadow roots.",
}, func(c *Call, in struct {
	Target   page.Target `arg:"target" alias:"ref selector"`
	MaxChars int         `arg:"maxChars" default:"6000" range:"1 20000000"`
	Offset   int         `arg:"offset"`
},
) (Step, error) {
	return c.onTab(in.Target, func(ctx context.Context, tab *hub.Tab) (Result, error) {
		html, left, err := c.HTML(ctx, tab, page.Scope{Target: in.Target}, in.Offset, in.MaxChars)
		return Result{Output: cmp.Or(page.Block(html), "(offset is past the end)") + more(in.Offset+in.MaxChars, left)}, err
	}), nil
})

// usual are the styles that are not worth a word.
var usual = map[string]bool{"visible": true, "1": true, "auto": true, "static": true, "none": true}

var _ = define(Op{
	Name: "browser_inspect", Command: "inspect", Positional: "target", Example: "e5", Set: Debug, ReadOnly: true,
	Summary: "Show the attributes, box and styles of target or of what is at x, y, and what covers it.",
}, func(c *Call, in struct {
	Target page.Target `arg:"target" alias:"ref selector"`
	X      *float64    `arg:"x"`
	Y      *float64    `arg:"y"`
},
) (Step, error) {
	target, err := targetOrPoint("browser_inspect", in.Target, in.X, in.Y)
	return c.onTab(target, func(ctx context.Context, tab *hub.Tab) (Result, error) {
		var e struct {
			Selector string            `json:"selector"`
			Tag      string            `json:"tag"`
			Text     string            `json:"text"`
			Rect     page.Rect         `json:"rect"`
			Attrs    map[string]string `json:"attrs"`
			Style    map[string]string `json:"style"`
			Visible  bool              `json:"visible"`
			Top      struct {
				Selector string `json:"selector"`
				Covers   bool   `json:"covers"`
			} `json:"elementFromCenter"`
		}
		if err := tab.AskOne(ctx, "element", page.Scope{Target: target}, nil, &e); err != nil {
			return Result{}, err
		}
		tag, style := "<"+strings.ToLower(e.Tag), "display: "+e.Style["display"]
		for _, name := range slices.Sorted(maps.Keys(e.Attrs)) {
			tag += " " + name + "=" + page.Quote(e.Attrs[name], 2000)
		}
		for _, name := range slices.Sorted(maps.Keys(e.Style)) {
			if value := e.Style[name]; name != "display" && !strings.HasSuffix(name, "X") && !strings.HasSuffix(name, "Y") && (!usual[value] || name == "pointerEvents" && value == "none") {
				style += "; " + name + ": " + value
			}
		}
		place := box(e.Rect) + map[bool]string{true: ", visible", false: ", not visible"}[e.Visible]
		if e.Top.Covers && e.Visible {
			place += ", covered by " + e.Top.Selector
		}
		lines := []string{c.Mask(tab).Text(tag+">") + " " + page.Quote(e.Text, 200), "selector: " + e.Selector, place, style}
		for i, line := range lines {
			lines[i] = page.Plain(line, 4000)
		}
		return Result{Output: strings.Join(lines, "\n")}, nil
	}), err
})

var _ = define(Op{
	Name: "browser_downloads", Command: "downloads", Set: Debug, ReadOnly: true,
	Summary: "List your downloads, newest first.",
}, func(c *Call, _ struct{}) (Step, error) {
	return func(context.Context) (Result, error) {
		var lines []string
		for _, d := range c.Session.OwnDownloads() {
			lines = append(lines, page.Plain(fmt.Sprintf("%s %s %.0fB %s", d.State, d.Filename, d.Received, d.Error), 1000))
		}
		return Result{Output: cmp.Or(strings.Join(lines, "\n"), "no downloads")}, nil
	}, nil
})
