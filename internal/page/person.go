package page

import (
	"cmp"
	"context"
	"time"
	"unicode/utf16"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
)

// The person's own hands on a tab, which go before an agent's.

const (
	personPause = 4 * time.Second // after their last input, the tab is still theirs
	personWait  = 2 * time.Second // and an agent's input waits this long for it
)

func (t *Tab) inUse() bool { return time.Since(t.person) < personPause && t.person.After(t.handedBack) }

// InUse reports whether the person is using the tab. Any goroutine may call it.
func (t *Tab) InUse() bool { return locked(t, t.inUse) }

// giveWay holds an agent's input back while the person is using the tab, and reports whether it had to.
func (t *Tab) giveWay(ctx context.Context) (waited bool, err error) {
	for deadline := timeIn(personWait); t.guarded(); waited = true {
		if !t.InUse() {
			break
		}
		if time.Now().After(deadline) {
			return true, fault.New(fault.PersonActive, "the person is using %s, so nothing was sent; try again in a few seconds, or ask them with browser_ask_person", t.ID)
		}
		left := personPause - locked(t, func() time.Duration { return time.Since(t.person) })
		if _, err := t.await(ctx, timeIn(min(left, time.Until(deadline))), func() bool { return !t.inUse() }); err != nil {
			return true, err
		}
	}
	return waited, nil
}

// HandBack says that the person is done with the tab. Any goroutine may call it.
func (t *Tab) HandBack() { t.update(func() { t.handedBack = timeIn(50 * time.Millisecond) }) }

// showCursor moves the viewer's cursor, if anybody could see it. Nothing waits for that.
func (t *Tab) showCursor(main *document, to point, presses bool) {
	if t.Name != "" && (!t.Headless || locked(t, func() bool { return len(t.audience.viewers) > 0 })) {
		main.need(company)
		main.start("cursor", args{"x": to.X, "y": to.Y, "name": t.Name, "color": t.Color, "presses": presses})
	}
}

// Gesture is one input of the person's in a live view.
type Gesture struct {
	Type      string  `json:"type"` // one of CDP's for the mouse; keyDown, keyUp, text, compose, go or dialog
	X         float64 `json:"x"`
	Y         float64 `json:"y"`
	DeltaX    float64 `json:"deltaX"`
	DeltaY    float64 `json:"deltaY"`
	Button    string  `json:"button"`
	Buttons   int     `json:"buttons"`
	Clicks    int     `json:"clicks"`
	Modifiers int64   `json:"modifiers"`
	Key       string  `json:"key"`
	Code      string  `json:"code"`
	KeyCode   int64   `json:"keyCode"`
	Text      string  `json:"text"` // for go: an address, back, forward or reload
	Accept    bool    `json:"accept"`
}

// Perform passes a gesture on at once, whoever has the tab's turn. It returns what waits for the page to have
// taken it. Any goroutine may call it.
func (t *Tab) Perform(g Gesture) (taken func(context.Context) error) {
	if g.Type != "mouseMoved" || g.Buttons != 0 {
		t.update(func() {
			t.person, t.typedIn = time.Now(), t.typedIn || g.Type == "keyDown" || g.Type == "text" || g.Type == "compose"
		})
	}
	var method string
	var params any
	switch g.Type {
	case "go":
		return func(ctx context.Context) error {
			if err := t.dismissDialog(ctx); err != nil {
				return err
			}
			_, err := t.startNavigation(ctx, g.Text)
			return err
		}
	case "dialog":
		return func(ctx context.Context) error {
			if d := t.OpenDialog(); d != nil {
				return t.closeDialog(ctx, d, g.Accept, g.Text)
			}
			return nil
		}
	case "text":
		method, params = input.InsertText.Method, args{"text": g.Text}
	case "compose":
		end := len(utf16.Encode([]rune(g.Text)))
		method, params = input.ImeSetComposition.Method, args{"text": g.Text, "selectionStart": end, "selectionEnd": end}
	case "keyDown", "keyUp":
		p := input.DispatchKeyEventParams{Type: "keyUp", Key: g.Key, Code: g.Code, WindowsVirtualKeyCode: g.KeyCode, Modifiers: g.Modifiers}
		if g.Type == "keyDown" {
			p.Type, p.Text, p.Commands = "keyDown", g.Text, Chord{key{code: g.Code}, Modifiers(g.Modifiers)}.commands()
		}
		method, params = input.DispatchKeyEvent.Method, p
	default:
		event := Wheel{g.X, g.Y, g.DeltaX, g.DeltaY}.Event()
		event["type"], event["button"], event["buttons"], event["clickCount"], event["modifiers"] = g.Type, cmp.Or(g.Button, "none"), g.Buttons, g.Clicks, g.Modifiers
		method, params = input.DispatchMouseEvent.Method, event
	}
	sent := cdp.Start(t.session(), proto.Command[any, proto.Empty]{Method: method}, params)
	return func(ctx context.Context) error {
		_, err := sent.Wait(ctx)
		return err
	}
}
