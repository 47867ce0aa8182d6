package op

import (
	"cmp"
	"context"

	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/page"
)

const maxText = 4 << 20

func targetOrPoint(tool string, target page.Target, x, y *float64) (page.Target, error) {
	if (x == nil) != (y == nil) || (x == nil) == target.IsZero() {
		return target, fault.New(fault.BadRequest, "%s needs either target, or both x and y", tool)
	}
	if x != nil {
		return page.At(*x, *y), nil
	}
	return target, nil
}

var _ = define(Op{
	Name: "browser_click", Command: "click", Positional: "target", Example: "e5",
	Summary: "Click target, or the point x, y.",
}, func(c *Call, in struct {
	Target      page.Target `arg:"target" alias:"ref" doc:"ref (e12) or CSS selector"`
	X           *float64    `arg:"x"`
	Y           *float64    `arg:"y"`
	Button      string      `arg:"button" enum:"left right middle"`
	DoubleClick bool        `arg:"doubleClick"`
	Modifiers   []string    `arg:"modifiers"`
},
) (Step, error) {
	target, err := targetOrPoint("browser_click", in.Target, in.X, in.Y)
	if err != nil {
		return nil, err
	}
	modifiers, err := page.ParseModifiers(in.Modifiers)
	click := page.Click{Button: cmp.Or(in.Button, "left"), Modifiers: modifiers}
	if in.DoubleClick {
		click.Count = 2
	}
	return c.input(target, func(ctx context.Context, tab *hub.Tab) (string, error) { return tab.Click(ctx, target, click) }), err
})

var _ = define(Op{
	Name: "browser_type", Command: "type", Positional: "target text", Example: `e4 "wool socks" --submit`,
	Summary: "Replace a field's content with text. Dates and times: 2031-03-09, 17:45.",
}, func(c *Call, in struct {
	Target page.Target `arg:"target,required" alias:"ref"`
	Text   string      `arg:"text,required"`
	Submit bool        `arg:"submit" doc:"then press Enter"`
	Append bool        `arg:"append"`
},
) (Step, error) {
	if len(in.Text) > maxText {
		return nil, fault.New(fault.BadRequest, "text is over %d MB; type it in parts with append, or upload it", maxText>>20)
	}
	return c.input(in.Target, func(ctx context.Context, tab *hub.Tab) (string, error) {
		return tab.Type(ctx, in.Target, page.Typing{Text: in.Text, Append: in.Append, Submit: in.Submit})
	}), nil
})

var _ = define(Op{
	Name: "browser_press_key", Command: "press", Positional: "key", Example: "Ctrl+A",
	Summary: "Press a key where the focus is, e.g. Enter, ArrowDown, Ctrl+A.",
}, func(c *Call, in struct {
	Key string `arg:"key,required"`
},
) (Step, error) {
	chord, err := page.ParseChord(in.Key)
	err = cmp.Or(err, chord.CheckPaste())
	return c.input(page.Target{}, func(ctx context.Context, tab *hub.Tab) (string, error) { return tab.Press(ctx, page.Target{}, chord) }), err
})

var _ = define(Op{
	Name: "browser_select_option", Command: "select", Positional: "target values", Example: "e7 Bicycle",
	Summary: "Choose options of a native select, by label or value.",
}, func(c *Call, in struct {
	Target page.Target `arg:"target,required" alias:"ref"`
	Values []string    `arg:"values,required" alias:"value"`
},
) (Step, error) {
	return c.input(in.Target, func(ctx context.Context, tab *hub.Tab) (string, error) {
		return tab.Select(ctx, in.Target, in.Values)
	}), nil
})

var _ = define(Op{
	Name: "browser_hover", Command: "hover", Positional: "target", Example: "e5",
	Summary: "Move the pointer onto target.",
}, func(c *Call, in struct {
	Target page.Target `arg:"target,required" alias:"ref"`
},
) (Step, error) {
	return c.input(in.Target, func(ctx context.Context, tab *hub.Tab) (string, error) { return tab.Hover(ctx, in.Target) }), nil
})

var _ = define(Op{
	Name: "browser_scroll", Command: "scroll", Positional: "direction amount", Example: "down",
	Summary: "Scroll the page or target. With only target, bring it into view.",
}, func(c *Call, in struct {
	Target    page.Target `arg:"target" alias:"ref"`
	Direction string      `arg:"direction" enum:"up down left right"`
	Amount    float64     `arg:"amount" doc:"pixels; default a screen"`
},
) (Step, error) {
	if in.Target.IsZero() || in.Amount != 0 {
		in.Direction = cmp.Or(in.Direction, "down")
	}
	return c.input(in.Target, func(ctx context.Context, tab *hub.Tab) (string, error) {
		return tab.Scroll(ctx, in.Target, in.Direction, min(in.Amount, 1e7))
	}), nil
})

var _ = define(Op{
	Name: "browser_drag", Command: "drag", Positional: "startTarget endTarget", Example: "e3 e9",
	Summary: `Drag one element onto another. Either may be a point: "x,y".`,
}, func(c *Call, in struct {
	Start page.Target `arg:"startTarget,required" alias:"startRef"`
	End   page.Target `arg:"endTarget,required" alias:"endRef"`
},
) (Step, error) {
	in.Start, in.End = in.Start.OrPoint(), in.End.OrPoint()
	return c.input(in.Start, func(ctx context.Context, tab *hub.Tab) (string, error) {
		return tab.Drag(ctx, in.Start, in.End, page.Dragging{})
	}), nil
})

var _ = define(Op{
	Name: "browser_file_upload", Command: "upload", Positional: "paths", Example: "receipt.pdf --target e8",
	Summary: "Give files from the working folder to the open chooser, or to target (a file input or its button).",
}, func(c *Call, in struct {
	Paths  []string    `arg:"paths,required"`
	Target page.Target `arg:"target" alias:"ref"`
},
) (Step, error) {
	paths, err := c.readable(in.Paths)
	return c.input(in.Target, func(ctx context.Context, tab *hub.Tab) (string, error) {
		return tab.Upload(ctx, in.Target, paths)
	}), err
})

var _ = define(Op{
	Name: "browser_handle_dialog", Command: "dialog", Positional: "accept promptText", Example: `accept "New name"`,
	Summary: "Answer an open alert, confirm or prompt.",
}, func(c *Call, in struct {
	Accept     bool    `arg:"accept,required"`
	PromptText *string `arg:"promptText"`
},
) (Step, error) {
	return func(ctx context.Context) (Result, error) {
		tab := c.Session.DialogTab()
		if tab == nil {
			return Result{}, fault.New(fault.BadRequest, "no dialog is open, as this session has no tab")
		}
		if err := c.Session.Use(ctx, tab); err != nil {
			return Result{}, err
		}
		did, err := tab.Answer(ctx, in.Accept, in.PromptText)
		return Result{Did: did, acted: err == nil}, err
	}, nil
})
