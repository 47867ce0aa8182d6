package page

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/fault"
)

// Target names one element: by a ref, a CSS selector, a point, or the focus. The zero Target is none.
type Target struct {
	ref      int
	selector string
	first    bool // the selector may match several
	frame    int  // the number of the only frame to search, if it is not 0
	at       point
	placed   bool // it is the element at that point
	focused  bool
}

// Focused is the element that has the focus.
var Focused = Target{focused: true}

// At is the element at a point of the viewport.
func At(x, y float64) Target { return Target{at: point{x, y}, placed: true} }

// First is the first element that a selector matches, as querySelector has it, in any frame or the numbered one.
func First(selector string, frame int) Target {
	if selector = strings.TrimSpace(selector); selector == "" {
		return Target{}
	}
	return Target{selector: selector, first: true, frame: frame}
}

// ParseTarget reads e12, @e12, a control as it was shown, or a selector.
func ParseTarget(text string) Target {
	text = strings.TrimSpace(text)
	bare := strings.TrimPrefix(strings.TrimLeft(strings.ToLower(narrow(text)), "[@"), "ref=")
	if digits, ok := strings.CutPrefix(bare, "e"); ok {
		if n, rest := leadingNumber(digits); n > 0 && (rest == "" || text[0] == '[' && (rest[0] == ']' || rest[0] == ' ')) {
			return Target{ref: n}
		}
	}
	return Target{selector: text}
}

// IsRef reports whether the target is a ref.
func (t Target) IsRef() bool { return t.ref != 0 }

// IsZero reports whether there is no target.
func (t Target) IsZero() bool { return t == Target{} }

func (t Target) String() string {
	switch {
	case t.ref != 0:
		return "e" + strconv.Itoa(t.ref)
	case t.placed:
		return fmt.Sprintf("the point %g,%g", t.at.X, t.at.Y)
	case t.focused:
		return "the focused element"
	}
	return Quote(t.selector, 200)
}

// locate finds the document that a target is in, and the target as the page script takes it.
func (t *Tab) locate(ctx context.Context, main *document, target Target) (*document, args, error) {
	if target.ref != 0 {
		e, err := t.Refs.element(target)
		switch {
		case err != nil:
			return nil, nil, err
		case e.doc.tab != t:
			return nil, nil, fault.New(fault.BadRequest, "%s is in %s, not in %s; use refs of one tab", target, e.doc.tab.ID, t.ID)
		case !slices.Contains(main.tree(), e.doc):
			return nil, nil, hiddenFrame(main)
		}
		return e.doc, args{"id": e.id}, nil
	}
	top, err := t.numbered(main, target.frame)
	if err != nil {
		return nil, nil, err
	}
	which := args{"selector": target.selector, "first": target.first}
	if target.selector == "" {
		if which = (args{"focus": true}); target.placed {
			which = args{"point": target.at}
		}
	}
	d := top
	for len(d.info.Frames) > 0 && (target.selector == "" || strings.Contains(target.selector, ">>>")) {
		var inner *struct {
			Frame  int  `json:"frame"`
			Target args `json:"target"`
		}
		d.need(programs)
		if err := d.call(ctx, "descend", args{"target": which}, &inner); err != nil {
			return nil, nil, err
		}
		if inner == nil {
			break
		}
		if d, which = d.children[inner.Frame], inner.Target; d == nil {
			return nil, nil, hiddenFrame(main)
		}
	}
	if d == top && target.selector != "" && target.frame == 0 {
		d, err = holder(ctx, main, target, which)
	}
	return d, which, err
}

// InEachFrame turns a selector into one target for each frame in which it matches. Anything else stays as it is.
func (t *Tab) InEachFrame(ctx context.Context, target Target) (each []Target, err error) {
	var answers []Answer
	if target.selector != "" && !strings.Contains(target.selector, ">>>") {
		answers, err = t.Ask(ctx, "count", Scope{ShownFrames: true}, args{"selector": target.selector})
	}
	for _, a := range answers {
		if string(a.Result) != "0" {
			each = append(each, First(target.selector, a.Frame))
		}
	}
	if each == nil {
		return []Target{target}, err
	}
	return each, nil
}

var pointPattern = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*[,，]\s*(\d+(?:\.\d+)?)$`)

// OrPoint takes "x,y", which is no selector, for a point of the viewport.
func (t Target) OrPoint() Target {
	m := pointPattern.FindStringSubmatch(t.selector)
	if m == nil {
		return t
	}
	x, _ := strconv.ParseFloat(m[1], 64)
	y, _ := strconv.ParseFloat(m[2], 64)
	return At(x, y)
}

// InFrame is At for a point of a numbered frame's viewport.
func (t *Tab) InFrame(ctx context.Context, frame int, x, y float64) (Target, error) {
	at := []box{{X: x, Y: y}}
	if frame != 0 {
		if _, err := t.inScope(ctx, Scope{Frame: frame}, func(ctx context.Context, d *document, _ args) (_ jsontext.Value, err error) {
			at, err = d.outermost(ctx, []box{{X: x, Y: y}})
			return nil, err
		}); err != nil {
			return Target{}, err
		}
	}
	return At(at[0].X, at[0].Y), nil
}

func hiddenFrame(main *document) error {
	return &refusal{"not_visible", "is in a frame that is hidden or does not answer; take a new snapshot", 1000, main}
}

// holder finds the document in which a selector matches. If it does in none, the main one will say so.
func holder(ctx context.Context, main *document, target Target, selector args) (found *document, err error) {
	docs := main.tree()
	// Every frame has these, and the page's own are meant.
	if slices.Contains([]string{"body", "html", ":root"}, strings.ToLower(target.selector)) {
		return main, nil
	}
	for _, d := range docs {
		if len(docs) == 1 || found != nil && target.first {
			break
		}
		var n int
		if err := unlessLeft(d.call(ctx, "count", selector, &n)); err != nil {
			return nil, err
		}
		if n > 0 && found != nil {
			return nil, fault.New(fault.BadRequest, "%s matches elements in several frames; use a ref or a narrower selector", target)
		}
		if n > 0 {
			found = d
		}
	}
	if found == nil {
		return main, nil
	}
	return found, nil
}
