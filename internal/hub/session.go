package hub

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"tabmux/internal/cdp"
	"tabmux/internal/chrome"
	"tabmux/internal/fault"
	"tabmux/internal/page"
)

const maxWaitingCalls = 200

// Session is one agent or script, with its tabs. Its methods are called inside Do, unless they say otherwise.
type Session struct {
	hub     *Hub
	key     string
	name    string
	number  int
	lasting bool // it has a name, and outlives its connections
	held    bool // by `tabmux run`
	private *Lease
	workDir string
	pid     int
	chrome  *chrome.Settings
	turn    turn // held during a call
	refs    page.Refs
	viewer  page.Viewer
	using   *Tab // whose turn it has
	// Memory is what operations keep between its calls. It needs the turn.
	Memory map[any]any

	browser     *browser // nil for a private session without a lease
	rights      Rights   // of its last call
	connections int
	calls       int // running or waiting
	lastUsed    time.Time
	tabs        []*Tab
	current     *Tab
	question    *question   // for the person
	confined    bool        // the lock is the person's
	paused      atomic.Bool // by the person
	action      string      // the last, in words
	acted       time.Time
	locked      bool   // to current
	orphaned    string // how the current tab has changed under the session, until it has been told
	lost        bool   // the browser crashed, and the session has not been told
	news        []*Tab
	notices     []string
}

// Rights are what a caller brings to a call. Callers with different ones can share a session.
type Rights struct {
	AllTabs       bool
	Record        bool // its tabs keep logs
	KeepRecording bool // and stay attached for that
	Chrome        *chrome.Settings
	NoWake        bool // only Wake starts its browser
	// File refuses the path of a file: page. Without it, all are closed.
	File func(path string) error
}

// Seen is what a caller has been shown, perhaps by another daemon.
type Seen struct {
	LastRef int `json:"lastRef,omitzero"` // the highest
	// Elsewhere says that its last call went to another browser, whose refs must not be taken for this one's.
	Elsewhere bool `json:"elsewhere,omitzero"`
}

// Do runs one call of the session, and returns the highest ref. Calls take turns, so nothing interleaves.
func (s *Session) Do(ctx context.Context, rights Rights, seen Seen, call func() error) (int, error) {
	h := s.hub
	h.mu.Lock()
	s.calls++
	full := s.calls > maxWaitingCalls
	h.mu.Unlock()
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		s.calls--
		s.lastUsed, h.lastUsed = time.Now(), time.Now()
	}()
	if full {
		return seen.LastRef, fault.New(fault.Busy, "%d calls of this session are waiting; send more when they are answered", maxWaitingCalls)
	}
	if err := s.turn.take(ctx); err != nil {
		return seen.LastRef, err
	}
	defer s.turn.give()
	defer s.leave()
	if s.refs.Last() == 0 && seen.LastRef > 0 && !seen.Elsewhere {
		s.notify("this session or its daemon had ended since your last call, and its earlier tabs with it")
	}
	if s.refs.SkipTo(seen.LastRef); seen.Elsewhere {
		s.refs.Forget()
	}

	h.mu.Lock()
	lost := s.lost
	s.lost, s.rights = false, rights
	if s.current != nil && !s.reaches(s.current) {
		s.lose(s.current, "is not this session's")
	}
	unproxied := s.running().checkProxy(s.settings(rights.Chrome))
	h.mu.Unlock()
	if unproxied != nil {
		return s.refs.Last(), unproxied
	}
	if lost {
		return s.refs.Last(), fault.New(fault.BrowserLost, "the browser ended, and this session's tabs with it; this call did nothing. %s", s.afresh())
	}
	err := call()
	return s.refs.Last(), err
}

// Explain turns the errors of a browser that has ended during a call into the one that says so.
func (s *Session) Explain(err error) error {
	h := s.hub
	h.mu.Lock()
	r := s.running()
	h.mu.Unlock()
	if errors.Is(err, cdp.ErrClosed) && r != nil {
		select {
		case <-r.Conn.Done():
			r.forgetTabs() // so that the session is not told twice
		default:
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if !s.lost && !errors.Is(err, cdp.ErrClosed) {
		return err
	}
	s.lost = false
	return fault.New(fault.BrowserLost, "the browser ended during the call, so its outcome is unknown. %s", s.afresh())
}

func (s *Session) afresh() string {
	if s.private != nil && s.private.Grid != nil {
		return "Navigate to get another from the Grid, without the logins made in that one"
	}
	return "Navigate to start afresh: logins are kept"
}
