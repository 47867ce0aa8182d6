package page

import (
	"context"
	"slices"
	"strings"

	"tabmux/internal/fault"
)

// Select chooses the options of a native select, by label or value.
func (t *Tab) Select(ctx context.Context, target Target, values []string) (did string, err error) {
	return t.choose(ctx, target, args{"values": values})
}

func (t *Tab) choose(ctx context.Context, target Target, choice args) (did string, err error) {
	did = "selected " + target.String()
	err = t.act(ctx, target, func(ctx context.Context, a *action) error {
		var s spot
		err := t.patiently(ctx, func(main *document) (err error) {
			if s, err = a.aim(ctx, main, target, "select"); err != nil {
				return err
			}
			err = s.doc.call(ctx, "choose", choice, nil)
			a.delivered = fault.Is(err, fault.DialogOpen) // from the page's change handler
			return err
		})
		if err != nil {
			return err
		}
		remark, err := a.readBack(ctx, s.doc, target, args{}, true)
		did += remark.text
		return err
	})
	return did, err
}

// Fill gives any kind of field a value, by the input that the kind takes, and returns what it then holds. A
// secret field gives nil.
func (t *Tab) Fill(ctx context.Context, target Target, values []string) (held any, err error) {
	var field struct {
		Kind  string `json:"kind"`
		Value any    `json:"value"`
	}
	read := func() error { return t.AskOne(ctx, "field", Scope{Target: target}, nil, &field) }
	if err := read(); err != nil {
		return nil, err
	}
	text := strings.Join(values, ",")
	switch word := strings.ToLower(strings.TrimSpace(text)); {
	case field.Kind == "select":
		_, err = t.choose(ctx, target, args{"values": values, "byValue": true})
	case len(values) != 1:
		return nil, fault.New(fault.BadRequest, "value is a list, which only a select takes")
	case field.Kind == "check":
		wanted := slices.Contains([]string{"true", "1", "on", "yes", "checked"}, word)
		if !wanted && !slices.Contains([]string{"false", "0", "off", "no", ""}, word) {
			return nil, fault.New(fault.BadRequest, "value must be true or false for %s", target)
		}
		if field.Value != wanted {
			_, err = t.Click(ctx, target, Click{Button: "left"})
		}
		if err == nil && read() == nil && field.Value != wanted {
			err = fault.New(fault.NotAccepted, "%s was clicked, and is still %v; a radio button is cleared by choosing another", target, field.Value)
		}
		return field.Value, err
	default:
		var did string
		if did, err = t.Type(ctx, target, Typing{Text: text, Strict: true}); did == "typed "+target.String() && field.Value != nil {
			return text, err
		}
	}
	if err == nil && read() != nil {
		return text, nil // the page has gone on
	}
	return field.Value, err
}
