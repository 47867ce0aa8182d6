package page

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

const (
	farScroll = 250 // pixels
	nearby    = 100
)

// NoChange is the text of a report that has nothing to say.
const NoChange = "(no change)"

// Report says what has changed since the session last looked. After a navigation, that is the whole view.
func (t *Tab) Report(ctx context.Context) (view View, err error) {
	// The action has waited for the server already.
	if err := t.awaitCommit(ctx, 0); err != nil && t.OpenDialog() == nil {
		return view, err
	}
	err = t.reading(ctx, Target{}, func(ctx context.Context, main *document) error {
		before := t.seen
		fresh := before == nil || before.main != main
		q := query{Budget: ViewChars, View: true, Changes: !fresh}
		if !fresh {
			q.Budget = max(before.budget, ViewChars)
		}
		now, err := t.look(ctx, main, q)
		if err != nil {
			return err
		}
		moved := !fresh && now.heading.URL != before.heading.URL
		var out []string
		if !fresh {
			out = t.changes(before, now)
		}
		// A page of a single-page app is a navigation too; a filter that only rewrites the address is not.
		if fresh || moved && (route(now.heading.URL) != route(before.heading.URL) || before.cut && now.scrollY != before.scrollY) ||
			len(strings.Join(out, "\n")) > ViewChars {
			now.budget = ViewChars
			view = t.show(now)
		} else {
			view, t.seen = now.heading, now
			view.Headed = t.away.Swap(false) || moved || now.heading.Title != before.heading.Title
			if view.Text = strings.Join(out, "\n"); len(out) == 0 && !view.Headed {
				view.Text = NoChange
			}
		}
		if main.info.Loading {
			t.note("the page is still loading")
		}
		return nil
	})
	return view, err
}

// route is the part of an address that picks the page.
func route(url string) string {
	url, fragment, _ := strings.Cut(url, "#")
	url, _, _ = strings.Cut(url, "?")
	if strings.HasPrefix(fragment, "/") {
		fragment, _, _ = strings.Cut(fragment, "?")
		return url + fragment
	}
	return url
}

// Forget makes the next report a whole view.
func (t *Tab) Forget() { t.seen = nil }

// Reintroduce makes the next report start with the tab's line. Any goroutine may call it.
func (t *Tab) Reintroduce() { t.away.Store(true) }

// Notes returns what has happened in the tab that no view shows, once.
func (t *Tab) Notes() []string {
	return locked(t, func() []string {
		notes := slices.Compact(t.notes)
		t.notes = nil
		return notes
	})
}

func keys(lines []line) []string {
	out := make([]string, len(lines))
	for i, l := range lines {
		if out[i] = l.text; l.doc.parent != nil {
			out[i] = fmt.Sprintf("%p%s", l.doc, l.text)
		}
	}
	return out
}

// changes renders the lines that are new or changed, and names those that have gone.
func (t *Tab) changes(before, now *sight) (out []string) {
	was, is := keys(before.lines), keys(now.lines)
	partial := before.partial || now.partial
	known := map[string]bool{}
	for i, key := range was {
		known[key] = known[key] || before.shown[i]
	}
	now.shown, now.cut = make([]bool, len(is)), before.cut || now.partial
	for i, key := range is {
		now.shown[i] = known[key]
	}

	// After a scroll the two sights are of different places, and what counts is what has come into view.
	moved := before.wheeled || max(before.scrollY-now.scrollY, now.scrollY-before.scrollY) > farScroll
	if moved && now.cut {
		keep, _ := nearest(now.lines, t.Refs.costs(now.lines), ViewChars-footer)
		for i, l := range now.lines {
			if keep[i] && l.away <= nearby && !now.shown[i] {
				now.shown[i] = true
				out = append(out, t.Refs.render(l.doc, l.text))
			}
		}
		return out
	}

	var gone []line
	for _, hunk := range lcs.DiffLines(was, is) {
		old := before.lines[hunk.Start:hunk.End]
		paired := len(old) == hunk.ReplEnd-hunk.ReplStart
		for i, l := range now.lines[hunk.ReplStart:hunk.ReplEnd] {
			if now.partial && l.away > now.margin/2 {
				continue // it may only have come nearer
			}
			// A line that has moved, or that read like others, says little without its place.
			at := hunk.ReplStart + i
			if i == 0 && at > 0 && (slices.Contains(was, is[at]) || paired && count(was, was[hunk.Start]) > 1) {
				out = append(out, "(after "+t.Refs.place(now.lines[at-1])+":)")
			}
			if now.shown[at] = true; paired && old[i].doc == l.doc {
				l.text = changedPart(old[i].text, l.text)
			}
			out = append(out, t.Refs.render(l.doc, l.text))
		}
		for i, l := range old {
			if slices.Contains(is, was[hunk.Start+i]) || partial && l.away > 0 {
				continue
			}
			if i < hunk.ReplEnd-hunk.ReplStart {
				l.text = onlyControls(l.text) // the new line speaks for its text
			}
			gone = append(gone, l)
		}
	}
	if text := t.Refs.goneText(gone, now); text != "" && now.partial {
		out = append(out, "(gone from view: "+text+")")
	} else if text != "" {
		out = append(out, "(gone: "+text+")")
	}
	if len(now.elsewhere) > 0 {
		out = append(out, "(out of view:)")
		for _, l := range now.elsewhere {
			out = append(out, t.Refs.render(l.doc, l.text))
		}
	}
	return out
}

