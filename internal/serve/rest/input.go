package rest

import (
	"cmp"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/page"
)

// The routes that give input by coordinates.

var _ = define(route{
	Endpoint: "POST /input/mouse", Reach: tab, Example: `{"x":200,"y":120}`, Reply: "tabId, dispatched, result",
	Summary: "Send one mouse event, without checks.",
}, func(q *request, in struct {
	Type       string  `arg:"type" enum:"mouseMoved mousePressed mouseReleased mouseWheel" default:"mouseMoved"`
	X          float64 `arg:"x,signed"`
	Y          float64 `arg:"y,signed"`
	Button     string  `arg:"button" enum:"none left middle right back forward" default:"none"`
	Buttons    *int    `arg:"buttons" range:"0 31"`
	ClickCount *int    `arg:"clickCount" range:"0 10"`
	DeltaX     float64 `arg:"deltaX,signed"`
	DeltaY     float64 `arg:"deltaY,signed"`
	Modifiers  int     `arg:"modifiers" range:"0 15" doc:"Alt 1, Ctrl 2, Meta 4, Shift 8"`
},
) (fields, error) {
	event := fields{"type": in.Type, "x": in.X, "y": in.Y, "button": in.Button, "modifiers": in.Modifiers}
	if in.Type == "mouseWheel" {
		event["deltaX"], event["deltaY"] = in.DeltaX, in.DeltaY
	} else if in.Type != "mouseMoved" {
		event["clickCount"] = cmp.Or(in.ClickCount, new(1))
	}
	if in.Buttons != nil {
		event["buttons"] = in.Buttons
	}
	return q.onPage(func(t *hub.Tab) (fields, error) {
		result, err := q.command(t, "Input.dispatchMouseEvent", event, nil)
		return fields{"dispatched": event, "result": result}, err
	})
})

// sent runs an action, and gives the events that it sent.
func (q *request) sent(run func(*hub.Tab) (string, error)) (fields, error) {
	return q.onPage(func(t *hub.Tab) (fields, error) {
		trace := t.StartTrace()
		_, err := run(t)
		return fields{"events": trace.Events}, err
	})
}

var _ = define(route{Endpoint: "POST /input/click", Reach: tab, Example: `{"x":200,"y":120}`, Summary: "Click a point of the viewport.", Reply: "tabId, events"},
	func(q *request, in struct {
		point
		Button     string `arg:"button" enum:"left right middle" default:"left"`
		Double     bool   `arg:"double"`
		ClickCount int    `arg:"clickCount" range:"1 10"`
		Modifiers  int    `arg:"modifiers" range:"0 15" doc:"Alt 1, Ctrl 2, Meta 4, Shift 8"`
	},
	) (fields, error) {
		click := page.Click{Button: in.Button, Count: cmp.Or(in.ClickCount, map[bool]int{true: 2}[in.Double]), Modifiers: page.Modifiers(in.Modifiers)}
		return q.sent(func(t *hub.Tab) (string, error) { return t.Click(q.ctx, page.At(in.X, in.Y), click) })
	})

func either(name string, p *point, x, y *float64) (page.Target, error) {
	if p != nil {
		return page.At(p.X, p.Y), nil
	}
	if x == nil || y == nil {
		return page.Target{}, fault.New(fault.BadRequest, "give %s as {x, y}, or both %[1]sX and %[1]sY", name)
	}
	return page.At(*x, *y), nil
}

var _ = define(route{
	Endpoint: "POST /input/drag", Reach: tab, Example: `{"from":{"x":40,"y":40},"to":{"x":300,"y":40}}`, Reply: "tabId, events",
	Summary: "Drag from one point to another.",
}, func(q *request, in struct {
	From   *point   `arg:"from" doc:"{x, y}"`
	To     *point   `arg:"to" doc:"{x, y}"`
	FromX  *float64 `arg:"fromX"`
	FromY  *float64 `arg:"fromY"`
	ToX    *float64 `arg:"toX"`
	ToY    *float64 `arg:"toY"`
	Steps  int      `arg:"steps" default:"12" range:"1 1000"`
	Button string   `arg:"button" enum:"left right middle" default:"left"`
},
) (fields, error) {
	from, errFrom := either("from", in.From, in.FromX, in.FromY)
	to, errTo := either("to", in.To, in.ToX, in.ToY)
	if err := cmp.Or(errFrom, errTo); err != nil {
		return nil, err
	}
	return q.sent(func(t *hub.Tab) (string, error) {
		return t.Drag(q.ctx, from, to, page.Dragging{Button: in.Button, Steps: in.Steps})
	})
})

