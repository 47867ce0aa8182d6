package rest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/op"
	"tabmux/internal/page"
)

// The routes that act on a page. Their value is at results[0].result.

// onPage is visit, once a page that is on its way is there.
func (q *request) onPage(run func(*hub.Tab) (fields, error)) (fields, error) {
	return q.visit(func(t *hub.Tab) (fields, error) {
		if err := t.Arrive(q.ctx); err != nil {
			return nil, err
		}
		return run(t)
	})
}

// act runs an action, whose result says how it failed, as the reply does. With allFrames, it runs in each frame
// where a selector matches.
func (q *request) act(target page.Target, run func(*hub.Tab, page.Target, *page.Trace) (fields, error)) (fields, error) {
	return q.onPage(func(t *hub.Tab) (_ fields, failure error) {
		targets := []page.Target{target}
		if q.AllFrames {
			if targets, failure = t.InEachFrame(q.ctx, target); failure != nil {
				return nil, failure
			}
		}
		var results []fields
		for _, target := range targets {
			trace, result := t.StartTrace(), fields{}
			more, err := run(t, target, trace)
			maps.Copy(result, more)
			if result["ok"], failure = err == nil, cmp.Or(failure, err); err != nil {
				result["error"] = forScripts.Replace(fault.From(err).Error())
			}
			results = append(results, fields{"frameId": trace.Frame, "documentId": trace.Document, "result": result})
		}
		return fields{"results": results}, failure
	})
}

// place is an element, by selector or by point.
type place struct {
	Selector string   `arg:"selector" doc:"its first match, in any frame or shadow root; >>> steps into one"`
	X        *float64 `arg:"x"`
	Y        *float64 `arg:"y"`
}

func (p place) target() (page.Target, error) {
	if target := page.First(p.Selector, 0); !target.IsZero() {
		return target, nil
	}
	if p.X == nil || p.Y == nil {
		return page.Target{}, fault.New(fault.BadRequest, "give selector, or both x and y")
	}
	return page.At(*p.X, *p.Y), nil
}

func selected(selector string, frame int) (page.Target, error) {
	if target := page.First(selector, frame); !target.IsZero() {
		return target, nil
	}
	return page.Target{}, fault.New(fault.BadRequest, "selector is empty; give a CSS selector")
}

var _ = define(route{
	Endpoint: "POST /eval", Reach: frames, Example: `{"code":"document.title"}`, Reply: "ok, value",
	Summary: "Run JavaScript, and await its value.",
}, func(q *request, in struct {
	Code string `arg:"code,required" alias:"expression" doc:"an expression, statements, or a function to call"`
},
) (fields, error) {
	return q.onPage(func(t *hub.Tab) (fields, error) {
		answers, err := t.Run(q.ctx, in.Code, q.World == "ISOLATED", page.Scope{AllFrames: q.AllFrames})
		return fields{"results": answers}, err
	})
})

var _ = define(route{
	Endpoint: "POST /click", Reach: frames, Example: `{"selector":"#save"}`, Reply: "ok, selector, x, y, tagName, text",
	Summary: "Click an element, and wait for what that sets off.",
}, func(q *request, in struct {
	place
	Button string `arg:"button" enum:"left right middle" default:"left"`
	Double bool   `arg:"double" alias:"dblClick"`
},
) (fields, error) {
	target, err := in.target()
	if err != nil {
		return nil, err
	}
	return q.act(target, func(t *hub.Tab, target page.Target, hit *page.Trace) (fields, error) {
		if _, err := t.Click(q.ctx, target, page.Click{Button: in.Button, Count: map[bool]int{true: 2}[in.Double]}); err != nil {
			return nil, err
		}
		return fields{"selector": cmp.Or(in.Selector, hit.Selector), "x": hit.X, "y": hit.Y, "tagName": hit.Tag, "text": hit.Text}, nil
	})
})

var _ = define(route{
	Endpoint: "POST /fill", Reach: frames, Example: `{"selector":"#name","value":"Ada"}`, Reply: "ok, selector, value as the field then has it",
	Summary: "Give a field, select, checkbox or radio button a value.",
}, func(q *request, in struct {
	Selector string `arg:"selector,required"`
	Value    op.Any `arg:"value,required" doc:"text; true or false for a checkbox; a list for a multiple select"`
},
) (fields, error) {
	target, err := selected(in.Selector, 0)
	if err != nil {
		return nil, err
	}
	var values struct {
		List []string `arg:"value"`
	}
	var text string
	if cdp.Decode(in.Value, &text) == nil {
		values.List = []string{text}
	} else if err := op.DecodeFields("POST /fill", map[string]jsontext.Value{"value": jsontext.Value(in.Value)}, &values); err != nil {
		return nil, err
	}
	return q.act(target, func(t *hub.Tab, target page.Target, _ *page.Trace) (fields, error) {
		value, err := t.Fill(q.ctx, target, values.List)
		return fields{"selector": in.Selector, "value": value}, err
	})
})

