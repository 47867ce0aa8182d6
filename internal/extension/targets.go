package extension

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/chromedp/cdproto/target"
)

// contextID is that of the profile, as no other can be made.
const contextID = "EVERYDAY"

// chromeTab is a tab as the extension describes it.
type chromeTab struct {
	ID        int       `json:"id"`
	Target    target.ID `json:"target"`
	Opener    int       `json:"opener"`
	Window    int       `json:"windowId"`
	Index     int       `json:"index"`
	Group     int       `json:"groupId"`
	URL       string    `json:"url"`
	Pending   string    `json:"pendingUrl"`
	Title     string    `json:"title"`
	Status    string    `json:"status"`
	Active    bool      `json:"active"`
	Pinned    bool      `json:"pinned"`
	Discarded bool      `json:"discarded"`
	Frozen    bool      `json:"frozen"`
}

// tab is two targets, as in Chrome: the tab, and the page in it. Everything in this file needs Relay.mu.
type tab struct {
	chromeTab
	opener target.ID
	page   *link
}

func (t *tab) outer() target.ID { return "TAB" + t.Target }

// usable reports whether an extension may attach to the page, going by its address.
func (t *tab) usable() bool {
	scheme, _, _ := strings.Cut(cmp.Or(t.URL, t.Pending), ":")
	return slices.Contains([]string{"", "http", "https", "about", "file", "data", "blob"}, scheme)
}

func (r *Relay) info(t *tab, kind string) *target.Info {
	info := &target.Info{
		TargetID: t.Target, Type: kind, Title: t.Title, URL: cmp.Or(t.URL, "about:blank"), Attached: true,
		BrowserContextID: contextID, OpenerID: t.opener, CanAccessOpener: t.opener != "",
	}
	if kind == "tab" {
		info.TargetID, info.OpenerID, info.CanAccessOpener = t.outer(), "", false
		info.EmbedderData = payload(map[string]any{
			"tabStripIndex": t.Index, "tabActive": t.Active, "tabPinned": t.Pinned, "groupId": t.Group,
			"loading": t.Status == "loading", "discarded": t.Discarded, "behind": t.Window != r.window,
		})
	}
	return info
}

var kinds = []string{"tab", "page"}

func (r *Relay) sortedTabs() []*tab {
	return slices.SortedFunc(maps.Values(r.tabs), func(a, b *tab) int { return cmp.Compare(a.ID, b.ID) })
}

// browsers are the sessions at the browser's level, the connection's own first, as the hub must hear first.
func (r *Relay) browsers() (all []*session) {
	for _, s := range r.sessions {
		if s.kind == "browser" {
			all = append(all, s)
		}
	}
	slices.SortFunc(all, func(a, b *session) int { return strings.Compare(a.id, b.id) })
	return all
}

func (r *Relay) announce(s *session, t *tab, event string) {
	for _, kind := range kinds {
		if matches(s.discover, kind) {
			r.emit(s, event, map[string]any{"targetInfo": r.info(t, kind)})
		}
	}
}

func (r *Relay) openOn(parent *session, t *tab, kind string) *session {
	s := &session{kind: kind, tab: t}
	if kind == "page" {
		s.link = t.page
	}
	return r.open(parent, s, r.info(t, kind), false)
}

// autoAttach leaves out a page that its holder could only fail on, or would wake.
func (r *Relay) autoAttach(s *session, t *tab) {
	for _, kind := range kinds {
		onlyTabs := !matches(s.attaches, "other")
		if matches(s.attaches, kind) && (t.usable() && !t.Discarded && !t.Frozen || kind == "tab" && onlyTabs) {
			r.openOn(s, t, kind)
		}
	}
}

func (r *Relay) found(news chromeTab) {
	if r.tabs[news.ID] != nil {
		r.changed(news)
		return
	}
	t := &tab{chromeTab: news}
	if t.page = (&link{tab: t}); t.Target == "" || r.byTarget[t.Target] != nil {
		t.Target = target.ID("UNLOADED" + strconv.Itoa(t.ID))
	}
	if opener := r.tabs[t.Opener]; opener != nil {
		t.opener = opener.Target
	}
	r.tabs[t.ID], r.byTarget[t.Target] = t, t
	for _, s := range r.browsers() {
		r.announce(s, t, target.TargetCreated.Method)
		r.autoAttach(s, t)
	}
}

func (r *Relay) foundAll(tabs []chromeTab, window int) {
	r.window = window
	gone := maps.Clone(r.tabs)
	for _, news := range tabs {
		delete(gone, news.ID)
		r.found(news)
	}
	for _, t := range gone {
		r.removed(t)
	}
}

// changed keeps the tab's target, though Chrome gives a discarded page another.
func (r *Relay) changed(news chromeTab) {
	t := r.tabs[news.ID]
	if t == nil {
		return
	}
	same := t.URL == news.URL && t.Title == news.Title
	news.Target = t.Target
	if t.chromeTab = news; same {
		return
	}
	for _, s := range r.browsers() {
		r.announce(s, t, target.TargetInfoChanged.Method)
	}
}

func (r *Relay) removed(t *tab) {
	if t == nil {
		return
	}
	r.cut(t.page, "")
	for _, s := range r.sessions {
		if s.tab == t {
			r.end(s, "")
		}
	}
	delete(r.tabs, t.ID)
	delete(r.byTarget, t.Target)
	for _, s := range r.browsers() {
		for _, kind := range slices.Backward(kinds) {
			if matches(s.discover, kind) {
				r.emit(s, target.TargetDestroyed.Method, map[string]any{"targetId": r.info(t, kind).TargetID})
			}
		}
	}
}
