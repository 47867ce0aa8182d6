package page

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"tabmux/internal/seeded"
)

func TestKeysAsPeopleSpellThem(t *testing.T) {
	for want, spellings := range map[string][]string{
		"Control+a":         {"Ctrl+A", "control+a", "CTRL-a", " ctrl + a\r\n", "Ｃｔｒｌ＋Ａ", "Ctrl A", "Control+KeyA", "⌃A"},
		"Meta+Enter":        {"Cmd+Enter", "command+return", "⌘↵", "⌘+Enter"},
		"Control+Shift+Tab": {"shift+ctrl+tab"},
		"Control+Shift++":   {"Ctrl++", "ctrl + +", "Ctrl+Plus"},
		"Control+-":         {"Ctrl+-", "ctrl--", "Ctrl+Minus"},
		"PageDown":          {"Page Down", "page_down", "pgdn", "page-down"},
		"ArrowUp":           {"up", "Arrow Up", "↑"},
		"Space":             {" ", "space", "Spacebar"},
		"A":                 {"A", "Shift+a"},
		"+":                 {"+"},
		"F5":                {"f5"},
		"Shift":             {"shift"},
		"я":                 {"я"},
	} {
		for _, spelled := range spellings {
			if c, err := ParseChord(spelled); err != nil || c.String() != want {
				t.Errorf("%q: got %v, %v; want %s", spelled, c, err, want)
			}
		}
	}
	for _, spelled := range []string{"", "hello", "Ctrl+", "a+b", "F99", "\x00"} {
		if c, err := ParseChord(spelled); err == nil {
			t.Errorf("%q was read as %v", spelled, c)
		}
	}
}

func TestAChordIsReadBackFromItsName(t *testing.T) {
	parts := []string{"Ctrl", "alt", "SHIFT", "⌘", "+", "-", " ", "a", "V", "1", "é", "Tab", "f2", "\xff"}
	seeded.Check(t, func(t *rapid.T) {
		for range 50 {
			spelled := strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 6).Draw(t, "parts"), "")
			if c, err := ParseChord(spelled); err == nil {
				if again, err := ParseChord(c.String()); err != nil || again != c {
					t.Fatalf("%q is %+v, named %q, which is %+v, %v", spelled, c, c, again, err)
				}
			}
		}
	})
}

func TestStrokesKeepTheText(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		if got := strings.Join(strokes(text, rapid.Bool().Draw(t, "byKey")), ""); got != text {
			t.Fatalf("got %q", got)
		}
	})
}

func FuzzChord(f *testing.F) {
	for _, seed := range []string{"Ctrl+Shift+a", "⌘ V", "Alt++", "F12", "é"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, spelled string) {
		if c, err := ParseChord(spelled); err == nil {
			if again, err := ParseChord(c.String()); err != nil || again != c {
				t.Fatalf("%q is %+v, named %q, which is %+v, %v", spelled, c, c, again, err)
			}
		}
	})
}
