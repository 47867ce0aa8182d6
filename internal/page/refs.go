package page

import (
	"strconv"
	"strings"

	"tabmux/internal/fault"
)

// Refs numbers the elements that one session has been shown. A number is given out when a line is rendered for
// the session, and never again.
type Refs struct {
	last    int
	shown   map[int]element
	sweepAt int
}

type element struct {
	doc *document
	id  int
}

// Last is the highest number given out.
func (r *Refs) Last() int { return r.last }

// SkipTo keeps numbers up to n from being given out: an earlier daemon has used them.
func (r *Refs) SkipTo(n int) { r.last = max(r.last, n) }

func (r *Refs) number(d *document, id int) int {
	if n, ok := d.refs[id]; ok {
		return n
	}
	if r.shown == nil {
		r.shown = map[int]element{}
	}
	if len(d.refs) == 0 || len(r.shown) > r.sweepAt {
		r.sweep()
	}
	r.last++
	d.refs[id], r.shown[r.last] = r.last, element{d, id}
	return r.last
}

// sweep forgets documents that are gone, and the oldest refs of one that never stops making new elements.
func (r *Refs) sweep() {
	const keep = 500_000
	live := make(map[int]element)
	for n, e := range r.shown {
		if e.doc.gone.Load() || n < r.last-keep {
			delete(e.doc.refs, e.id)
		} else {
			live[n] = e
		}
	}
	r.shown, r.sweepAt = live, len(live)+keep
}

// render turns the page script's notation into the session's.
func (r *Refs) render(d *document, text string) string {
	if !strings.Contains(text, controlMark) {
		return text
	}
	out := make([]byte, 0, len(text)+16)
	for {
		before, after, found := strings.Cut(text, controlMark)
		out = append(out, before...)
		if !found {
			return string(out)
		}
		var id int
		id, text = leadingNumber(after)
		out = strconv.AppendInt(append(out, "[e"...), int64(r.number(d, id)), 10)
	}
}

// Target is a ref or a CSS selector. The zero Target is none.
type Target struct {
	ref      int
	selector string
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
	if t.ref != 0 {
		return "e" + strconv.Itoa(t.ref)
	}
	return quote(t.selector, 200)
}

// Tab returns the tab that a ref was shown in. It is nil for a selector.
func (r *Refs) Tab(target Target) (*Tab, error) {
	if target.ref == 0 {
		return nil, nil
	}
	e, err := r.element(target)
	if err != nil {
		return nil, err
	}
	return e.doc.tab, nil
}

func (r *Refs) element(target Target) (element, error) {
	e, ok := r.shown[target.ref]
	switch {
	case target.ref > r.last:
		return e, fault.New(fault.StaleRef, "%s has not been shown to this session; take a snapshot and use a ref from it", target)
	case !ok || e.doc.gone.Load():
		return e, leftPage(target)
	}
	return e, nil
}

func leftPage(target Target) error {
	return fault.New(fault.StaleRef, "%s was on a page that has since been left; take a new snapshot", target)
}
