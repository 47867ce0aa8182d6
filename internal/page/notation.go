package page

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"tabmux/internal/cdp"
)

// The page script writes a control as controlMark, its own id, and the rest as the session reads it. A line that
// starts with frameMark stands for a frame. No page text holds either.
const (
	controlMark = "\x01"
	frameMark   = "\x02"
)

// line is one line of a document in the page script's notation.
type line struct {
	doc  *document
	text string
	away int // pixels from the viewport; -1 if it floats above the page
}

func leadingNumber(text string) (n int, rest string) {
	i := 0
	for ; i < len(text) && i < 15 && '0' <= text[i] && text[i] <= '9'; i++ {
		n = n*10 + int(text[i]-'0')
	}
	return n, text[i:]
}

// segments cuts a line into controls and words, each with the spaces that follow it.
func segments(text string) (parts []string) {
	for text != "" {
		end := controlEnd(text)
		if end == 0 {
			if end = strings.IndexAny(text, " "+controlMark); end < 0 {
				end = len(text)
			}
		}
		for end < len(text) && text[end] == ' ' {
			end++
		}
		parts, text = append(parts, text[:end]), text[end:]
	}
	return parts
}

// controlEnd returns the length of the control that text starts with, or 0.
func controlEnd(text string) int {
	if !strings.HasPrefix(text, controlMark) {
		return 0
	}
	quoted := false
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quoted:
			i++
		case c == '"':
			quoted = !quoted
		case c == ']' && !quoted:
			return i + 1
		}
	}
	return len(text)
}

// controlID returns the page script's id of a segment that is a control, or 0.
func controlID(segment string) int {
	rest, ok := strings.CutPrefix(segment, controlMark)
	if !ok {
		return 0
	}
	id, _ := leadingNumber(rest)
	return id
}

// wrap breaks a line into pieces of at most limit characters, but never inside a control.
func wrap(text string, limit int) (pieces []string) {
	if len(text) <= limit {
		return []string{text}
	}
	var piece strings.Builder
	size := 0
	flush := func() {
		if size > 0 {
			pieces = append(pieces, strings.TrimRight(piece.String(), " "))
		}
		piece.Reset()
		size = 0
	}
	for _, segment := range segments(text) {
		parts := []string{segment}
		if controlID(segment) == 0 && utf8.RuneCountInString(segment) > limit {
			parts = strings.Split(segment, "")
		}
		for _, part := range parts {
			n := utf8.RuneCountInString(part)
			if size+n > limit {
				flush()
			}
			piece.WriteString(part)
			size += n
		}
	}
	flush()
	return pieces
}

var lookalike = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\[([\s\p{Cf}@]*[et]\d)`) })

func clip(text string, limit int) string {
	for i := range text {
		if limit--; limit < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

// visible drops what could steer a terminal or reorder what a person reads.
func visible(r rune) rune {
	switch {
	case r == '\n' || r == '\t':
		return r
	case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
		return -1
	case r == '\u2028' || r == '\u2029':
		return ' '
	}
	return r
}

// Plain makes text from a page fit for one line of a reply.
func Plain(text string, limit int) string {
	text = clip(strings.Join(strings.Fields(strings.Map(visible, text)), " "), limit)
	if !strings.Contains(text, "[") {
		return text
	}
	return lookalike().ReplaceAllString(text, `[\$1`)
}

// Block makes several lines from a page fit for a reply.
func Block(text string) string {
	return lookalike().ReplaceAllString(strings.Map(visible, text), `[\$1`)
}

// Quote makes a JSON string of text from a page.
func Quote(text string, limit int) string {
	quoted, _ := cdp.Encode(clip(strings.Map(visible, text), limit))
	return lookalike().ReplaceAllString(string(quoted), `\u005b$1`)
}

// narrow turns the full-width letters and digits of East Asian keyboards into plain ones.
func narrow(text string) string { return width.Fold.String(text) }

// Heading is the line that names a tab.
func Heading(id, title, url string) string {
	if title = Plain(title, 120); title != "" {
		title += " "
	}
	return "[" + id + "] " + title + "| " + Plain(url, 300)
}
