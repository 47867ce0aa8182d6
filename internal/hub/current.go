package hub

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/text/width"

	"golang.org/x/sync/errgroup"

	"tabmux/internal/fault"
	"tabmux/internal/page"
)

// Which tabs a session has, and which of them it works in.

// Tab returns the tab to work in: that of the ref, which becomes the current one, or else the current one. If
// there is none, a blank one is opened.
func (s *Session) Tab(ctx context.Context, target page.Target, blind bool) (*Tab, error) {
	shown, err := s.refs.Tab(target)
	if err != nil {
		return nil, err
	}
	if shown != nil {
		return s.Select(ctx, shown.ID)
	}
	s.hub.mu.Lock()
	orphaned := s.orphaned
	s.orphaned = ""
	s.hub.mu.Unlock()
	if orphaned != "" && blind {
		return nil, fault.New(fault.StaleTab, "%s, so nothing was done; take a snapshot", orphaned)
	}
	t, err := s.Existing(ctx)
	if t == nil && err == nil {
		return s.NewTab(ctx)
	}
	return t, err
}

// Existing uses the current tab. It returns nil if a new one is due.
func (s *Session) Existing(ctx context.Context) (*Tab, error) {
	s.hub.mu.Lock()
	t := s.current
	own := t != nil && t.owner == s
	s.orphaned = ""
	s.hub.mu.Unlock()
	if t != nil && t.Spent() {
		if s.leave(); own {
			_ = t.in.close(ctx, t) // a new tab is due either way
		}
		t = nil
	} else if t == nil {
		t = s.followed(ctx)
	}
	if t == nil {
		return nil, nil
	}
	return t, s.Use(ctx, t)
}

// followed is the tab that the person is looking at, for a session that may use all and has chosen none.
func (s *Session) followed(ctx context.Context) *Tab {
	s.hub.mu.Lock()
	r := s.running()
	s.hub.mu.Unlock()
	if !s.rights.AllTabs || r == nil || r.headless || s.checkFree() != nil {
		return nil
	}
	t, _ := r.selected(ctx) // without one, it gets a tab of its own
	return t
}

// Use takes a tab's turn, until the call ends or uses another.
func (s *Session) Use(ctx context.Context, t *Tab) error {
	if s.using == t {
		return nil
	}
	s.leave()
	err := t.enter(ctx, &s.viewer, s, s.rights.Record)
	if err == nil {
		s.using = t
	}
	return err
}

func (s *Session) leave() {
	if s.using != nil {
		s.using.Leave()
		s.using = nil
	}
}

// Current returns the current tab, or nil. Without one, it is the tab that this call has followed the person to.
func (s *Session) Current() *Tab {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	if t := s.using; s.current == nil && t != nil && t.owner != s && s.reaches(t) {
		return t
	}
	return s.current
}

// Refs are the session's.
func (s *Session) Refs() *page.Refs { return &s.refs }

// Browser returns the session's browser, which it launches if need be.
func (s *Session) Browser(ctx context.Context) (*Instance, error) {
	s.hub.mu.Lock()
	asleep := s.running() == nil
	s.hub.mu.Unlock()
	if asleep && s.rights.NoWake {
		return nil, fault.New(fault.BrowserLost, "the local browser has stopped, and this call did nothing; browser_lifecycle with action start finds a browser again")
	}
	return s.Wake(ctx)
}

// Wake is Browser for a caller who has asked for its start.
func (s *Session) Wake(ctx context.Context) (*Instance, error) { return s.start(ctx, s.rights.Chrome) }

// NewTab opens a blank tab, launching the browser if need be, and makes it the current one.
func (s *Session) NewTab(ctx context.Context) (*Tab, error) {
	r, err := s.Browser(ctx)
	if err == nil {
		err = cmp.Or(s.checkFree(), r.Await(ctx, s))
	}
	if err != nil {
		return nil, err
	}
	t, err := r.open(ctx, s, nil)
	if err != nil {
		return nil, err
	}
	s.hub.mu.Lock()
	s.current, s.orphaned = t, ""
	s.hub.mu.Unlock()
	return t, s.Use(ctx, t)
}

// reaches needs hub.mu.
func (s *Session) reaches(t *Tab) bool {
	return t.in.tabs[t.Target] == t && (t.owner == s || s.rights.AllTabs)
}

// TabNumber reads t3 or 3. It is 0 for anything else.
func TabNumber(id string) int {
	n, _ := strconv.Atoi(strings.TrimPrefix(strings.ToLower(strings.Trim(width.Fold.String(id), "[@] \t\r\n")), "t"))
	return max(n, 0)
}

