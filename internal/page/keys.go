package page

import (
	"cmp"
	"runtime"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"tabmux/internal/fault"
)

// Modifiers is a set of held keys, in CDP's bits.
type Modifiers int64

const (
	alt Modifiers = 1 << iota
	control
	meta
	shift
)

// key is one key of a US keyboard, or a character that is on none of its keys.
type key struct {
	name    string // KeyboardEvent.key
	code    string
	keyCode int64
	text    string
	shifted bool
}

// Chord is a key with the modifiers that are held for it.
type Chord struct {
	key       key
	modifiers Modifiers
}

var modifierKeys = []struct {
	bit   Modifiers
	key   key
	names string
}{
	{control, key{name: "Control", code: "ControlLeft", keyCode: 17}, " control ctrl ctl strg ⌃ "},
	{alt, key{name: "Alt", code: "AltLeft", keyCode: 18}, " alt option opt ⌥ "},
	{shift, key{name: "Shift", code: "ShiftLeft", keyCode: 16}, " shift ⇧ "},
	{meta, key{name: "Meta", code: "MetaLeft", keyCode: 91}, " meta cmd command win windows super ⌘ "},
}

var namedKeys = []struct {
	key   key
	names string
}{
	{key{name: "Enter", keyCode: 13, text: "\r"}, " return ↵ ⏎ "},
	{key{name: "Tab", keyCode: 9}, ""},
	{key{name: "Escape", keyCode: 27}, " esc "},
	{key{name: "Backspace", keyCode: 8}, " bksp ⌫ "},
	{key{name: "Delete", keyCode: 46}, " del "},
	{key{name: "Insert", keyCode: 45}, " ins "},
	{key{name: "Home", keyCode: 36}, ""},
	{key{name: "End", keyCode: 35}, ""},
	{key{name: "PageUp", keyCode: 33}, " pgup "},
	{key{name: "PageDown", keyCode: 34}, " pgdn pgdown "},
	{key{name: "ArrowLeft", keyCode: 37}, " left leftarrow ← "},
	{key{name: "ArrowUp", keyCode: 38}, " up uparrow ↑ "},
	{key{name: "ArrowRight", keyCode: 39}, " right rightarrow → "},
	{key{name: "ArrowDown", keyCode: 40}, " down downarrow ↓ "},
	{key{name: "CapsLock", keyCode: 20}, ""},
	{key{name: "ContextMenu", keyCode: 93}, " menu "},
}

// punctuation has each key's plain and shifted character.
var punctuation = []struct {
	chars, code string
	keyCode     int64
}{
	{"  ", "Space", 32}, {"`~", "Backquote", 192}, {"-_", "Minus", 189}, {"=+", "Equal", 187},
	{"[{", "BracketLeft", 219}, {"]}", "BracketRight", 221}, {`\|`, "Backslash", 220}, {";:", "Semicolon", 186},
	{`'"`, "Quote", 222}, {",<", "Comma", 188}, {".>", "Period", 190}, {"/?", "Slash", 191},
	{"0)", "Digit0", 48}, {"1!", "Digit1", 49}, {"2@", "Digit2", 50}, {"3#", "Digit3", 51}, {"4$", "Digit4", 52},
	{"5%", "Digit5", 53}, {"6^", "Digit6", 54}, {"7&", "Digit7", 55}, {"8*", "Digit8", 56}, {"9(", "Digit9", 57},
}

// shortcut is the modifier of this platform's editing shortcuts.
func shortcut() Modifiers {
	if runtime.GOOS == "darwin" {
		return meta
	}
	return control
}

// keyFor returns the key that types r. With Shift held, it is the character above it.
func keyFor(r rune, withShift bool) key {
	if upper := unicode.ToUpper(r); r < utf8.RuneSelf && unicode.IsLetter(r) {
		if withShift {
			r = upper
		}
		return key{string(r), "Key" + string(upper), int64(upper), string(r), r == upper}
	}
	for _, p := range punctuation {
		if i := strings.IndexRune(p.chars, r); i >= 0 {
			if withShift {
				i = 1
			}
			return key{p.chars[i : i+1], p.code, p.keyCode, p.chars[i : i+1], i == 1}
		}
	}
	return key{name: string(r), text: string(r)}
}

func squeeze(name string) string {
	return strings.ToLower(strings.NewReplacer(" ", "", "_", "", "-", "").Replace(narrow(strings.TrimSpace(name))))
}

func modifierNamed(name string) (Modifiers, key) {
	name = squeeze(name)
	for _, m := range modifierKeys {
		names := m.names
		if m.bit == shortcut() {
			names += "mod controlormeta cmdorctrl commandorcontrol "
		}
		if strings.Contains(names, " "+name+" ") {
			return m.bit, m.key
		}
	}
	return 0, key{}
}

// ParseModifiers reads names such as "Ctrl" and "shift".
func ParseModifiers(names []string) (set Modifiers, err error) {
	for name := range strings.FieldsFuncSeq(strings.Join(names, ","), func(r rune) bool { return r == ',' || r == '+' }) {
		bit, _ := modifierNamed(name)
		if bit == 0 {
			return 0, fault.New(fault.BadRequest, "%s is not a modifier; use Control, Shift, Alt or Meta", Quote(name, 40))
		}
		set |= bit
	}
	return set, nil
}

