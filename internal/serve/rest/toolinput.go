package rest

import (
	"cmp"
	"context"
	"strings"
	"unicode/utf8"

	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/op"
	"tabmux/internal/page"
)

// Specter's tools that act on a page.

// element is one by its id in the last snapshot, or by a selector.
type element struct {
	Selector string `arg:"selector"`
	Element  *int   `arg:"element" doc:"an id from tab_snapshot"`
	inFrame
}

func (e element) given() bool { return e.Element != nil || strings.TrimSpace(e.Selector) != "" }

func (e element) target(c *op.Call) (page.Target, error) {
	if e.Element != nil {
		return c.Session.Refs().Nth(*e.Element)
	}
	return page.First(e.Selector, e.FrameID), nil
}

// only is the one control that some words pick.
func (w words) only(ctx context.Context, t *hub.Tab, f inFrame) (page.Target, error) {
	items, count, err := w.find(ctx, t, f, 5)
	switch {
	case err != nil:
		return page.Target{}, err
	case count == 0:
		return page.Target{}, fault.New(fault.NotFound, "no control matches; tab_find or tab_snapshot shows what there is, and frameId looks in a frame")
	case count > 1:
		return page.Target{}, fault.New(fault.BadRequest, "%d controls match, so none was clicked; give more words, or a selector from tab_find", count)
	}
	return items[0].Target, nil
}

var _ = defineTool(tool{Name: "click", Batch: true, Summary: "Click by the first that is given of: text, label and role; element; x and y; selector.", Reply: "x, y, tag, text, matched"},
	func(c *op.Call, in struct {
		words
		element
		X    *float64 `arg:"x"`
		Y    *float64 `arg:"y"`
		Kind string   `arg:"kind" enum:"click right double" default:"click"`
	},
	) (job, error) {
		placed := in.X != nil && in.Y != nil
		if !in.words.given() && !in.element.given() && !placed {
			return nil, fault.New(fault.BadRequest, "click needs text, label, role, element, both x and y, or selector")
		}
		click := map[string]page.Click{"click": {Button: "left"}, "right": {Button: "right"}, "double": {Button: "left", Count: 2}}[in.Kind]
		return onTarget(c, true, func(ctx context.Context, t *hub.Tab) (_ fields, err error) {
			var target page.Target
			var matched string
			switch {
			case in.words.given():
				matched = "text"
				target, err = in.only(ctx, t, in.inFrame)
			case placed && in.Element == nil:
				matched = "coordinates"
				target, err = t.InFrame(ctx, in.FrameID, *in.X, *in.Y)
			default:
				matched = map[bool]string{true: "selector", false: "element"}[in.Element == nil]
				target, err = in.target(c)
			}
			hit := t.StartTrace()
			if err == nil {
				_, err = t.Click(ctx, target, click)
			}
			if err != nil {
				return nil, err
			}
			return fields{"x": hit.X, "y": hit.Y, "tag": strings.ToLower(hit.Tag), "text": t.Redact(hit.Text), "matched": matched}, nil
		}), nil
	})

var _ = defineTool(tool{Name: "type", Batch: true, Summary: "Add text to a field, and check that it has it.", Reply: "textLength"},
	func(c *op.Call, in struct {
		bySelector
		Text    string `arg:"text,required"`
		Clear   bool   `arg:"clear" doc:"replace what it holds"`
		PerChar bool   `arg:"perChar" doc:"without effect: it is typed key by key where the page can tell"`
	},
	) (job, error) {
		target, err := selected(in.Selector, in.FrameID)
		return onTarget(c, true, func(ctx context.Context, t *hub.Tab) (fields, error) {
			if _, err := t.Type(ctx, target, page.Typing{Text: in.Text, Append: !in.Clear, Strict: true}); err != nil {
				return nil, err
			}
			return fields{"textLength": utf8.RuneCountInString(in.Text)}, nil
		}), err
	})