// find needs hub.mu. An empty id means the current tab. Another session's tab is as unknown as a closed one.
func (s *Session) find(id string) (*Tab, error) {
	if id = strings.TrimSpace(id); id == "" && s.current != nil && s.orphaned == "" {
		return s.current, nil
	}
	var t *Tab
	// A bare number could be a place in the list, as Playwright's tools take it.
	if r := s.running(); r != nil && strings.ContainsAny(id, "tTｔＴ") {
		t = r.numbered(TabNumber(id))
	}
	switch {
	case t == nil || !s.reaches(t):
		return nil, fault.New(fault.StaleTab, "this session has no tab %s; browser_tabs lists those it has, as t1, t2", page.Plain(cmp.Or(id, "that is current"), 40))
	case s.confined && t != s.current:
		return nil, errConfined
	case s.locked && t != s.current:
		return nil, fault.New(fault.Forbidden, "this session is locked to %s; unlock it with browser_tabs first", s.current.ID)
	}
	return t, nil
}

// Select makes a tab the current one, and uses it. Nothing is brought to the front.
func (s *Session) Select(ctx context.Context, id string) (*Tab, error) {
	s.hub.mu.Lock()
	t, err := s.find(id)
	if err == nil {
		if t != s.current {
			t.Reintroduce()
		}
		s.current, s.orphaned = t, ""
		s.hub.touch()
	}
	s.hub.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return t, s.Use(ctx, t)
}

// Lock confines the session to its current tab, or frees it.
func (s *Session) Lock(locked bool) error {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	if s.confined && !locked {
		return errConfined
	}
	s.locked = locked && s.current != nil
	return nil
}

var errConfined = fault.New(fault.Forbidden, "the person has locked this session to one tab, and only they can undo that; work in that tab, or ask them")

// checkFree refuses what would take the session out of the person's lock.
func (s *Session) checkFree() error {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	if s.confined {
		return errConfined
	}
	return nil
}

// CloseTab closes one of the session's tabs, and reports whether it did: one that the person typed in stays open.
func (s *Session) CloseTab(ctx context.Context, id string) (t *Tab, closed bool, err error) {
	s.hub.mu.Lock()
	if t, err = s.find(id); err == nil && t.owner != s {
		err = fault.New(fault.Forbidden, "%s is not this session's own, so it stays open; select another tab", t.ID)
	}
	s.hub.mu.Unlock()
	if err = cmp.Or(err, s.checkFree(), s.checkPause()); err != nil {
		return nil, false, err
	}
	s.leave()
	return t, t.kept() == "", t.in.close(ctx, t)
}

// Close closes all of the session's tabs, and gives back its lease. It returns how many, and starts nothing.
func (s *Session) Close(ctx context.Context) (closed int, err error) {
	if err := cmp.Or(s.checkFree(), s.checkPause()); err != nil {
		return 0, err
	}
	s.leave()
	var count atomic.Int64
	err = s.eachTab(func(t *Tab) error {
		if t.kept() == "" {
			count.Add(1)
		}
		return t.in.close(ctx, t)
	})
	s.letGo()
	s.endCompany()
	_ = os.RemoveAll(s.Uploads())
	s.hub.mu.Lock()
	s.lost = false
	scripted := s.running() != nil && len(s.running().accesses) > 0
	s.hub.mu.Unlock()
	if !scripted {
		s.endLease()
	}
	return int(count.Load()), err
}

// letGo leaves the tabs of others that the session has used.
func (s *Session) letGo() {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	if s.current != nil && s.current.owner != s {
		s.current, s.locked = nil, false
	}
	if r := s.running(); r != nil {
		for _, t := range r.tabs {
			if t.driver == s {
				t.driver = t.owner
			}
		}
	}
}

func (s *Session) eachTab(do func(*Tab) error) error {
	s.hub.mu.Lock()
	tabs := slices.Clone(s.tabs)
	s.hub.mu.Unlock()
	var all errgroup.Group
	all.SetLimit(16)
	for _, t := range tabs {
		all.Go(func() error { return do(t) })
	}
	return all.Wait()
}

// lose takes a tab from the session, if it has it. The opener, or else the newest tab, takes the place of a
// current one. It needs hub.mu.
func (s *Session) lose(t *Tab, how string) {
	unannounced := slices.Contains(s.news, t)
	s.news = slices.DeleteFunc(s.news, func(other *Tab) bool { return other == t })
	if t.owner != s && s.current != t {
		return
	}
	expected := t.expected && t.owner == s
	s.tabs = slices.DeleteFunc(s.tabs, func(other *Tab) bool { return other == t })
	notice := t.ID + " " + how
	if s.current == t {
		if s.current, s.locked = nil, false; !s.confined && slices.Contains(s.tabs, t.opener) {
			s.current = t.opener
		} else if !s.confined && len(s.tabs) > 0 {
			s.current = s.tabs[len(s.tabs)-1]
		}
		if s.current != nil {
			notice += "; the current tab is now " + s.current.ID
			s.current.Reintroduce()
		}
		if !expected {
			s.orphaned = t.ID + " " + how
		}
	}
	if !expected && !unannounced {
		s.addNotice(notice)
	}
}
