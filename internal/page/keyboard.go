package page

import (
	"context"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chromedp/cdproto/input"

	"tabmux/internal/fault"
)

// maxKeys is the longest text that is typed key by key. A longer one is inserted, as a paste is.
const maxKeys = 200

var (
	enter     = Chord{key: key{name: "Enter", code: "Enter", keyCode: 13, text: "\r"}}
	backspace = Chord{key: key{name: "Backspace", code: "Backspace", keyCode: 8}}
)

func (a *action) keyEvent(down bool, k key, held Modifiers, commands []string) sent {
	p := input.DispatchKeyEventParams{Type: "keyUp", Key: k.name, Code: k.code, WindowsVirtualKeyCode: k.keyCode, Modifiers: int64(held)}
	if down {
		p.Type, p.Commands = "rawKeyDown", commands
		if k.text != "" && held&^shift == 0 {
			p.Type, p.Text = "keyDown", k.text
		}
	}
	return sent{dispatch(a.Tab, input.DispatchKeyEvent, p)}
}

// press sends a chord, each modifier as a key of its own.
func (a *action) press(c Chord) (events sent) {
	var held Modifiers
	for _, m := range modifierKeys {
		if c.modifiers&m.bit != 0 {
			held |= m.bit
			events = append(events, a.keyEvent(true, m.key, held, nil)...)
		}
	}
	events = append(events, a.keyEvent(true, c.key, held, c.commands())...)
	events = append(events, a.keyEvent(false, c.key, held, nil)...)
	for _, m := range modifierKeys {
		if held&m.bit != 0 {
			held &^= m.bit
			events = append(events, a.keyEvent(false, m.key, held, nil)...)
		}
	}
	return events
}

// Press presses a key wherever the focus is, which it first gives to the target, if there is one.
func (t *Tab) Press(ctx context.Context, target Target, c Chord) (string, error) {
	if err := c.CheckPaste(); err != nil && t.guarded() {
		return "", err
	}
	return "pressed " + c.String(), t.act(ctx, target, func(ctx context.Context, a *action) error {
		var main *document
		err := t.patiently(ctx, func(surveyed *document) error {
			if main = surveyed; target.IsZero() {
				return nil
			}
			d, which, err := t.locate(ctx, main, target)
			if err != nil {
				return err
			}
			return d.call(ctx, "takeFocus", args{"target": which}, nil)
		})
		if err != nil {
			return err
		}
		a.begin(main.tree())
		if _, err := a.deliver(ctx, watchAll(main), func(ctx context.Context) error { return a.wait(ctx, a.press(c)) }); err != nil {
			return err
		}
		a.delivered = true
		return a.settle(ctx, true)
	})
}

// Typing says what to type, and how.
type Typing struct {
	Text           string
	Append, Submit bool
	Strict         bool // fail if the field then holds something else: a script reads no remarks
}

// Type puts text in a field, reads it back, and says so if the field holds something else.
func (t *Tab) Type(ctx context.Context, target Target, in Typing) (did string, err error) {
	did = "typed " + target.String()
	in.Text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(in.Text)
	err = t.act(ctx, target, func(ctx context.Context, a *action) error {
		var s spot
		err := t.patiently(ctx, func(main *document) (err error) {
			if s, err = a.aim(ctx, main, target, "type"); err == nil && s.Kind == "rich" {
				// Editors that keep a model of their own learn where the caret is from the pointer.
				_, err = a.click(ctx, s, Click{Button: "left"})
			}
			return err
		})
		if err != nil {
			return err
		}
		if s.Secret {
			t.typingSecret(in.Text)
		}
		expected := args{}
		if s.Kind == "whole" {
			err = s.doc.call(ctx, "setWhole", args{"text": in.Text}, nil)
		} else {
			if s.Kind == "line" {
				// A line break would send the form.
				if in.Text = strings.TrimRight(in.Text, "\n"); strings.Contains(in.Text, "\n") {
					in.Text, did = strings.ReplaceAll(in.Text, "\n", " "), did+" with spaces for line breaks"
				}
			}
			expected = args{"text": in.Text, "append": in.Append}
			err = a.enterText(ctx, s, in)
		}
		if err != nil {
			return err
		}
		remark, err := a.readBack(ctx, s.doc, target, expected, !in.Submit)
		if err != nil {
			return err
		}
		if remark.lost && in.Submit {
			return fault.New(fault.NotAccepted, "%s%s. Enter was not pressed", did, remark.text)
		}
		if remark.differs && in.Strict {
			a.delivered = false
			return fault.New(fault.NotAccepted, "%s%s", did, remark.text)
		}
		typed := did
		if did += remark.text; !in.Submit {
			return nil
		}
		a.delivered = false
		if _, err := a.deliver(ctx, watchFor(s.doc, args{"kind": "keys", "field": true, "onward": true}), func(ctx context.Context) error {
			return a.wait(ctx, a.press(enter))
		}); err != nil {
			return err
		}
		did, a.delivered = typed+" and pressed Enter"+remark.text, true
		return a.settle(ctx, true)
	})
	return did, err
}

// maxLines is how many are inserted as typed. Chrome lays the field out after each, in time that grows with their square.
const maxLines = 100

