package page

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"

	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
)

type scrollPosition struct {
	Point *point  `json:"point"`
	At    float64 `json:"at"`
	Size  float64 `json:"size"`
	Room  float64 `json:"room"`
}

// Scroll turns the wheel over the box that scrolls for the target, or over the page. Without pixels it goes
// most of a screen. Without a direction, a target that does not scroll itself is brought into view.
func (t *Tab) Scroll(ctx context.Context, target Target, direction string, pixels float64) (did string, err error) {
	err = t.act(ctx, target, func(ctx context.Context, a *action) error {
		err := t.patiently(ctx, func(main *document) (err error) {
			d, which := main, args(nil)
			if !target.IsZero() {
				if d, which, err = t.locate(ctx, main, target); err != nil {
					return err
				}
			}
			a.begin(d.chain())
			if direction == "" {
				did = "scrolled " + target.String() + " into view"
				return d.call(ctx, "reveal", args{"target": which}, nil)
			}
			did, err = a.wheel(ctx, d, which, direction, pixels)
			return err
		})
		if err != nil {
			return err
		}
		if a.delivered = true; t.seen != nil {
			t.seen.wheeled = true
		}
		return a.settle(ctx, true)
	})
	return did, err
}

func (a *action) wheel(ctx context.Context, d *document, which args, direction string, pixels float64) (string, error) {
	unit := map[string]point{"up": {0, -1}, "down": {0, 1}, "left": {-1, 0}, "right": {1, 0}}[direction]
	aim := args{"dx": unit.X, "dy": unit.Y}
	if which != nil {
		aim["target"] = which
	}
	var from, to scrollPosition
	if err := d.call(ctx, "aimWheel", aim, &from); err != nil {
		return "", err
	}
	if pixels == 0 {
		pixels = math.Round(from.Size * 0.85)
	}
	// A box at its end would hand the wheel on to the page.
	left := from.At
	if unit.X+unit.Y > 0 {
		left = from.Room - from.At
	}
	var err error
	if by := (point{unit.X * pixels, unit.Y * pixels}); from.Point == nil || left < 1 && from.Room > 0 {
		err = d.call(ctx, "scrollBy", args{"dx": by.X, "dy": by.Y}, nil)
	} else {
		s := spot{point: *from.Point, doc: d}
		if err = a.outward(ctx, &s); err == nil {
			err = a.wait(ctx, sent{Wheel{s.X, s.Y, by.X, by.Y}.send(a.Tab)})
		}
	}
	if err == nil {
		err = d.call(ctx, "scrolledTo", args{"from": from.At}, &to)
	}
	switch moved := math.Abs(to.At - from.At); {
	case moved > 0:
		return fmt.Sprintf("scrolled %s %g px, to %.0f%%", direction, moved, 100*math.Abs(to.At)/max(to.Room, 1)), err
	case from.Room == 0:
		return "did not scroll: nothing here scrolls " + direction, err
	case left < 1:
		return "did not scroll: already at the end going " + direction, err
	}
	return "did not scroll: the page holds its position; a dialog may need closing first", err
}

// Wheel is a turn of the wheel at a point.
type Wheel struct{ X, Y, DeltaX, DeltaY float64 }

// Event is it as CDP takes it. cdproto would leave out the delta that is zero, and Chrome wants both.
func (w Wheel) Event() map[string]any {
	return args{"type": "mouseWheel", "x": w.X, "y": w.Y, "deltaX": w.DeltaX, "deltaY": w.DeltaY}
}

func (w Wheel) send(t *Tab) cdp.Pending[proto.Empty] {
	return dispatch(t, proto.Command[map[string]any, proto.Empty]{Method: input.DispatchMouseEvent.Method}, w.Event())
}

// Wheel turns it, and returns where the box under it stood before and after. Chrome has limit to answer.
func (t *Tab) Wheel(ctx context.Context, w Wheel, limit time.Duration) (scroller map[string]jsontext.Value, err error) {
	scroller = map[string]jsontext.Value{}
	report := func(when string) error {
		var metrics jsontext.Value
		err := t.AskOne(ctx, "wheelReport", Scope{Target: At(w.X, w.Y)}, args{"dx": w.DeltaX, "dy": w.DeltaY, "after": when == "after"}, &metrics)
		scroller[when] = metrics
		return err
	}
	if err := report("before"); err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeoutCause(ctx, limit, fault.New(fault.Timeout, "Chrome did not take the wheel within %s", limit))
	defer cancel()
	if _, err = w.send(t).Wait(limited); fault.Is(err, fault.Timeout) {
		event, _ := cdp.Encode(w.Event())
		t.logEvent(cdp.Event{Method: "Input.dispatchMouseEvent.timeout", Params: event})
	}
	// A wheel that was only slow to be answered must not be followed by another.
	if report("after") == nil && !bytes.Equal(scroller["before"], scroller["after"]) {
		err = nil
	}
	return scroller, err
}
