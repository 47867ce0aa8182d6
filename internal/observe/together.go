package observe

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"
)

// The timings of browsing together.
const (
	ChangeHold = 5 * time.Second  // a page has to stay, to be a page_change
	TextHold   = 15 * time.Second // and to be read; also from its first mutation after that
	clickLead  = 2 * time.Second  // from a click to the change that it has caused
	nearPause  = 10 * time.Minute
)

// Element is what the person points at.
type Element struct {
	Tag       string `json:"tag"`
	ID        string `json:"id,omitempty"`
	Role      string `json:"role,omitempty"`
	AriaLabel string `json:"ariaLabel,omitempty"`
	Title     string `json:"title,omitempty"`
	Href      string `json:"href,omitempty"`
	Text      string `json:"text,omitempty"`
}

// Pointed is that with its region.
type Pointed struct {
	Region  string  `json:"region"`
	Element Element `json:"element"`
}

// Moment is one event of browsing together.
type Moment struct {
	Sequence     int       `json:"sequence"`
	Type         string    `json:"type"`
	At           time.Time `json:"at"`
	Tab          string    `json:"tabRef"`
	Title        string    `json:"title"`
	URL          string    `json:"url"`
	Target       *Pointed  `json:"target,omitzero"`
	DwellMs      int64     `json:"dwellMs,omitzero"`
	FollowsClick *bool     `json:"followsClick,omitzero"`
	*Passage
}

// Passage is a page's text.
type Passage struct {
	Text      string `json:"text"`
	Chars     int    `json:"textChars"`
	Hash      string `json:"textHash,omitempty"`
	Truncated bool   `json:"truncated"`
	Source    string `json:"source"` // main, or body
	StableMs  int64  `json:"stableMs,omitzero"`
}

// Moments decides what is worth telling, and keeps the last 100. It keeps no time of its own, and is not safe for
// concurrent use.
type Moments struct {
	Latest int
	kept   []Moment

	arrived      time.Time // at the present page
	announced    bool      // its page_change is past
	followsClick bool
	clicked      time.Time
	dwelt        Element
	neared       time.Time
	hashes       [][2]string // the last text's of each page, newest last
}

// Reset empties it. Sequence numbers go on.
func (m *Moments) Reset() { *m = Moments{Latest: m.Latest} }

// After returns the first events that follow a sequence number.
func (m *Moments) After(sequence, limit int) []Moment {
	later := slices.DeleteFunc(slices.Clone(m.kept), func(e Moment) bool { return e.Sequence <= sequence })
	return later[:min(len(later), limit)]
}

func (m *Moments) add(e Moment) {
	m.Latest++
	e.Sequence, e.At = m.Latest, e.At.UTC().Truncate(time.Millisecond)
	m.kept = append(Newest(m.kept, 99), e)
}

// Arrive notes that the person has come to another tab or address.
func (m *Moments) Arrive(now time.Time) {
	m.arrived, m.announced, m.followsClick, m.dwelt = now, false, now.Sub(m.clicked) <= clickLead, Element{}
}

// Point adds a click, a dwell or a cursor_near_agent, unless that would only repeat.
func (m *Moments) Point(e Moment) {
	switch e.Type {
	case "click":
		m.clicked = e.At
	case "dwell":
		if !m.announced || m.dwelt == e.Target.Element {
			return
		}
		m.dwelt = e.Target.Element
	default:
		if e.At.Sub(m.neared) < nearPause {
			return
		}
		m.neared = e.At
	}
	m.add(e)
}

func passage(text, source string, limit int) *Passage {
	chars := utf8.RuneCountInString(text)
	return &Passage{Text: Clip(text, limit), Chars: chars, Truncated: chars > limit, Source: source}
}

// Change adds the page_change of the present page. With a nil e the page is closed to agents, and nothing is told.
func (m *Moments) Change(e *Moment, text, source string) {
	if m.announced = true; e != nil {
		e.Type, e.DwellMs, e.FollowsClick, e.Passage = "page_change", e.At.Sub(m.arrived).Milliseconds(), new(m.followsClick), passage(text, source, 3000)
		m.add(*e)
	}
}

// Text adds a page_text, unless that page has last given the same.
func (m *Moments) Text(e Moment, text, source string) {
	known := [2]string{e.Tab + " " + e.URL, fmt.Sprintf("%.8x", sha256.Sum256([]byte(text)))}
	if slices.Contains(m.hashes, known) {
		return
	}
	m.hashes = append(Newest(slices.DeleteFunc(m.hashes, func(old [2]string) bool { return old[0] == known[0] }), 29), known)
	e.Type, e.Passage = "page_text", passage(text, source, 8000)
	e.Hash, e.StableMs = known[1], e.At.Sub(m.arrived).Milliseconds()
	m.add(e)
}