var _ = define(route{
	Endpoint: "POST /input/key", Reach: tab, Example: `{"key":"Enter"}`, Reply: "tabId; insertedText and result, or events",
	Summary: "Insert text where the focus is, or press a key.",
}, func(q *request, in struct {
	Text      *string `arg:"text"`
	Key       string  `arg:"key"`
	Code      string  `arg:"code"`
	Modifiers int     `arg:"modifiers" range:"0 15" doc:"Alt 1, Ctrl 2, Meta 4, Shift 8"`
	KeyCode   int     `arg:"windowsVirtualKeyCode" range:"0 255"`
},
) (fields, error) {
	if in.Text != nil && *in.Text != "" {
		return q.onPage(func(t *hub.Tab) (fields, error) {
			result, err := q.command(t, "Input.insertText", fields{"text": in.Text}, nil)
			return fields{"insertedText": in.Text, "result": result}, err
		})
	}
	if in.Key+in.Code == "" {
		return nil, fault.New(fault.BadRequest, "POST /input/key needs text or key")
	}
	chord, err := page.ParseChord(cmp.Or(in.Key, in.Code))
	if err != nil {
		return nil, err
	}
	chord = chord.With(page.Modifiers(in.Modifiers), in.Code, in.KeyCode)
	return q.sent(func(t *hub.Tab) (string, error) { return t.Press(q.ctx, page.Target{}, chord) })
})

var _ = define(route{
	Endpoint: "POST /input/wheel", Reach: tab, Example: `{"x":400,"y":300,"deltaY":600}`,
	Summary: "Turn the wheel at a point. If Chrome fails at that, a script sends the event and scrolls the box there.",
	Reply:   "tabId, dispatched, cdp{ok, timeout, error}, scroller{before, after}, fallback{ok, eventCancelled, manualScroll, target, scroller}",
}, func(q *request, in struct {
	X            float64 `arg:"x"`
	Y            float64 `arg:"y"`
	DeltaX       float64 `arg:"deltaX,signed"`
	DeltaY       float64 `arg:"deltaY,signed"`
	CDP          bool    `arg:"cdp" default:"true" doc:"false goes straight to the fallback"`
	CDPTimeoutMs int     `arg:"cdpTimeoutMs" default:"1200" range:"1 60000"`
	Fallback     string  `arg:"fallback" enum:"true false always" default:"true" doc:"always runs it as well as a wheel that worked"`
	ManualScroll bool    `arg:"manualScroll" default:"true" doc:"false has the fallback only send the event"`
},
) (fields, error) {
	if !in.CDP && in.Fallback == "false" {
		return nil, fault.New(fault.BadRequest, "with cdp and fallback both false nothing would be done; leave one out")
	}
	return q.onPage(func(t *hub.Tab) (fields, error) {
		w := page.Wheel{X: in.X, Y: in.Y, DeltaX: in.DeltaX, DeltaY: in.DeltaY}
		out := fields{"dispatched": w.Event(), "cdp": nil, "fallback": nil}
		if in.CDP {
			scroller, err := t.Wheel(q.ctx, w, time.Duration(in.CDPTimeoutMs)*time.Millisecond)
			report := fields{"ok": err == nil, "timeout": fault.Is(err, fault.Timeout)}
			if out["cdp"] = report; err != nil {
				report["error"] = fault.From(err).Error()
			} else {
				out["scroller"] = scroller
			}
			if in.Fallback == "false" || err == nil && in.Fallback != "always" {
				return out, err
			}
		}
		var report jsontext.Value
		err := t.AskOne(q.ctx, "wheelByScript", page.Scope{Target: page.At(in.X, in.Y)}, fields{"dx": in.DeltaX, "dy": in.DeltaY, "manualScroll": in.ManualScroll}, &report)
		if err == nil {
			out["fallback"] = report
		}
		return out, err
	})
})
