package page

import (
	"context"
	"fmt"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
)

type point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// spot is where an element can be hit, in the tab's viewport.
type spot struct {
	point
	ID       int    `json:"id"`
	Scrolled bool   `json:"scrolled"`
	Kind     string `json:"kind"`    // of a text field
	Limited  bool   `json:"limited"` // a text field has a maxlength
	Blurs    bool   `json:"blurs"`   // a press takes the focus from a field
	Secret   bool   `json:"secret"`  // a text field is for a secret
	Pastes   bool   `json:"pastes"`  // an editor would indent what is typed
	Frame    bool   `json:"frame"`
	Name     string `json:"name"`
	Hit      *Item  `json:"hit"` // for a trace
	doc      *document
}

// aim finds a point that hits the target, through all of its frames.
func (a *action) aim(ctx context.Context, main *document, target Target, purpose string) (s spot, err error) {
	if target.placed {
		a.begin(main.tree())
		s = spot{point: target.at, doc: main}
		err = main.call(ctx, "at", args{"x": s.X, "y": s.Y, "traced": main.traced()}, &s)
		a.traceHit(s)
		return s, err
	}
	d, which, err := a.locate(ctx, main, target)
	if err != nil {
		return s, err
	}
	a.begin(d.chain())
	s.doc = d
	if err := d.call(ctx, "aim", args{"target": which, "purpose": purpose, "traced": d.traced()}, &s); err != nil {
		return s, err
	}
	if err := a.outward(ctx, &s); err != nil {
		return s, err
	}
	if s.Frame { // the input lands in a document of its own, as for a bare point
		a.begin(main.tree())
		s.ID, s.doc, s.Blurs = 0, main, false
	}
	a.traceHit(s)
	a.Aimed = s.Name
	a.showCursor(main, s.point, purpose == "click")
	// What scrolling alone brings into view is not the action's doing.
	if s.Scrolled && a.seen != nil && a.seen.main == main && a.seen.cut {
		if !a.seen.partial {
			return s, main.call(ctx, "scrollY", nil, &a.seen.scrollY)
		}
		err = a.rebase(ctx, main)
	}
	return s, err
}

// outward carries a spot from its frame's viewport to the tab's.
func (a *action) outward(ctx context.Context, s *spot) error {
	scrolled := s.Scrolled
	for d := s.doc; d.parent != nil; d = d.parent {
		if err := d.parent.call(ctx, "throughFrame", args{"frame": d.owner, "x": s.X, "y": s.Y}, s); err != nil {
			return err
		}
		scrolled = scrolled || s.Scrolled
	}
	s.Scrolled = scrolled
	return nil
}

func (a *action) mouse(kind input.DispatchMouseEventType, at point, p input.DispatchMouseEventParams) cdp.Pending[proto.Empty] {
	p.Type, p.X, p.Y = kind, at.X, at.Y
	if a.pointer = at; a.trace != nil && kind == "mousePressed" {
		a.trace.Pressed = at
	}
	return dispatch(a.Tab, input.DispatchMouseEvent, p)
}

// dispatch sends one input event.
func dispatch[P any](t *Tab, command proto.Command[P, proto.Empty], event P) cdp.Pending[proto.Empty] {
	if t.trace != nil {
		t.trace.Events, t.trace.Pointer = append(t.trace.Events, event), t.pointer
	}
	return cdp.Start(t.session(), command, event)
}

// watchSpot lets input reach only the spot's element, or anything if it is a bare point.
func watchSpot(s spot, kind string) watch {
	if s.ID == 0 {
		return watchAll(s.doc)
	}
	return watchFor(s.doc, args{"kind": kind, "id": s.ID})
}

// approach moves the pointer onto a spot, and makes sure that it arrived. The browser picks the frame for an
// event by the last picture that it drew, which lags behind a scroll.
func (a *action) approach(ctx context.Context, s spot) error {
	if s.ID == 0 {
		return a.wait(ctx, sent{a.mouse("mouseMoved", s.point, input.DispatchMouseEventParams{})})
	}
	_, err := a.deliver(ctx, watch{s.doc: {"kind": "hover", "id": s.ID}}, func(ctx context.Context) error {
		return a.wait(ctx, sent{a.mouse("mouseMoved", s.point, input.DispatchMouseEventParams{})})
	})
	if fault.Is(err, fault.NotAccepted) {
		return &refusal{fault.Obstructed, "is not reached by the pointer; take a new snapshot", int(settleLimit / time.Millisecond), s.doc}
	}
	return err
}

// Click says how to click.
type Click struct {
	Button    string // left, right or middle
	Count     int    // 2 for a double click; 0 is 1
	Modifiers Modifiers
}

var buttonBits = map[string]int64{"left": 1, "right": 2, "middle": 4, "back": 8, "forward": 16}

