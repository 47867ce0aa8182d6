package page

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"tabmux/internal/seeded"
)

var someSegment = rapid.OneOf(
	rapid.StringMatching(`[a-c語\]"]{1,6}`),
	rapid.Custom(func(t *rapid.T) string {
		name := Quote(rapid.StringMatching(`[ab \]"\\]{0,5}`).Draw(t, "name"), 99)
		return fmt.Sprintf("%s%d link %s]", controlMark, rapid.IntRange(1, 30).Draw(t, "id"), name)
	}),
)

func someLines(t *rapid.T, d *document) (lines []line) {
	for _, parts := range rapid.SliceOfN(rapid.SliceOfN(someSegment, 1, 12), 0, 25).Draw(t, "lines") {
		lines = append(lines, line{d, strings.Join(parts, " "), 0})
	}
	return lines
}

func newDocument() *document { return new(document) }

func TestSegmentsAreControlsAndWords(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(someSegment, 1, 9).Draw(t, "segments")
		got := segments(strings.Join(want, " "))
		if !slices.EqualFunc(got, want, func(g, w string) bool { return strings.TrimRight(g, " ") == w }) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestPagesAddUpAndKeepTheirBudget(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		refs, budget := new(Refs), rapid.IntRange(80, 400).Draw(t, "budget")
		lines := someLines(t, newDocument())
		var pages []string
		for offset := 0; len(pages) == 0 || offset > 0; {
			var text string
			if text, offset, _ = refs.slice(wrapped(lines, budget), offset, budget); utf8.RuneCountInString(text) > budget {
				t.Fatalf("%q is over budget", text)
			}
			pages = append(pages, text)
		}
		whole, _, _ := refs.slice(lines, 0, everything)
		if got := strings.Join(pages, "\n"); !slices.Equal(strings.Fields(got), strings.Fields(whole)) {
			t.Fatalf("got %q, want %q", got, whole)
		}
	})
}

func TestAReportLeavesOutNoNewControl(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		d, tab := newDocument(), &Tab{Viewer: &Viewer{Refs: new(Refs)}}
		before := &sight{lines: someLines(t, d), budget: everything}
		seen := tab.show(before).Text
		if same := tab.changes(before, &sight{lines: before.lines}); len(same) > 0 {
			t.Fatalf("nothing changed, but it says %q", same)
		}
		at := rapid.IntRange(0, len(before.lines)).Draw(t, "at")
		end := rapid.IntRange(at, len(before.lines)).Draw(t, "end")
		now := &sight{lines: slices.Concat(before.lines[:at], someLines(t, d), before.lines[end:])}
		seen += strings.Join(tab.changes(before, now), "\n")
		for _, l := range now.lines {
			for _, segment := range segments(l.text) {
				if control := tab.Refs.render(d, strings.TrimRight(segment, " ")); controlID(segment) != 0 && !strings.Contains(seen, control) {
					t.Fatalf("%s was never shown", control)
				}
			}
		}
	})
}

func TestParseTarget(t *testing.T) {
	for _, ref := range []string{"e12", "@e12", " E12\n", "ｅ１２", "[e12]", `[e12 button "Go"]`, "ref=e12"} {
		if got := ParseTarget(ref); got != (Target{ref: 12}) {
			t.Errorf("%q: %+v", ref, got)
		}
	}
	for _, selector := range []string{"em", "e12 > a", "#e12", "[e12=x]", "e0"} {
		if got := ParseTarget(selector); got != (Target{selector: selector}) {
			t.Errorf("%q: %+v", selector, got)
		}
	}
}