// ParseChord reads a key as people spell it: Enter, a, Ctrl+A, control-shift-tab, ⌘K.
func ParseChord(spelled string) (c Chord, err error) {
	rest := strings.TrimSpace(narrow(spelled))
	if rest == "" && strings.Contains(spelled, " ") {
		rest = "space"
	}
	for {
		end, skip := strings.IndexAny(rest, "+- "), 1
		if first, size := utf8.DecodeRuneInString(rest); strings.ContainsRune("⌃⌥⇧⌘", first) && end != size {
			end, skip = size, 0
		}
		if end <= 0 || end+skip >= len(rest) {
			break
		}
		bit, _ := modifierNamed(rest[:end])
		if bit == 0 {
			break
		}
		c.modifiers |= bit
		spaced := rest[end] == ' '
		if rest = strings.TrimSpace(rest[end+skip:]); spaced && len(rest) > 1 && (rest[0] == '+' || rest[0] == '-') {
			rest = strings.TrimSpace(rest[1:])
		}
	}
	var ok bool
	if c.key, ok = keyNamed(rest, c.modifiers); !ok {
		return c, fault.New(fault.BadRequest, "%s is not a key; give one like Enter, ArrowDown, a or Ctrl+A. browser_type enters text", Quote(spelled, 60))
	}
	if c.key.shifted {
		c.modifiers |= shift
	}
	return c, nil
}

func keyNamed(name string, held Modifiers) (key, bool) {
	squeezed := squeeze(name)
	for _, k := range namedKeys {
		if squeezed == strings.ToLower(k.key.name) || strings.Contains(k.names, " "+squeezed+" ") {
			k.key.code = k.key.name
			return k.key, true
		}
	}
	if bit, k := modifierNamed(name); bit != 0 {
		return k, true
	}
	if digits, ok := strings.CutPrefix(squeezed, "f"); ok {
		if n, err := strconv.Atoi(digits); err == nil && 1 <= n && n <= 24 {
			name = "F" + strconv.Itoa(n)
			return key{name: name, code: name, keyCode: int64(111 + n)}, true
		}
	}
	for _, p := range punctuation {
		if squeezed == strings.ToLower(p.code) {
			name = p.chars[:1]
		}
	}
	if letter, ok := strings.CutPrefix(squeezed, "key"); ok && len(letter) == 1 {
		name = letter
	} else if char, ok := map[string]string{"plus": "+", "spacebar": " "}[squeezed]; ok {
		name = char
	}
	r, size := utf8.DecodeRuneInString(name)
	if size == 0 || size != len(name) || r == utf8.RuneError || unicode.IsControl(r) {
		return key{}, false
	}
	if held&^shift != 0 {
		r = unicode.ToLower(r) // "Ctrl+A" does not mean Shift
	}
	return keyFor(r, held&shift != 0), true
}

func (c Chord) String() string {
	var name strings.Builder
	for _, m := range modifierKeys {
		if c.modifiers&m.bit != 0 && (m.bit != shift || c.modifiers != shift || !c.key.shifted) {
			name.WriteString(m.key.name + "+")
		}
	}
	if c.key.name == " " {
		return name.String() + "Space"
	}
	return name.String() + c.key.name
}

// Pastes reports whether the chord would paste the clipboard on any platform.
func (c Chord) Pastes() bool {
	return c.key.code == "KeyV" && c.modifiers&(control|meta) != 0 || c.key.name == "Insert" && c.modifiers&shift != 0
}

// CheckPaste refuses such a chord, for an agent.
func (c Chord) CheckPaste() error {
	if c.Pastes() {
		return fault.New(fault.Forbidden, "%s would paste the person's clipboard, which agents may not; use browser_type", c)
	}
	return nil
}

// commands names the editing that a chord stands for. macOS does none for a synthetic key by itself, and with
// these both Ctrl and Cmd work everywhere.
func (c Chord) commands() []string {
	if c.modifiers&(control|meta) == 0 || c.modifiers&alt != 0 {
		return nil
	}
	name := c.key.code
	if c.modifiers&shift != 0 {
		name = "Shift" + name
	}
	command := map[string]string{
		"KeyA": "selectAll", "KeyZ": "undo", "ShiftKeyZ": "redo", "KeyY": "redo", "KeyC": "copy", "KeyX": "cut",
		"End": "moveToEndOfDocument", "Home": "moveToBeginningOfDocument",
	}[name]
	if command == "" {
		return nil
	}
	return []string{command}
}

// Key returns the KeyboardEvent's key and code.
func (c Chord) Key() (name, code string) { return c.key.name, c.key.code }

// With returns the chord with more modifiers held, and with another code or key code where those are given.
func (c Chord) With(held Modifiers, code string, keyCode int) Chord {
	c.modifiers |= held
	c.key.code, c.key.keyCode = cmp.Or(code, c.key.code), cmp.Or(int64(keyCode), c.key.keyCode)
	return c
}
