package hub

import (
	"cmp"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/observe"
	"tabmux/internal/page"
)

// Line is one of the audit log. It has no argument, and of an address only the origin.
type Line struct {
	Time      time.Time `json:"time"`
	Browser   string    `json:"browser,omitempty"`
	Session   string    `json:"session"`
	Operation string    `json:"operation"`
	Tab       string    `json:"tab,omitempty"`
	Origin    string    `json:"origin,omitempty"`
	Outcome   string    `json:"outcome"` // ok, or the error's code
	Ms        int64     `json:"ms"`
}

// Deed is a line as the dashboard's feed has it, which is kept only in memory.
type Deed struct {
	Line
	ID      int    `json:"id"`
	Who     string `json:"who"`
	Color   string `json:"color"`
	Element string `json:"element,omitempty"` // its name
}

// Begin says what the session is doing, for the person.
func (s *Session) Begin(operation string) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	s.action, s.acted, s.viewer.Aimed = operation, time.Now(), ""
	s.hub.touch()
}

// Audit logs an operation of the session. Outside its turn, it is one that did not get to run.
func (s *Session) Audit(operation string, start time.Time, err error, inTurn bool) {
	deed := Deed{Line: Line{Session: s.name, Operation: operation}, Who: s.viewer.Name, Color: s.color()}
	var t *Tab
	s.hub.mu.Lock()
	if s.browser != nil {
		deed.Browser = s.browser.name
	}
	if inTurn {
		if t, deed.Element, s.viewer.Aimed = cmp.Or(s.using, s.current), s.viewer.Aimed, ""; deed.Element != "" && t != nil {
			deed.Element = page.Plain(t.Redact(deed.Element), 60)
			s.action = operation + " “" + deed.Element + "”"
		}
	}
	s.hub.mu.Unlock()
	s.hub.audit(deed, t, start, err)
}

// AuditOwner logs a call of one of the owner's routes. t may be nil.
func (h *Hub) AuditOwner(browser, route string, t *Tab, start time.Time, err error) {
	h.audit(Deed{Line: Line{Browser: browser, Session: "(owner)", Operation: route}, Who: "Script", Color: "grey"}, t, start, err)
}

func (h *Hub) audit(deed Deed, t *Tab, start time.Time, err error) {
	deed.Time, deed.Ms, deed.Outcome = time.Now().UTC().Truncate(time.Millisecond), time.Since(start).Milliseconds(), "ok"
	if err != nil {
		deed.Outcome = string(fault.From(err).Code)
	}
	if t != nil {
		deed.Tab, deed.Origin = t.ID, guard.Origin(t.Where())
	}
	line, _ := json.Marshal(deed.Line, jsontext.AllowInvalidUTF8(true))
	_, _ = h.Audit.Write(append(line, '\n')) // a full disk must not stop the browser
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastDeed++
	deed.ID = h.lastDeed
	h.recent = append(observe.Newest(h.recent, 199), deed)
	h.touch()
}

// Deeds returns the recent ones that follow an id.
func (h *Hub) Deeds(after int) []Deed {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(observe.Newest(h.recent, h.lastDeed-after))
}
