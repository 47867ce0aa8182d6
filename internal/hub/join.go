package hub

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"tabmux/internal/chrome"
	"tabmux/internal/fault"
	"tabmux/internal/page"
)

// heldPrefix starts the name of the session of a `tabmux run`.
const heldPrefix = "run:"

// Guest is who joins a session.
type Guest struct {
	Session string           `json:"session,omitempty"` // without one, the session ends with the connection
	Browser string           `json:"browser,omitempty"`
	Private *Lease           `json:"private,omitzero"`
	WorkDir string           `json:"workDir,omitempty"` // with links resolved
	PID     int              `json:"pid,omitzero"`
	Chrome  *chrome.Settings `json:"chrome,omitzero"` // without them, it is launched as it last was
	// Door starts the name of a session that has none. "run" makes one that others can join by that name.
	Door string `json:"door,omitempty"`
}

// Join connects to a session, which it makes if need be. Nothing is launched or leased yet.
func (h *Hub) Join(g Guest) (*Session, error) {
	if g.Browser == "" && g.Private == nil {
		g.Browser = h.Default()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastUsed = time.Now()
	if s := h.sessions["#"+g.Session]; s != nil && s.held {
		s.connections++
		return s, nil
	}
	if strings.HasPrefix(g.Session, heldPrefix) {
		// Its browser may have been a private one, and another would have other logins.
		return nil, fault.New(fault.BrowserLost, "the session of this `tabmux run` has ended; run the command again")
	}
	var b *browser
	key := privatePrefix + g.WorkDir + "\x00" + g.Session
	if g.Private != nil && g.Private.Grid != nil {
		key += fmt.Sprint("\x00", *g.Private.Grid)
	}
	if g.Private == nil {
		var err error
		if b, err = h.shared(g.Browser); err != nil {
			return nil, err
		}
		key = b.name + "\x00" + g.Session
	}
	s := h.sessions[key]
	if s == nil || s.browser != b && g.Private == nil {
		h.lastSession++
		s = &Session{
			hub: h, key: key, name: g.Session, number: h.lastSession, lasting: g.Session != "", held: g.Door == "run",
			browser: b, private: g.Private, workDir: g.WorkDir, pid: g.PID, chrome: g.Chrome, turn: make(turn, 1), lastUsed: time.Now(),
			Memory: map[any]any{},
		}
		s.viewer = page.Viewer{Refs: &s.refs, Gate: s.gate}
		if !s.lasting {
			s.name = cmp.Or(g.Door, "mcp") + "-" + strconv.Itoa(cmp.Or(g.PID, s.number))
			if s.held {
				s.name = heldPrefix + strconv.Itoa(g.PID)
			}
			if h.sessions["#"+s.name] != nil {
				s.name += "-" + strconv.Itoa(s.number)
			}
			s.key = "#" + s.name
		}
		s.viewer.Name, s.viewer.Color = s.title(), inks[s.color()]
		h.sessions[s.key] = s
	}
	s.connections++
	return s, nil
}

// Name is what others join the session by. Any goroutine may call it.
func (s *Session) Name() string { return s.name }

// Leave ends a connection that Join made.
func (s *Session) Leave() {
	s.hub.mu.Lock()
	s.connections--
	s.lastUsed, s.hub.lastUsed = time.Now(), time.Now()
	last := !s.lasting && s.connections == 0
	s.hub.mu.Unlock()
	if last {
		s.end()
	}
}

// end closes the tabs that no person could have seen, leaves the others to the person, and gives back a lease.
func (s *Session) end() {
	h := s.hub
	if s.turn.take(h.ctx) != nil {
		return
	}
	defer s.turn.give()
	_ = s.eachTab(func(t *Tab) error {
		if t.in.headless {
			return t.in.close(h.ctx, t)
		}
		t.in.release(t)
		return nil
	})
	s.letGo()
	s.endCompany()
	s.endRaw()
	s.endLease()
	_ = os.RemoveAll(s.Uploads())
	h.mu.Lock()
	defer h.mu.Unlock()
	if s.connections == 0 && h.sessions[s.key] == s {
		delete(h.sessions, s.key)
	}
	s.confined = false
	h.touch()
}

// End ends a named session now, if there is one.
func (h *Hub) End(browser, name string) {
	h.mu.Lock()
	s := h.sessions[browser+"\x00"+name]
	h.mu.Unlock()
	if s != nil {
		s.end()
	}
}

// running needs hub.mu. It is nil if the session has no browser, or that is stopped.
func (s *Session) running() *Instance {
	if s.browser == nil {
		return nil
	}
	return s.browser.running
}
