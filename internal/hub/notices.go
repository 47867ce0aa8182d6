package hub

import (
	"context"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/target"

	"tabmux/internal/cdp"
	"tabmux/internal/guard"
	"tabmux/internal/page"
)

// TabInfo is one line of a tab list.
type TabInfo struct {
	ID      string `json:"id"`
	Title   string `json:"title"`
	URL     string `json:"url"`
	Current bool   `json:"current,omitempty"`
	Locked  bool   `json:"locked,omitempty"`
}

// Tabs lists the session's tabs. It asks the browser and not the pages, so a hung page is listed too. Any
// goroutine may call it.
func (s *Session) Tabs(ctx context.Context) []TabInfo {
	s.hub.mu.Lock()
	tabs := slices.Clone(s.tabs)
	s.hub.mu.Unlock()
	return s.Describe(ctx, tabs...)
}

// Reachable lists the tabs that the session may use: its own, or all.
func (s *Session) Reachable(ctx context.Context) ([]TabInfo, error) {
	if !s.rights.AllTabs {
		return s.Tabs(ctx), nil
	}
	r, err := s.Browser(ctx)
	if err != nil {
		return nil, err
	}
	listed, err := r.list(ctx)
	tabs := make([]*Tab, len(listed))
	for i, l := range listed {
		tabs[i] = l.tab
	}
	return s.Describe(ctx, tabs...), err
}

// Describe gives the lines of some tabs.
func (s *Session) Describe(ctx context.Context, tabs ...*Tab) []TabInfo {
	infos := make([]TabInfo, len(tabs))
	asked := make([]cdp.Pending[target.GetTargetInfoResult], len(tabs))
	s.hub.mu.Lock()
	for i, t := range tabs {
		infos[i] = TabInfo{ID: t.ID, Current: t == s.current, Locked: t == s.current && s.locked}
		asked[i] = cdp.Start(t.in.Conn.Root(), target.GetTargetInfo, target.GetTargetInfoParams{TargetID: t.Target})
	}
	s.hub.mu.Unlock()
	for i, t := range tabs {
		r, err := asked[i].Wait(ctx)
		if err != nil {
			continue
		}
		title, url := r.TargetInfo.Title, r.TargetInfo.URL
		// The address of a sign-in step holds its codes, and stands in for a missing title.
		if end := strings.IndexAny(url, "?#"); end >= 0 && (guard.SensitiveAddress(url) != "" || t.ShowedSecret()) {
			if url = url[:end]; strings.ContainsAny(title, "?#") {
				title = ""
			}
		}
		infos[i].Title, infos[i].URL = t.Redact(title), t.Redact(url)
	}
	return infos
}

// addNotice needs hub.mu.
func (s *Session) addNotice(text string) {
	const keep = 20
	s.notices = append(s.notices[max(0, len(s.notices)-keep):], text)
}

// notify does nothing for the person, who is nil.
func (s *Session) notify(text string) {
	if s == nil {
		return
	}
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	s.addNotice(text)
}

// Notices returns what has happened to the session's tabs since it was last told.
func (s *Session) Notices(ctx context.Context) (notices []string) {
	s.hub.mu.Lock()
	tabs, news, pending := slices.Clone(s.tabs), s.news, s.notices
	s.news, s.notices = nil, nil
	if t := s.using; t != nil && t.owner != s && s.reaches(t) {
		tabs = append(tabs, t)
	}
	if len(pending) > 0 {
		s.orphaned = ""
	}
	pending = slices.Concat(pending, s.unfinishedDownloads(), s.takeAnswer())
	s.hub.mu.Unlock()
	for _, info := range s.Describe(ctx, news...) {
		notices = append(notices, "a new tab opened; select it with browser_tabs:\n"+page.Heading(info.ID, info.Title, info.URL))
	}
	for _, t := range tabs {
		notices = append(notices, t.Notes()...)
		if d := t.OpenDialog(); d != nil {
			notices = append(notices, d.String())
		}
	}
	return append(notices, pending...)
}

// DialogTab returns the tab whose dialog is meant: the current one if it has one, or else the first that does.
func (s *Session) DialogTab() *Tab {
	current := s.Current()
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	if current != nil && (s.locked || current.OpenDialog() != nil) {
		return current
	}
	if i := slices.IndexFunc(s.tabs, func(t *Tab) bool { return t.OpenDialog() != nil }); i >= 0 {
		return s.tabs[i]
	}
	return current
}