func (a *action) enterText(ctx context.Context, s spot, in Typing) error {
	var field struct {
		Filled bool `json:"filled"`
	}
	if err := s.doc.call(ctx, "focus", args{"append": in.Append}, &field); err != nil {
		return err
	}
	if in.Text == "" && (in.Append || !field.Filled) {
		return nil
	}
	// Editors would close brackets and make lists of typed keys, and a page without key listeners cannot tell.
	byKey := s.Kind != "rich" && utf8.RuneCountInString(in.Text) <= maxKeys && (s.Limited || s.doc.listensForKeys(ctx))
	bulk := strings.Count(in.Text, "\n") > maxLines || s.Pastes && in.Text != ""
	v, err := a.deliver(ctx, watchFor(s.doc, args{"kind": "keys", "field": true}), func(ctx context.Context) error {
		var first []Chord
		switch {
		case in.Append && field.Filled, bulk && !field.Filled: // a key also shows that the field takes input
			first = append(first, Chord{key{name: "End", code: "End", keyCode: 35}, shortcut()})
		case s.Kind == "rich" && field.Filled:
			first = append(first, Chord{keyFor('a', false), shortcut()})
		}
		clears := !in.Append && field.Filled && (byKey || bulk || in.Text == "" || s.Kind == "rich")
		if clears {
			first = append(first, backspace)
		}
		for _, c := range first {
			if err := a.wait(ctx, a.press(c)); err != nil {
				return err
			}
			// What a field puts back in place of nothing, a 0 or a mask, is typed over.
			if err := s.doc.call(ctx, "pace", args{"select": c == backspace}, nil); err != nil {
				return err
			}
		}
		if bulk {
			if err := s.doc.call(ctx, "paste", args{"text": in.Text}, &in.Text); err != nil {
				return err
			}
		}
		return a.sendText(ctx, s.doc, strokes(in.Text, byKey && !bulk))
	})
	if v.unseen && err == nil && a.OpenDialog() != nil {
		return fault.New(fault.DialogOpen, "typing was cut short: %s", a.OpenDialog())
	}
	return err
}

// strokes cuts text into single characters that have a key, and runs of all others. A line break is never a
// key: in a chat box that would send the message.
func strokes(text string, byKey bool) (parts []string) {
	for text != "" {
		end := len(text)
		if byKey {
			if end = strings.IndexFunc(text, hasKey); end < 0 {
				end = len(text)
			}
		}
		end = max(end, 1)
		parts, text = append(parts, text[:end]), text[end:]
	}
	return parts
}

func hasKey(r rune) bool { return r < utf8.RuneSelf && unicode.IsPrint(r) }

// sendText sends all strokes at once, unless the first shows that the page needs time after each.
func (a *action) sendText(ctx context.Context, d *document, parts []string) error {
	var events sent
	slow := true
	for i, part := range parts {
		if r := rune(part[0]); len(part) == 1 && hasKey(r) {
			k, held := keyFor(r, false), Modifiers(0)
			if k.shifted {
				held = shift
			}
			events = append(append(events, a.keyEvent(true, k, held, nil)...), a.keyEvent(false, k, held, nil)...)
		} else {
			// Inserted text does not queue behind keys, nor keys behind it.
			err := a.wait(ctx, events)
			if events = nil; err == nil {
				err = a.wait(ctx, sent{dispatch(a.Tab, input.InsertText, input.InsertTextParams{Text: part})})
			}
			if err != nil {
				return err
			}
		}
		if slow && i+1 < len(parts) {
			if err := errors.Join(a.wait(ctx, events), d.call(ctx, "pace", nil, &slow)); err != nil {
				return err
			}
			events = nil
		}
	}
	return a.wait(ctx, events)
}

type remark struct {
	text    string
	lost    bool // some of the text is not in the field
	differs bool // and other text is
}

// readBack lets the page settle, and then compares what the field holds with what it was given.
func (a *action) readBack(ctx context.Context, d *document, target Target, expected args, last bool) (remark, error) {
	a.delivered = last
	commits := a.commits
	if err := a.settle(ctx, last); err != nil {
		return remark{}, err
	}
	var r struct {
		Outcome string `json:"outcome"`
		Holding string `json:"holding"`
	}
	if !locked(a.Tab, func() bool { return a.navigating() || a.load.commits != commits }) {
		if err := unlessLeft(d.call(ctx, "readBack", expected, &r)); err != nil {
			return remark{}, err
		}
	}
	holding := a.Refs.render(d, r.Holding)
	switch r.Outcome {
	case "same":
		return remark{}, nil
	case "formatted":
		return remark{text: "; the page formatted it as " + holding}, nil
	case "partly":
		return remark{text: "; the editor shows only a part of its text, and that is as given"}, nil
	case "spread":
		return remark{text: "; the page spread it over several fields, up to " + holding}, nil
	case "differs":
		return remark{"; but it differs from what was given: the field holds " + holding, true, holding != `""`}, nil
	case "refused":
		return remark{}, fault.New(fault.NotAccepted, "%s did not take the value, and holds %s; the page may want another form of it", target, holding)
	}
	return remark{text: "; the field then went away, so it could not be read back", lost: true}, nil
}