var _ = defineTool(tool{Name: "key", Batch: true, Summary: "Press a key, such as Enter or Ctrl+A.", Reply: "key, code"},
	func(c *op.Call, in struct {
		Key      string `arg:"key,required"`
		Selector string `arg:"selector" doc:"where the focus is, unless it is given"`
		inFrame
	},
	) (job, error) {
		chord, err := page.ParseChord(in.Key)
		return onTarget(c, true, func(ctx context.Context, t *hub.Tab) (fields, error) {
			_, err := t.Press(ctx, page.First(in.Selector, in.FrameID), chord)
			key, code := chord.Key()
			return fields{"key": key, "code": code}, err
		}), cmp.Or(err, chord.CheckPaste())
	})

func scroll(ctx context.Context, c *op.Call, t *hub.Tab, e element, direction string, amount float64) (fields, error) {
	target, err := e.target(c)
	if target.IsZero() && e.FrameID != 0 {
		target = page.First(":root", e.FrameID)
	}
	var did string
	if err == nil {
		did, err = t.Scroll(ctx, target, direction, amount)
	}
	var view viewport
	if err == nil {
		err = t.AskOne(ctx, "viewport", e.scope(""), nil, &view)
	}
	if err != nil {
		return nil, err
	}
	out := fields{"scrollX": view.X, "scrollY": view.Y, "did": did}
	if direction == "" {
		var placed page.Item
		err = t.AskOne(ctx, "field", page.Scope{Target: target}, nil, &placed)
		out["rect"] = placed.Rect
	}
	return out, err
}

var _ = defineTool(tool{Name: "tab_scroll_into_view", Batch: true, Summary: "Bring an element into view.", Reply: "scrollX, scrollY, rect"},
	func(c *op.Call, in element) (job, error) {
		if !in.given() {
			return nil, fault.New(fault.BadRequest, "tab_scroll_into_view needs selector or element")
		}
		return onTarget(c, true, func(ctx context.Context, t *hub.Tab) (fields, error) { return scroll(ctx, c, t, in, "", 0) }), nil
	})

var _ = defineTool(tool{Name: "scroll", Batch: true, Summary: "Scroll the page or an element. An element alone is brought into view.", Reply: "scrollX, scrollY, did"},
	func(c *op.Call, in struct {
		element
		Direction string  `arg:"direction" enum:"down up left right"`
		Amount    float64 `arg:"amount" range:"1 10000000" doc:"400, unless it is given"`
	},
	) (job, error) {
		if !in.given() || in.Amount != 0 {
			in.Direction = cmp.Or(in.Direction, "down")
		}
		return onTarget(c, true, func(ctx context.Context, t *hub.Tab) (fields, error) {
			return scroll(ctx, c, t, in.element, in.Direction, cmp.Or(in.Amount, 400))
		}), nil
	})

var _ = defineTool(tool{Name: "drag", Batch: true, Summary: "Drag from an element or a point to another.", Reply: "from, to"},
	func(c *op.Call, in struct {
		FromSelector string   `arg:"from_selector"`
		FromX        *float64 `arg:"from_x"`
		FromY        *float64 `arg:"from_y"`
		ToSelector   string   `arg:"to_selector"`
		ToX          *float64 `arg:"to_x"`
		ToY          *float64 `arg:"to_y"`
		inFrame
	},
	) (job, error) {
		ends := []place{{in.FromSelector, in.FromX, in.FromY}, {in.ToSelector, in.ToX, in.ToY}}
		for i, name := range []string{"from", "to"} {
			if _, err := ends[i].target(); err != nil {
				return nil, fault.New(fault.BadRequest, "drag needs %s_selector, or both %[1]s_x and %[1]s_y", name)
			}
		}
		return onTarget(c, true, func(ctx context.Context, t *hub.Tab) (_ fields, err error) {
			var targets [2]page.Target
			for i, end := range ends {
				if targets[i] = page.First(end.Selector, in.FrameID); targets[i].IsZero() && err == nil {
					targets[i], err = t.InFrame(ctx, in.FrameID, *end.X, *end.Y)
				}
			}
			trace := t.StartTrace()
			if err == nil {
				_, err = t.Drag(ctx, targets[0], targets[1], page.Dragging{})
			}
			if err != nil {
				return nil, err
			}
			return fields{"from": trace.Pressed, "to": trace.Pointer}, nil
		}), nil
	})
