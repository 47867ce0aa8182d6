package hub

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tabmux/internal/fault"
	"tabmux/internal/guard"
)

// What a session may know of its browser, and do about it.

// others says who else is using the browser, without naming them. It needs hub.mu.
func (s *Session) others(r *Instance, all []Described) (users []string) {
	sessions := map[*Session]bool{}
	for _, other := range s.hub.sessions {
		sessions[other] = other != s && other.browser == r.browser && (len(other.tabs) > 0 || other.calls > 0)
	}
	for a := range r.accesses {
		sessions[a.session] = true
	}
	for _, raw := range r.raw {
		sessions[raw.owner] = true
	}
	if n := len(slices.DeleteFunc(slices.Collect(maps.Values(sessions)), func(uses bool) bool { return !uses })); n > 0 {
		users = append(users, fmt.Sprintf("%d other %s", n, map[bool]string{true: "session", false: "sessions"}[n == 1]))
	}
	if len(r.viewed) > 0 || r.desktopViewers.Load() > 0 || len(r.downloads) > 0 || slices.ContainsFunc(all, func(d Described) bool {
		return d.tab.shared || d.tab.TypedIn() || d.Session == "" && d.URL != guard.Blank && !strings.HasPrefix(d.URL, "chrome://new")
	}) {
		users = append(users, "the person")
	}
	return users
}

// BrowserState describes the session's browser. It wakes nothing.
func (s *Session) BrowserState(ctx context.Context) string {
	s.hub.mu.Lock()
	b, r := s.browser, s.running()
	s.hub.mu.Unlock()
	if b == nil {
		return "no browser is leased; one is at the first page"
	}
	if kind, running := s.hub.Kind(b.name); !running || r == nil {
		return fmt.Sprintf("%s (%s) is stopped", b.name, kind)
	}
	all, _ := r.list(ctx) // without it, the person's tabs are not counted
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	text := fmt.Sprintf("%s (%s%s) is running; this session has %d tabs", b.name, b.config.Kind(), map[bool]string{true: ", headless"}[r.headless], len(s.tabs))
	if users := s.others(r, all); users != nil {
		text += "; also used by " + strings.Join(users, " and ")
	}
	return text
}

// StopBrowser stops the session's browser, unless anybody else is using it. It reports whether that was running.
func (s *Session) StopBrowser(ctx context.Context) (stopped bool, err error) {
	s.hub.mu.Lock()
	r := s.running()
	s.hub.mu.Unlock()
	if r == nil {
		return false, nil
	}
	if r.process == nil && r.slot == nil {
		return false, fault.New(fault.Forbidden, "tabmux has not launched this browser, and never closes it; browser_close closes your tabs")
	}
	all, err := r.list(ctx)
	if err = cmp.Or(err, s.checkPause(), s.checkFree()); err != nil {
		return false, err
	}
	s.leave()
	stopped = r.browser.stopIf(func(r *Instance) bool {
		if users := s.others(r, all); users != nil {
			err = fault.New(fault.Busy, "the browser is in use by %s, so it stays up; browser_close closes your tabs", strings.Join(users, " and "))
		}
		return err == nil
	})
	return stopped, err
}
