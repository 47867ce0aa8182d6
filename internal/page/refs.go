package page

import (
	"maps"
	"strconv"
	"strings"

	"tabmux/internal/fault"
)

// Refs numbers the elements that one session has been shown. A number is given out when a line is rendered for
// the session, and never again.
type Refs struct {
	last    int
	shown   map[int]element
	numbers map[*document]map[int]int // from the script's ids
	sweepAt int
	listed  []int // the refs of the last list of controls, which Specter's tools count from 1
}

type element struct {
	doc *document
	id  int
}

// Last is the highest number given out.
func (r *Refs) Last() int { return r.last }

// SkipTo keeps numbers up to n from being given out: an earlier daemon has used them.
func (r *Refs) SkipTo(n int) { r.last = max(r.last, n) }

// Forget makes every ref stale.
func (r *Refs) Forget() { *r = Refs{last: r.last} }

func (r *Refs) number(d *document, id int) int {
	numbers := r.numbers[d]
	if n, ok := numbers[id]; ok {
		return n
	}
	if numbers == nil || len(r.shown) > r.sweepAt {
		r.sweep()
		if numbers = r.numbers[d]; numbers == nil {
			numbers = map[int]int{}
			r.numbers[d] = numbers
		}
	}
	r.last++
	numbers[id], r.shown[r.last] = r.last, element{d, id}
	return r.last
}

// sweep forgets documents that are gone, and the oldest refs of one that never stops making new elements.
func (r *Refs) sweep() {
	const keep = 500_000
	live := make(map[int]element)
	for n, e := range r.shown {
		if e.doc.gone.Load() || n < r.last-keep {
			delete(r.numbers[e.doc], e.id)
		} else {
			live[n] = e
		}
	}
	if r.numbers == nil {
		r.numbers = map[*document]map[int]int{}
	}
	maps.DeleteFunc(r.numbers, func(_ *document, numbers map[int]int) bool { return len(numbers) == 0 })
	r.shown, r.sweepAt = live, len(live)+keep
}

// Nth is a control of the last list that Controls gave, counted from 1.
func (r *Refs) Nth(n int) (Target, error) {
	if n < 1 || n > len(r.listed) {
		return Target{}, fault.New(fault.StaleRef, "element %d is not in the last tab_snapshot, which had %d; take a new one", n, len(r.listed))
	}
	return Target{ref: r.listed[n-1]}, nil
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
