package page

import (
	"cmp"
	"context"
	"math"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
)

// drag is a pressed pointer on its way. It becomes an HTML5 drag when the page starts one.
type drag struct {
	*action
	data    *input.DragData
	entered bool
	Dragging
}

// Dragging says how to drag.
type Dragging struct {
	Button string // left, unless it is given
	Steps  int    // of the pointer, evenly along the way
}

func (d *drag) held() input.DispatchMouseEventParams {
	return input.DispatchMouseEventParams{Button: input.MouseButton(d.Button), Buttons: buttonBits[d.Button], ClickCount: 1, Force: 0.5}
}

// Drag drags one target onto another, whether the page follows the pointer or uses HTML5 drag and drop.
func (t *Tab) Drag(ctx context.Context, from, to Target, how Dragging) (string, error) {
	how.Button = cmp.Or(how.Button, "left")
	return "dragged " + from.String() + " to " + to.String(), t.act(ctx, from, func(ctx context.Context, a *action) error {
		// Otherwise an HTML5 drag would be the OS's, and follow the person's real pointer.
		cdp.Start(t.session(), input.SetInterceptDrags, input.SetInterceptDragsParams{Enabled: true})
		defer cdp.Start(t.session(), input.SetInterceptDrags, input.SetInterceptDragsParams{})
		t.update(func() { t.dragData = nil })

		d := &drag{action: a, Dragging: how}
		var start, end spot
		var main *document
		subject := to
		err := t.patiently(ctx, func(surveyed *document) (err error) {
			main, subject = surveyed, to
			if end, err = a.aim(ctx, main, to, "drop"); err != nil {
				return err
			}
			subject = from
			if start, err = a.aim(ctx, main, from, "hover"); err != nil {
				return err
			}
			if err := a.approach(ctx, start); err != nil {
				return err
			}
			_, err = a.deliver(ctx, watchSpot(start, "press"), func(ctx context.Context) error {
				return a.wait(ctx, sent{a.mouse("mousePressed", start.point, d.held())})
			})
			if err != nil {
				d.release(start.point)
			}
			return err
		})
		if err != nil {
			return t.explain(subject, err)
		}
		if err := d.carry(ctx, main, start, end); err != nil {
			cdp.Start(t.session(), input.CancelDragging, proto.Empty{})
			a.mouse("mouseMoved", start.point, d.held())
			d.release(start.point)
			return t.explain(to, err)
		}
		return d.drop(ctx, main, to)
	})
}

func (d *drag) release(at point) cdp.Pending[proto.Empty] {
	return d.mouse("mouseReleased", at, input.DispatchMouseEventParams{Button: input.MouseButton(d.Button), ClickCount: 1})
}

// carry takes the pressed pointer to the target, in steps, as libraries want to see a drag start and go on.
func (d *drag) carry(ctx context.Context, main *document, start, end spot) error {
	along := func(from, to point, pixels float64) point {
		share := min(1, pixels/max(1, math.Hypot(to.X-from.X, to.Y-from.Y)))
		return point{from.X + (to.X-from.X)*share, from.Y + (to.Y-from.Y)*share}
	}
	toward := end.point
	if start.Scrolled {
		toward = point{start.X + 12, start.Y}
	}
	for _, pixels := range []float64{6, 12} {
		if err := d.move(ctx, along(start.point, toward, pixels)); err != nil {
			return err
		}
	}
	if _, err := d.quiet(ctx, timeIn(settleLimit)); err != nil {
		return err
	}
	// The drag may have moved the target. A layer that it has put over everything is no obstacle.
	if end.ID != 0 {
		if again, err := d.aim(ctx, main, Target{ref: d.Refs.number(end.doc, end.ID)}, "drop"); err == nil {
			end = again
		} else if start.Scrolled || !isRefusal(err, fault.Obstructed) && !isRefusal(err, fault.Timeout) {
			return err
		}
	}
	d.showCursor(main, end.point, false)
	var way []point
	for i := 1; i < d.Steps; i++ {
		way = append(way, along(d.pointer, end.point, math.Hypot(end.X-d.pointer.X, end.Y-d.pointer.Y)*float64(i)/float64(d.Steps)))
	}
	if way == nil {
		way = []point{along(end.point, d.pointer, 4)}
	}
	for _, p := range append(way, end.point, end.point) {
		if err := d.move(ctx, p); err != nil {
			return err
		}
	}
	_, err := d.quiet(ctx, timeIn(settleLimit))
	return err
}

func (d *drag) move(ctx context.Context, to point) error {
	if d.data = locked(d.Tab, func() *input.DragData { return d.dragData }); d.data == nil {
		if err := d.wait(ctx, sent{d.mouse("mouseMoved", to, d.held())}); err != nil {
			return err
		}
		return d.documents[0].call(ctx, "frame", nil, nil)
	}
	d.pointer = to
	var events sent
	if !d.entered {
		events, d.entered = append(events, d.dragEvent("dragEnter")), true
	}
	return d.wait(ctx, append(events, d.dragEvent("dragOver")))
}

func (d *drag) dragEvent(kind input.DispatchDragEventType) cdp.Pending[proto.Empty] {
	return dispatch(d.Tab, input.DispatchDragEvent, input.DispatchDragEventParams{Type: kind, X: d.pointer.X, Y: d.pointer.Y, Data: d.data})
}

func (d *drag) drop(ctx context.Context, main *document, to Target) error {
	v, err := d.deliver(ctx, watchAll(main), func(ctx context.Context) error {
		if d.data == nil {
			return d.wait(ctx, sent{d.release(d.pointer)})
		}
		if err := d.wait(ctx, sent{d.dragEvent("drop")}); err != nil {
			return err
		}
		return d.documents[0].call(ctx, "frame", nil, nil)
	})
	if d.data == nil && locked(d.Tab, func() bool { return d.dragData != nil }) {
		cdp.Start(d.session(), input.CancelDragging, proto.Empty{}) // one that the page began too late would hold the pointer
	}
	if d.data != nil && !v.Dropped && !v.unseen && (err == nil || fault.Is(err, fault.NotAccepted)) {
		return fault.New(fault.NotAccepted, "%s did not take the drop; take a snapshot to see where things stand", to)
	}
	if err != nil {
		return err
	}
	d.delivered = true
	return d.settle(ctx, true)
}
