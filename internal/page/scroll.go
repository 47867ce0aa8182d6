package page

import (
	"context"
	"fmt"
	"math"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"

	"tabmux/internal/cdp"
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
			// cdproto would leave out the delta that is zero, and Chrome wants both.
			wheel := proto.Command[args, proto.Empty]{Method: input.DispatchMouseEvent.Method}
			err = a.wait(ctx, sent{cdp.Start(a.session, wheel, args{"type": "mouseWheel", "x": s.X, "y": s.Y, "deltaX": by.X, "deltaY": by.Y})})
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