// chords reads keys in a row. Modifiers are held for the key that follows them.
func chords(keys []string) (all []page.Chord, err error) {
	held := ""
	for i, name := range keys {
		if set, err := page.ParseModifiers([]string{name}); err == nil && set != 0 && i+1 < len(keys) {
			held += name + "+"
			continue
		}
		chord, err := page.ParseChord(held + name)
		if err != nil {
			return nil, err
		}
		all, held = append(all, chord), ""
	}
	return all, nil
}

var _ = define(route{
	Endpoint: "POST /key", Reach: frames, Example: `{"selector":"#search","text":"socks","key":"Enter"}`, Reply: "ok, selector, text, keys",
	Summary: "Add text to a field, then press keys.",
}, func(q *request, in struct {
	Selector string   `arg:"selector" doc:"where the focus is, unless it is given"`
	Text     string   `arg:"text"`
	Keys     []string `arg:"keys" alias:"key" doc:"Enter, Ctrl+A, or a list of such"`
},
) (fields, error) {
	presses, err := chords(in.Keys)
	if err != nil || in.Text == "" && presses == nil {
		return nil, cmp.Or(err, fault.New(fault.BadRequest, "POST /key needs text, keys or both"))
	}
	return q.act(page.First(in.Selector, 0), func(t *hub.Tab, target page.Target, hit *page.Trace) (_ fields, err error) {
		if in.Text != "" {
			_, err = t.Type(q.ctx, cmp.Or(target, page.Focused), page.Typing{Text: in.Text, Append: true, Strict: true})
			target = page.Target{}
		}
		var pressed []string
		for _, chord := range presses {
			if err == nil {
				_, err = t.Press(q.ctx, target, chord)
				target, pressed = page.Target{}, append(pressed, strings.Split(chord.String(), "+")...)
			}
		}
		return fields{"selector": cmp.Or(in.Selector, hit.Selector), "text": in.Text, "keys": slices.DeleteFunc(pressed, func(s string) bool { return s == "" })}, err
	})
})

type offset struct {
	X *float64 `json:"left,omitzero" arg:"x,signed"`
	Y *float64 `json:"top,omitzero" arg:"y,signed"`
}

var _ = define(route{
	Endpoint: "POST /scroll", Reach: frames, Example: `{"y":600}`, Reply: "ok, scrollX, scrollY, width, height",
	Summary: "Scroll an element into view, or the page or an element to or by an offset.",
}, func(q *request, in struct {
	Selector string   `arg:"selector"`
	IntoView *bool    `arg:"intoView" doc:"true, unless an offset is given; false scrolls the element's own content"`
	Block    string   `arg:"block" enum:"start center end nearest" default:"center"`
	Inline   string   `arg:"inline" enum:"start center end nearest" default:"center"`
	Behavior string   `arg:"behavior" enum:"instant smooth auto" default:"instant"`
	To       *offset  `arg:"to" doc:"{x, y}"`
	X        *float64 `arg:"x,signed" alias:"deltaX" doc:"by this much"`
	Y        *float64 `arg:"y,signed" alias:"deltaY" doc:"by this much"`
},
) (fields, error) {
	target, how := page.First(in.Selector, 0), fields{"behavior": in.Behavior}
	switch moves := in.To != nil || in.X != nil || in.Y != nil; {
	case !target.IsZero() && *cmp.Or(in.IntoView, new(!moves)):
		how["into"] = fields{"block": in.Block, "inline": in.Inline}
	case in.To != nil:
		how["to"] = in.To
	default:
		how["by"] = offset{in.X, in.Y}
	}
	return q.ask("scrollExactly", target, how)
})

var _ = define(route{
	Endpoint: "POST /wait", Reach: frames, Example: `{"text":"Saved"}`, Reply: "ok, elapsedMs",
	Summary: "Wait for an element or a text, or for a text to go. gone overrides text, and text overrides selector.",
}, func(q *request, in struct {
	Selector string `arg:"selector"`
	Visible  bool   `arg:"visible" default:"true" doc:"false takes a hidden element too"`
	Text     string `arg:"text"`
	Gone     string `arg:"gone" doc:"a text"`
	Timeout  int    `arg:"timeout" default:"5000" range:"0 600000"`
},
) (fields, error) {
	condition, limit := page.Condition{TextGone: strings.TrimSpace(in.Gone)}, time.Duration(in.Timeout)*time.Millisecond
	if condition.TextGone == "" {
		condition.Text = strings.TrimSpace(in.Text)
	}
	if condition == (page.Condition{}) {
		if condition = (page.Condition{Target: page.First(in.Selector, 0), OrHidden: !in.Visible}); condition.Target.IsZero() {
			return nil, fault.New(fault.BadRequest, "POST /wait needs selector, text or gone")
		}
	}
	if q.TimeoutMs == nil {
		q.limit.Reset(30*time.Second + limit)
	}
	start := time.Now()
	return q.act(page.Target{}, func(t *hub.Tab, _ page.Target, _ *page.Trace) (fields, error) {
		err := t.Wait(q.ctx, condition, limit)
		return fields{"elapsedMs": time.Since(start).Milliseconds()}, err
	})
})