func count(all []string, one string) (n int) {
	for _, s := range all {
		if s == one {
			n++
		}
	}
	return n
}

// place names a line by its start.
func (r *Refs) place(l line) string {
	if n, ok := r.numbers[l.doc][controlID(l.text)]; ok {
		return Target{ref: n}.String()
	}
	text, _, _ := strings.Cut(l.text, controlMark)
	return Quote(strings.Trim(text, "|-# "), 40)
}

func onlyControls(text string) string {
	return strings.Join(slices.DeleteFunc(segments(text), func(s string) bool { return controlID(s) == 0 }), "")
}

// changedPart cuts a changed line down to what a reader of the old one needs.
func changedPart(old, text string) string {
	was, is := segments(old), segments(text)
	var states []string
	sameShape := len(was) == len(is)
	for i := 0; sameShape && i < len(is); i++ {
		if was[i] != is[i] {
			sameShape = controlID(is[i]) != 0 && controlID(is[i]) == controlID(was[i])
			states = append(states, withoutKnownOptions(was[i], strings.TrimRight(is[i], " ")))
		}
	}
	if sameShape && len(states) > 0 {
		return strings.Join(states, " ")
	}
	if len(text) <= 160 {
		return text
	}
	start, end := 0, 0
	for start < min(len(was), len(is)) && was[start] == is[start] {
		start++
	}
	for end < min(len(was), len(is))-start && was[len(was)-1-end] == is[len(is)-1-end] {
		end++
	}
	const context = 4
	text = strings.Join(is[max(0, start-context):min(len(is), len(is)-end+context)], "")
	if start > context {
		text = "… " + text
	}
	if end > context {
		text += "…"
	}
	return text
}

// withoutKnownOptions drops a select's options if they are as before.
func withoutKnownOptions(old, control string) string {
	start, end := strings.LastIndex(control, ` options=("`), strings.LastIndex(control, ")")
	if start < 0 || end < start || !strings.Contains(old, control[start:end+1]) {
		return control
	}
	if short := control[:start] + control[end+1:]; controlEnd(short+" ") == len(short) {
		return short
	}
	return control
}

// goneText names the refs and texts of lines that have gone. Refs that the session never saw are left out.
func (r *Refs) goneText(gone []line, now *sight) string {
	present := map[element]bool{}
	for _, l := range now.lines {
		for _, segment := range segments(l.text) {
			present[element{l.doc, controlID(segment)}] = true
		}
	}
	var parts []string
	size := 0
	for i, l := range gone {
		if size > 200 {
			parts = append(parts, fmt.Sprintf("and %d more lines", len(gone)-i))
			break
		}
		var words strings.Builder
		var refs []string
		for _, segment := range segments(l.text) {
			if id := controlID(segment); id == 0 {
				words.WriteString(segment)
			} else if n, ok := r.numbers[l.doc][id]; ok && !present[element{l.doc, id}] {
				refs = append(refs, Target{ref: n}.String())
			}
		}
		if text := strings.Trim(words.String(), "|-# "); text != "" {
			refs = slices.Insert(refs, 0, Quote(text, 40))
		}
		parts = append(parts, refs...)
		size += len(strings.Join(refs, " "))
	}
	return strings.Join(parts, " ")
}
