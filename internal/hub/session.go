package hub

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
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
	chrome  chrome.Settings
	turn    turn // held during a call
	refs    page.Refs

	browser     *browser // nil for a private session without a lease
	connections int
	calls       int // running or waiting
	lastUsed    time.Time
	tabs        []*Tab
	current     *Tab
	locked      bool // to current
	orphaned    *Tab // the current tab that closed, until the session has been told
	lost        bool // the browser crashed, and the session has not been told
	news        []*Tab
	notices     []string
}

// Do runs one call of the session. Calls take turns, so nothing interleaves. lastRef is the highest ref that
// the caller has been shown, perhaps by an earlier daemon; Do returns the new one.
func (s *Session) Do(ctx context.Context, lastRef int, call func() error) (int, error) {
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
		return lastRef, fault.New(fault.Busy, "%d calls of this session are waiting; send more when they are answered", maxWaitingCalls)
	}
	if err := s.turn.take(ctx); err != nil {
		return lastRef, err
	}
	defer s.turn.give()
	s.refs.SkipTo(lastRef)

	h.mu.Lock()
	lost := s.lost
	s.lost = false
	h.mu.Unlock()
	if lost {
		return s.refs.Last(), fault.New(fault.BrowserLost, "the browser ended, and this session's tabs with it; this call did nothing. Navigate to start afresh: logins are kept")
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
	return fault.New(fault.BrowserLost, "the browser ended during the call, so its outcome is unknown. Navigate to start afresh: logins are kept")
}

// Tab returns the tab to work in: that of the ref, which becomes the current one, or else the current one. If
// there is none, a blank one is opened.
func (s *Session) Tab(ctx context.Context, settings chrome.Settings, target page.Target, blind bool) (*Tab, error) {
	shown, err := s.refs.Tab(target)
	if err != nil {
		return nil, err
	}
	if shown != nil {
		return s.Select(shown.ID)
	}
	s.hub.mu.Lock()
	t, orphaned := s.current, s.orphaned
	s.orphaned = nil
	s.hub.mu.Unlock()
	if orphaned != nil && blind {
		return nil, fault.New(fault.StaleTab, "%s has closed, so nothing was done; take a snapshot", orphaned.ID)
	}
	if t != nil && t.Spent() {
		_ = t.in.close(ctx, t) // a new tab is due either way
		t = nil
	}
	if t == nil {
		return s.NewTab(ctx, settings)
	}
	return t, nil
}

// Current returns the current tab, or nil.
func (s *Session) Current() *Tab {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	return s.current
}

// NewTab opens a blank tab, launching the browser if need be, and makes it the current one.
func (s *Session) NewTab(ctx context.Context, settings chrome.Settings) (*Tab, error) {
	r, err := s.start(ctx, &settings)
	if err != nil {
		return nil, err
	}
	t, err := r.open(ctx, s, nil)
	if err != nil {
		return nil, err
	}
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	s.current, s.orphaned = t, nil
	return t, nil
}

// find needs hub.mu. An empty id means the current tab. Another session's tab is as unknown as a closed one.
func (s *Session) find(id string) (*Tab, error) {
	if id = strings.ToLower(strings.Trim(id, "[@] \t\r\n")); id == "" && s.current != nil && s.orphaned == nil {
		return s.current, nil
	}
	i := slices.IndexFunc(s.tabs, func(t *Tab) bool { return t.ID == id })
	switch {
	case i < 0:
		return nil, fault.New(fault.StaleTab, "this session has no tab %s; browser_tabs lists those it has, as t1, t2", page.Plain(cmp.Or(id, "that is current"), 40))
	case s.locked && s.tabs[i] != s.current:
		return nil, fault.New(fault.Forbidden, "this session is locked to %s; unlock it with browser_tabs first", s.current.ID)
	}
	return s.tabs[i], nil
}

// Select makes a tab the current one. Nothing is brought to the front.
func (s *Session) Select(id string) (*Tab, error) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	t, err := s.find(id)
	if err != nil {
		return nil, err
	}
	if t != s.current {
		t.Reintroduce()
	}
	s.current, s.orphaned = t, nil
	return t, nil
}

// Lock confines the session to its current tab, or frees it.
func (s *Session) Lock(locked bool) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	s.locked = locked && s.current != nil
}

// CloseTab closes one of the session's tabs, and reports whether it did: one that the person typed in stays open.
func (s *Session) CloseTab(ctx context.Context, id string) (t *Tab, closed bool, err error) {
	s.hub.mu.Lock()
	t, err = s.find(id)
	s.hub.mu.Unlock()
	if err != nil {
		return nil, false, err
	}
	return t, !t.TypedIn(), t.in.close(ctx, t)
}

// Close closes all of the session's tabs, and gives back its lease. It returns how many, and starts nothing.
func (s *Session) Close(ctx context.Context) (closed int, err error) {
	err = s.eachTab(func(t *Tab) error {
		if !t.TypedIn() {
			closed++
		}
		return t.in.close(ctx, t)
	})
	s.hub.mu.Lock()
	s.lost = false
	scripted := s.running() != nil && len(s.running().accesses) > 0
	s.hub.mu.Unlock()
	if !scripted {
		s.endLease()
	}
	return closed, err
}

// Admit refuses an address that the session may not open.
func (s *Session) Admit(address string) error { return s.hub.Admit(address) }

func (s *Session) eachTab(do func(*Tab) error) (err error) {
	s.hub.mu.Lock()
	tabs := slices.Clone(s.tabs)
	s.hub.mu.Unlock()
	for _, t := range tabs {
		err = cmp.Or(err, do(t))
	}
	return err
}

// drop needs hub.mu. The opener, or else the newest tab, takes the place of a current one.
func (s *Session) drop(t *Tab) {
	if t.in.tabs[t.Target] != t {
		return
	}
	delete(t.in.tabs, t.Target)
	close(t.closed)
	t.in.lastUsed = time.Now()
	s.tabs = slices.DeleteFunc(s.tabs, func(other *Tab) bool { return other == t })
	unannounced := slices.Contains(s.news, t)
	s.news = slices.DeleteFunc(s.news, func(other *Tab) bool { return other == t })
	notice := t.ID + " has closed"
	if s.current == t {
		if s.current, s.locked = nil, false; slices.Contains(s.tabs, t.opener) {
			s.current = t.opener
		} else if len(s.tabs) > 0 {
			s.current = s.tabs[len(s.tabs)-1]
		}
		if s.current != nil {
			notice += "; the current tab is now " + s.current.ID
			s.current.Reintroduce()
		}
		if !t.expected {
			s.orphaned = t
		}
	}
	if !t.expected && !unannounced {
		s.addNotice(notice)
	}
}
