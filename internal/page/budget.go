package page

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// costs returns, for each line, the most characters that it takes once rendered, with its line break.
func (r *Refs) costs(lines []line) []int {
	controls := 0
	for _, l := range lines {
		controls += strings.Count(l.text, controlMark)
	}
	widest := len("[e") + len(strconv.Itoa(r.last+controls))
	costs := make([]int, len(lines))
	for i, l := range lines {
		costs[i] = utf8.RuneCountInString(l.text) + 1
		for _, after := range strings.Split(l.text, controlMark)[1:] {
			_, rest := leadingNumber(after)
			costs[i] += widest - len(controlMark) - (len(after) - len(rest))
		}
	}
	return costs
}

// nearest marks the lines that fit the budget, those nearest to the viewport first.
func nearest(lines []line, costs []int, budget int) (keep []bool, all bool) {
	order := make([]int, len(lines))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(lines[a].away, lines[b].away) })
	keep = make([]bool, len(lines))
	for n, i := range order {
		if budget -= costs[i]; budget < 0 && n > 0 {
			return keep, false
		}
		keep[i] = true
	}
	return keep, true
}

// wrapped breaks the lines that are too long to be kept or dropped whole.
func wrapped(lines []line, budget int) []line {
	limit := max(budget/2, 20)
	if !slices.ContainsFunc(lines, func(l line) bool { return len(l.text) > limit }) {
		return lines
	}
	var out []line
	for _, l := range lines {
		for _, piece := range wrap(l.text, limit) {
			out = append(out, line{l.doc, piece, l.away})
		}
	}
	return out
}

// slice renders the lines that come after offset characters, as many as fit the budget. next is the offset
// of the rest, or 0 if there is none; total is how far it has counted.
func (r *Refs) slice(lines []line, offset, budget int) (text string, next, total int) {
	var out strings.Builder
	size := 0
	for _, l := range lines {
		size += len(l.text) + 4
	}
	out.Grow(min(size, budget))
	size = 0
	for _, l := range lines {
		rendered := r.render(l.doc, l.text)
		n := utf8.RuneCountInString(rendered) + 1
		if total+n > offset {
			if size+n > budget && size > 0 {
				return strings.TrimSuffix(out.String(), "\n"), total, total
			}
			out.WriteString(rendered)
			out.WriteByte('\n')
			size += n
		}
		total += n
	}
	return strings.TrimSuffix(out.String(), "\n"), 0, total
}
