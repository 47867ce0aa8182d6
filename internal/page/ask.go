package page

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
)

// Scope says which documents a question is for: that of a target, the numbered frame, or several.
type Scope struct {
	Target      Target
	Frame       int
	ShownFrames bool
	AllFrames   bool // hidden ones too
	// Selector is for a question about all that matches. One that steps into a frame is asked only there.
	Selector string
}

// Answer is what one document gives.
type Answer struct {
	Frame    int            `json:"frameId"`
	Document string         `json:"documentId"`
	Result   jsontext.Value `json:"result"`
	doc      *document
}

// Decode reads the answer.
func (a Answer) Decode(into any) error { return cdp.Decode(a.Result, into) }

// frameNumber is 0 for the main frame. Another keeps its number for as long as it lasts.
func (t *Tab) frameNumber(d *document) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if d.parent != nil && t.numbers[d.frame] == 0 {
		t.lastNumber++
		t.numbers[d.frame] = t.lastNumber
	}
	return t.numbers[d.frame]
}

func (t *Tab) numbered(main *document, number int) (*document, error) {
	for _, d := range main.tree() {
		if t.frameNumber(d) == number {
			return d, nil
		}
	}
	return nil, fault.New(fault.NotFound, "%s shows no frame %d; 0 is the page itself, and its snapshot lists the others", t.ID, number)
}

// inScope runs each in the documents of a scope. A frame that goes meanwhile is left out.
func (t *Tab) inScope(ctx context.Context, scope Scope, each func(ctx context.Context, d *document, target args) (jsontext.Value, error)) (answers []Answer, err error) {
	t.hiddenFrames = scope.AllFrames || scope.Frame != 0 && !t.guarded()
	defer func() { t.hiddenFrames = false }()
	err = t.reading(ctx, cmp.Or(scope.Target, First(scope.Selector, 0)), func(ctx context.Context, main *document) (err error) {
		docs, which := main.tree(), args(nil)
		if scope.Selector != "" {
			which = args{"selector": scope.Selector}
		}
		switch {
		case strings.Contains(scope.Selector, ">>>"):
			docs = docs[:1]
			docs[0], which, err = t.locate(ctx, main, First(scope.Selector, scope.Frame))
		case !scope.Target.IsZero():
			docs = docs[:1]
			docs[0], which, err = t.locate(ctx, main, scope.Target)
		case !scope.ShownFrames && !scope.AllFrames:
			docs = docs[:1]
			docs[0], err = t.numbered(main, scope.Frame)
		}
		answers = nil
		for _, d := range docs {
			if err != nil {
				break
			}
			var result jsontext.Value
			if result, err = each(ctx, d, which); err == nil {
				answers = append(answers, Answer{t.frameNumber(d), d.id, result, d})
			} else if d != docs[0] {
				err = unlessLeft(err)
			}
		}
		return err
	})
	return answers, err
}

// Ask calls one of the page script's functions for programs, which script/programs.js lists.
func (t *Tab) Ask(ctx context.Context, name string, scope Scope, arguments map[string]any) ([]Answer, error) {
	places := map[*document]any{}
	return t.inScope(ctx, scope, func(ctx context.Context, d *document, target args) (result jsontext.Value, err error) {
		d.need(programs)
		all := args{"target": target}
		if target == nil {
			all = args{}
		}
		if all["within"], err = d.within(ctx, places); err == nil && name == "controls" {
			err = d.findListeners(ctx)
		}
		if maps.Copy(all, arguments); err == nil {
			err = d.call(ctx, name, all, &result)
		}
		if t.guarded() {
			result = t.RedactJSON(result)
		}
		return result, err
	})
}

// AskOne is Ask for a scope of one document.
func (t *Tab) AskOne(ctx context.Context, name string, scope Scope, arguments map[string]any, into any) error {
	answers, err := t.Ask(ctx, name, scope, arguments)
	if err != nil {
		return err
	}
	return answers[0].Decode(into)
}

// within is Within in script/inspect.js.
func (d *document) within(ctx context.Context, known map[*document]any) (place any, err error) {
	if d.parent == nil {
		return args{"chain": []int{}, "prefix": "", "matrix": []int{1, 0, 0, 1, 0, 0}}, nil
	}
	if place = known[d]; place == nil {
		if place, err = d.parent.within(ctx, known); err == nil {
			outer := place
			d.parent.need(programs)
			place = nil
			err = d.parent.call(ctx, "insideFrame", args{"frame": d.owner, "within": outer}, &place)
		}
		known[d] = place
	}
	return place, err
}

// Rect is a box in the tab's viewport.
type Rect struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

// Item is an element in a list.
type Item struct {
	Target     Target `json:"-"`     // a ref
	ID         int    `json:"entry"` // the page script's
	Selector   string `json:"selector"`
	Tag        string `json:"tag"`
	Text       string `json:"text"`
	Rect       Rect   `json:"rect"`
	Role       string `json:"role"`
	Label      string `json:"label"`
	Type       string `json:"type"`
	Href       string `json:"href"`
	Shown      bool   `json:"shown"`
	InViewport bool   `json:"inViewport"`
}

// List asks for "query" or "controls", gives what the documents answer as one list of at most arguments["limit"],
// and counts what they matched.
func (t *Tab) List(ctx context.Context, name string, scope Scope, arguments map[string]any) (items []Item, count int, err error) {
	answers, err := t.Ask(ctx, name, scope, arguments)
	for _, a := range answers {
		var list struct {
			Count int    `json:"count"`
			Items []Item `json:"items"`
		}
		if err := a.Decode(&list); err != nil {
			return nil, 0, err
		}
		count += list.Count
		for _, item := range list.Items[:min(len(list.Items), arguments["limit"].(int)-len(items))] {
			item.Target = Target{ref: t.Refs.number(a.doc, item.ID)}
			items = append(items, item)
		}
	}
	return items, count, err
}

// Number makes the items those that Refs.Nth counts.
func (r *Refs) Number(items []Item) {
	r.listed = r.listed[:0]
	for _, item := range items {
		r.listed = append(r.listed, item.Target.ref)
	}
}

// Frame is one of a tab's frames.
type Frame struct {
	ID       int    `json:"frameId"`
	Parent   int    `json:"parentFrameId"` // -1 for the main one
	Document string `json:"documentId"`
	URL      string `json:"url"`
	Title    string `json:"title"`
}

// Frames lists those that answer, the main one first. Only the owner sees hidden ones.
func (t *Tab) Frames(ctx context.Context) (frames []Frame, err error) {
	scope := Scope{ShownFrames: true, AllFrames: !t.guarded()}
	answers, err := t.inScope(ctx, scope, func(context.Context, *document, args) (jsontext.Value, error) { return nil, nil })
	for _, a := range answers {
		frame := Frame{a.Frame, -1, a.Document, t.Redact(a.doc.info.URL), t.Redact(a.doc.info.Title)}
		if a.doc.parent != nil {
			frame.Parent = t.frameNumber(a.doc.parent)
		}
		frames = append(frames, frame)
	}
	return frames, err
}
