package page

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"tabmux/internal/fault"
)

// Default sizes of a snapshot, in characters.
const (
	ViewChars = 6000
	PageChars = 24000
	findChars = 4000
	footer    = 90 // room for the line that says how to get the rest
)

// View is what a reply shows of a tab.
type View struct {
	Tab   string `json:"tab"`
	Title string `json:"title"`
	URL   string `json:"url"`
	// Headed says that the session has not seen this title and address yet, or has asked for them.
	Headed bool   `json:"headed,omitempty"`
	Text   string `json:"text"`
}

// sight is one look at a tab.
type sight struct {
	main      *document
	heading   View
	lines     []line
	shown     []bool // which lines the session got
	elsewhere []line
	boxes     map[*document][]box
	partial   bool
	margin    int
	scrollY   int
	screens   float64
	budget    int
	cut       bool // the page does not fit in a view
	version   int  // changes with any mutation
	wheeled   bool // the session has scrolled since
}

type box struct {
	ID     int     `json:"id"`
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

// query is LookOptions in script/look.js.
type query struct {
	Budget  int               `json:"budget"`
	View    bool              `json:"view,omitzero"`
	Changes bool              `json:"changes,omitzero"`
	Boxes   bool              `json:"boxes,omitzero"`
	Target  args              `json:"target,omitempty"`
	Find    map[string]string `json:"find,omitempty"`
	Once    bool              `json:"once,omitzero"` // one match is enough
	// relisten asks for listeners even where no element has come: a page may add them late.
	relisten bool
}

const (
	everything  = math.MaxInt32
	silentFrame = "(a frame that is loading or does not answer)"
	unreadPDF   = "(a PDF, whose text is not in the page; browser_take_screenshot shows it)"
)

func (t *Tab) heading(main *document) View {
	address := cmp.Or(locked(t, func() string { return t.load.unreachable }), main.info.URL)
	return View{Tab: t.ID, Title: t.Redact(main.info.Title), URL: t.Redact(address)}
}

// gateClosedRoots is findClosedRoots, after which what a new root holds has to come before the gate.
func (d *document) gateClosedRoots(ctx context.Context) (found bool, err error) {
	if found, err = d.findClosedRoots(ctx); found && err == nil {
		_, err = d.tab.survey(ctx)
	}
	return found, err
}

// look reads d and the frames in it, as the last survey found them.
func (t *Tab) look(ctx context.Context, d *document, q query) (*sight, error) {
	main := d.chain()[len(d.chain())-1]
	s := &sight{main: main, budget: q.Budget, boxes: map[*document][]box{}}
	s.heading = t.heading(main)
	if main.info.Type == "application/pdf" {
		s.lines = []line{{main, unreadPDF, 0}}
		return s, nil
	}
	return s, s.read(ctx, d, q, -1)
}

func (s *sight) read(ctx context.Context, d *document, q query, away int) error {
	var r struct {
		Text      string   `json:"text"`
		Away      []int    `json:"away"`
		Partial   bool     `json:"partial"`
		Margin    float64  `json:"margin"`
		Elsewhere string   `json:"elsewhere"`
		ScrollY   int      `json:"scrollY"`
		Screens   float64  `json:"screens"`
		Alerts    []string `json:"alerts"`
		Version   int      `json:"version"`
		Suspects  int      `json:"suspects"`
		Boxes     []box    `json:"boxes"`
	}
	for again, listen := true, q.relisten || d.info.Grown; again; listen = true {
		if listen {
			if err := d.findListeners(ctx); err != nil {
				return err
			}
			d.info.Grown = false
		}
		err := d.call(ctx, "look", q, &r)
		if again = false; err == nil && r.Suspects > 0 {
			again, err = d.gateClosedRoots(ctx)
		}
		if err != nil {
			return err
		}
	}
	s.partial, s.boxes[d] = s.partial || r.Partial, r.Boxes
	for _, alert := range r.Alerts {
		d.tab.note("the page briefly showed " + Quote(alert, 200))
	}
	s.version += r.Version
	s.margin = max(s.margin, int(r.Margin))
	if d.parent == nil {
		s.scrollY, s.screens = r.ScrollY, r.Screens
	}
	for text := range strings.Lines(r.Elsewhere) {
		s.elsewhere = append(s.elsewhere, line{d, strings.TrimSuffix(text, "\n"), 0})
	}
	q.Target = nil
	s.lines = slices.Grow(s.lines, strings.Count(r.Text, "\n")+1)
	i := 0
	for text := range strings.Lines(r.Text) {
		l := line{d, strings.TrimSuffix(text, "\n"), max(away, 0)}
		if i < len(r.Away) && (d.parent == nil || r.Away[i] > 0) {
			l.away += r.Away[i]
		}
		i++
		if owner, ok := strings.CutPrefix(l.text, frameMark); ok {
			id, _ := leadingNumber(owner)
			if child := d.children[id]; child != nil {
				err := s.read(ctx, child, q, l.away)
				if err == nil {
					continue
				}
				if !errors.Is(err, errGone) {
					return err
				}
			}
			l.text = silentFrame
		}
		s.lines = append(s.lines, l)
	}
	return nil
}

// reading runs a call that only reads. It may start again if the page navigates under it.
func (t *Tab) reading(ctx context.Context, target Target, read func(context.Context, *document) error) error {
	err := t.work(ctx, func(ctx context.Context) (err error) {
		for range 3 {
			if err = t.patiently(ctx, func(main *document) error { return read(ctx, main) }); !errors.Is(err, errGone) {
				break
			}
		}
		return err
	})
	return t.explain(target, err)
}

// show renders the part of a sight that is nearest to the viewport, and remembers it as seen.
func (t *Tab) show(s *sight) View {
	view := s.heading
	view.Headed = true
	budget := s.budget - utf8.RuneCountInString(Heading(view.Tab, view.Title, view.URL))
	lines := wrapped(s.lines, budget)
	costs := t.Refs.costs(lines)
	keep, all := nearest(lines, costs, budget)
	if s.cut = !all || s.partial; s.cut {
		keep, _ = nearest(lines, costs, budget-footer)
	}
	var out []string
	for i, l := range lines {
		if keep[i] {
			out = append(out, t.Refs.render(l.doc, l.text))
		}
	}
	switch screens := int(math.Ceil(s.screens - 1)); {
	case len(lines) == 0 && !s.partial:
		out = append(out, "(the page shows nothing)")
	case all && !s.partial:
	case screens > 1:
		out = append(out, fmt.Sprintf(`(%d more screens: scroll, browser_find, or scope="page")`, screens))
	default:
		out = append(out, `(more: scroll, browser_find, or scope="page")`)
	}
	if s.shown = keep; len(lines) != len(s.lines) {
		s.shown = make([]bool, len(s.lines))
	}
	t.seen = s
	t.away.Store(false)
	view.Text = strings.Join(out, "\n")
	return view
}

// Snapshot shows the whole page if it fits maxChars, and else what is nearest to the viewport.
func (t *Tab) Snapshot(ctx context.Context, maxChars int) (view View, err error) {
	err = t.reading(ctx, Target{}, func(ctx context.Context, main *document) error {
		s, err := t.look(ctx, main, query{Budget: maxChars, View: true, relisten: true})
		if err == nil {
			view = t.show(s)
		}
		return err
	})
	return view, err
}

// Whole shows everything in the page, or in the target, maxChars at a time.
func (t *Tab) Whole(ctx context.Context, target Target, offset, maxChars int) (view View, err error) {
	err = t.reading(ctx, target, func(ctx context.Context, main *document) (err error) {
		d, q := main, query{Budget: everything, relisten: true}
		if offset < everything/4 && maxChars < everything/4 {
			q.Budget = 2 * (offset + maxChars) // the script counts UTF-16 units and its own ids
		}
		if !target.IsZero() {
			if d, q.Target, err = t.locate(ctx, main, target); err != nil {
				return err
			}
		}
		s, err := t.look(ctx, d, q)
		if err != nil {
			return err
		}
		view = s.heading
		view.Headed = true
		budget := maxChars - utf8.RuneCountInString(Heading(view.Tab, view.Title, view.URL)) - footer
		text, next, total := t.Refs.slice(wrapped(s.lines, budget), offset, budget)
		switch view.Text = text; {
		case next > 0:
			view.Text += fmt.Sprintf("\n(more: repeat with offset=%d, or raise maxChars)", next)
		case text == "" && offset > 0:
			return fault.New(fault.BadRequest, "offset %d is past the end, which is at %d; start again without it", offset, total)
		case text == "":
			view.Text = "(it shows nothing)"
		}
		if target.IsZero() && (t.seen == nil || t.seen.main != main || t.seen.version != s.version) {
			return t.rebase(ctx, main)
		}
		return nil
	})
	return view, err
}

// rebase makes the present view the one that the next report is compared with.
func (t *Tab) rebase(ctx context.Context, main *document) error {
	s, err := t.look(ctx, main, query{Budget: ViewChars, View: true})
	if err == nil {
		_, all := nearest(s.lines, t.Refs.costs(s.lines), ViewChars)
		s.shown, s.cut = make([]bool, len(s.lines)), s.partial || !all
		t.seen = s
	}
	return err
}

// Find shows the lines of the whole page that hold the text and a control of the role.
func (t *Tab) Find(ctx context.Context, text, role string) (view View, err error) {
	err = t.reading(ctx, Target{}, func(ctx context.Context, main *document) error {
		s, err := t.search(ctx, main, query{Find: map[string]string{"text": text, "role": role}, relisten: true})
		if err != nil {
			return err
		}
		view = s.heading
		var next int
		view.Text, next, _ = t.Refs.slice(s.lines, 0, findChars)
		if next > 0 {
			view.Text += fmt.Sprintf("\n(%d more lines match: give a longer text, or a role)", len(s.lines)-1-strings.Count(view.Text, "\n"))
		} else if len(s.lines) == 0 {
			view.Text = "no match in what the page shows"
		}
		if t.seen == nil || t.seen.main != main {
			view.Headed = true
			return t.rebase(ctx, main)
		}
		return nil
	})
	return view, err
}

func (t *Tab) search(ctx context.Context, main *document, q query) (*sight, error) {
	q.Budget = everything
	s, err := t.look(ctx, main, q)
	if err == nil {
		s.lines = slices.DeleteFunc(s.lines, func(l line) bool { return l.text == silentFrame || l.text == unreadPDF })
	}
	return s, err
}