// sendClick presses and releases. If the press may move the target, the pointer follows it before the release.
func (a *action) sendClick(ctx context.Context, s spot, c Click) error {
	at := s.point
	p := input.DispatchMouseEventParams{Modifiers: int64(c.Modifiers)}
	// Sent together, the move does not wait for a frame.
	events := sent{a.mouse("mouseMoved", at, p)}
	p.Button = input.MouseButton(c.Button)
	for p.ClickCount < int64(max(c.Count, 1)) {
		p.ClickCount++
		down := p
		down.Buttons, down.Force = buttonBits[c.Button], 0.5
		events = append(events, a.mouse("mousePressed", at, down))
		if s.Blurs && p.ClickCount == 1 {
			err := a.wait(ctx, events)
			if events = nil; err == nil {
				err = s.doc.call(ctx, "follow", args{"id": s.ID, "x": at.X, "y": at.Y}, &at)
			}
			if err != nil {
				a.mouse("mouseReleased", at, p)
				return err
			}
		}
		events = append(events, a.mouse("mouseReleased", at, p))
	}
	return a.wait(ctx, events)
}

func (a *action) click(ctx context.Context, s spot, c Click) (verdict, error) {
	if s.doc.parent != nil {
		if err := a.approach(ctx, s); err != nil {
			return verdict{}, err
		}
	}
	return a.deliver(ctx, watchSpot(s, "click"), func(ctx context.Context) error {
		return a.sendClick(ctx, s, c)
	})
}

func (c Click) verb() string {
	switch {
	case c.Count > 1:
		return "double-clicked"
	case c.Button != "left":
		return c.Button + "-clicked"
	}
	return "clicked"
}

// Click clicks the target.
func (t *Tab) Click(ctx context.Context, target Target, c Click) (did string, err error) {
	if target.placed {
		return t.clickAt(ctx, target.at.X, target.at.Y, c)
	}
	did = c.verb() + " " + target.String()
	err = t.act(ctx, target, func(ctx context.Context, a *action) error {
		var v verdict
		var s spot
		err := t.patiently(ctx, func(main *document) (err error) {
			if s, err = a.aim(ctx, main, target, "click"); err == nil {
				v, err = a.click(ctx, s, c)
			}
			return err
		})
		if err != nil {
			if r, ok := err.(*refusal); ok && v.Landed { //nolint:errorlint // deliver returns it bare
				r.Why += ". The press reached the page; the click was held back"
			}
			return err
		}
		if c.Button == "left" && !v.Clicked && !v.unseen && !s.Frame {
			// Menus open on the press and cover their button. One that has dodged the release has done nothing.
			at := s.point
			if s.doc.parent == nil && s.doc.call(ctx, "follow", args{"id": s.ID, "x": at.X, "y": at.Y}, &at) == nil && at != s.point {
				return fault.New(fault.NotAccepted, "%s moved away between press and release, so it was not clicked; click it again", target)
			}
			did += " (the page covered or replaced it at the press)"
		}
		a.delivered = true
		return a.settle(ctx, true)
	})
	return did, err
}

// clickAt clicks whatever is at a point of the viewport.
func (t *Tab) clickAt(ctx context.Context, x, y float64, c Click) (did string, err error) {
	err = t.act(ctx, Target{}, func(ctx context.Context, a *action) error {
		main, err := t.survey(ctx)
		if err != nil {
			return err
		}
		var hit struct {
			What  string `json:"what"`
			Frame bool   `json:"frame"`
			Hit   *Item  `json:"hit"`
		}
		if err := main.call(ctx, "at", args{"x": x, "y": y, "traced": main.traced()}, &hit); err != nil {
			return err
		}
		t.traceHit(spot{point: point{x, y}, doc: main, Hit: hit.Hit})
		if hit.Frame && main.hasSilentFrame() {
			return fault.New(fault.Timeout, "a frame is loading or does not answer, and the point may be in it; try again, or use a ref")
		}
		did = fmt.Sprintf("%s %s at %g,%g", c.verb(), t.Refs.render(main, hit.What), x, y)
		a.begin(main.tree())
		t.showCursor(main, point{x, y}, true)
		if _, err := a.deliver(ctx, watchAll(main), func(ctx context.Context) error { return a.sendClick(ctx, spot{point: point{x, y}}, c) }); err != nil {
			return err
		}
		a.delivered = true
		return a.settle(ctx, true)
	})
	return did, err
}

func (d *document) hasSilentFrame() bool {
	for _, doc := range d.tree() {
		for _, owner := range doc.info.Frames {
			if doc.children[owner] == nil {
				return true
			}
		}
	}
	return false
}

// Hover moves the pointer onto the target and leaves it there.
func (t *Tab) Hover(ctx context.Context, target Target) (string, error) {
	return "hovered " + target.String(), t.act(ctx, target, func(ctx context.Context, a *action) error {
		err := t.patiently(ctx, func(main *document) error {
			s, err := a.aim(ctx, main, target, "hover")
			if err != nil {
				return err
			}
			return a.approach(ctx, s)
		})
		if err != nil {
			return err
		}
		a.delivered = true
		return a.settle(ctx, true)
	})
}
