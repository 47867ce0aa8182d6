package hub

import (
	"cmp"
	"context"
	"time"

	"tabmux/internal/cdp"
	"tabmux/internal/guard"
	"tabmux/internal/observe"
	"tabmux/internal/page"
)

// together is a browser's browsing together. It needs hub.mu.
type together struct {
	with    *Session // nil while it is off
	end     context.CancelFunc
	tab     *Tab // that the person is looking at
	seen    chan string
	moments observe.Moments
}

func (g *together) saw(t *Tab, what string) {
	if g.with != nil && g.tab == t {
		select {
		case g.seen <- what:
		default: // the person cannot point that fast
		}
	}
}

// beginTogether needs hub.mu, as does endTogether.
func (b *browser) beginTogether(s *Session) {
	b.endTogether()
	ctx, cancel := context.WithCancel(b.hub.ctx)
	seen := make(chan string, 64)
	b.together.with, b.together.end, b.together.seen = s, cancel, seen
	s.addNotice("the person has begun to browse together with this session; browser_events tells what they do")
	b.hub.jobs.Go(func() {
		for ctx.Err() == nil {
			b.follow(ctx, s, seen)
		}
	})
}

func (b *browser) endTogether() {
	if g := &b.together; g.with != nil {
		if g.end(); g.tab != nil {
			g.tab.Together("", "")
		}
		g.with, g.tab = nil, nil
		g.moments.Reset()
		b.hub.touch()
	}
}

// attended is the tab that the person is looking at: in a live view, or else in front. It may be nil.
func (b *browser) attended(ctx context.Context) *Tab {
	b.hub.mu.Lock()
	r := b.running
	var viewed []*Tab
	if r != nil {
		viewed = observe.Newest(r.viewed, 1)
	}
	if len(viewed) > 0 {
		defer b.hub.mu.Unlock()
		return viewed[0]
	}
	b.hub.mu.Unlock()
	if r == nil || r.headless || b.paused.Load() {
		return nil
	}
	all, _ := r.list(ctx) // without it, nobody is followed for now
	for _, d := range all {
		if d.front && guard.Origin(d.URL) != "" && b.hub.Admit(d.URL) == nil {
			return d.tab
		}
	}
	return nil
}

// follow observes the tab that the person is looking at, until they turn to another. Chrome has no event for
// that, so it is asked twice a second.
func (b *browser) follow(on context.Context, s *Session, seen <-chan string) {
	ctx, cancel := context.WithCancel(on)
	defer cancel()
	t := b.attended(ctx)
	turned := make(chan struct{})
	defer func() { <-turned }()
	go func() {
		defer close(turned)
		for tick := time.Tick(500 * time.Millisecond); ctx.Err() == nil && b.attended(ctx) == t; {
			select {
			case <-tick:
			case <-ctx.Done():
			}
		}
		cancel()
	}()
	if t == nil {
		return
	}
	release, err := t.hold(ctx)
	if err != nil {
		return
	}
	defer release()
	c := companion{b, s, t, on}
	c.note(func(*observe.Moments) {
		b.together.tab = t
		t.Together(s.title()+" sees what you read and click", s.viewer.Color)
	})
	defer c.note(func(*observe.Moments) { t.Together("", "") })
	c.read(ctx) // so that the page script hears of mutations, and the tab knows where it is
	for ctx.Err() == nil {
		c.stay(ctx, seen)
	}
}

// companion follows the person in one tab.
type companion struct {
	browser *browser
	session *Session
	tab     *Tab
	on      context.Context // ends when the person switches it off
}

func (c companion) note(change func(*observe.Moments)) {
	h := c.browser.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if c.on.Err() == nil {
		change(&c.browser.together.moments)
		h.touch()
	}
}

// stay observes for as long as the tab keeps its address.
func (c companion) stay(ctx context.Context, seen <-chan string) {
	here, cancel := context.WithCancel(ctx)
	defer cancel()
	address := c.tab.Where()
	go func() {
		_, _ = c.tab.AwaitMove(here, address)
		cancel()
	}()
	c.note(func(m *observe.Moments) { m.Arrive(time.Now()) })
	change, text := time.After(observe.ChangeHold), time.After(observe.TextHold)
	for {
		select {
		case <-here.Done():
			return
		case <-change:
			e, article := c.read(here)
			c.note(func(m *observe.Moments) { m.Change(e, article.Text, source(article)) })
		case <-text:
			if text = nil; here.Err() == nil {
				if e, article := c.read(here); e != nil {
					c.note(func(m *observe.Moments) { m.Text(*e, article.Text, source(article)) })
				}
			}
		case what := <-seen:
			if !c.point(what) && text == nil {
				text = time.After(observe.TextHold)
			}
		}
	}
}

func source(a page.Article) string { return map[bool]string{true: "main", false: "body"}[a.Main] }

func (c companion) gate(shown page.Showing) error {
	return cmp.Or(guard.Readable(shown.URL), c.browser.hub.Admit(shown.URL), c.session.checkPause(), closedIfSensitive(c.tab.ID, shown))
}

// closedIfSensitive takes no notice of allowed origins: those are for what agents do, not for what the person does.
func closedIfSensitive(tab string, shown page.Showing) error {
	if reason := guard.Sensitivity(shown.URL, shown.Secret); reason != "" {
		return guard.Closed(tab, shown.URL, reason)
	}
	return nil
}

func (c companion) moment(kind, title, address string) observe.Moment {
	mask := guard.Mask{Logins: true, Names: c.tab.SecretNames(), Redact: c.tab.Redact}
	return observe.Moment{Type: kind, At: time.Now(), Tab: c.tab.ID, Title: c.tab.Redact(title), URL: mask.Address(address)}
}

// read gives a nil event for a page that is closed to agents, or does not answer.
func (c companion) read(ctx context.Context) (*observe.Moment, page.Article) {
	if c.tab.Enter(ctx, &page.Viewer{Refs: new(page.Refs), Gate: c.gate}) != nil {
		return nil, page.Article{}
	}
	defer c.tab.Tab.Leave()
	article, err := c.tab.Article(ctx, page.Target{}, true)
	if err != nil {
		return nil, page.Article{}
	}
	return new(c.moment("", article.Title, article.URL)), article
}

// point takes a message of the page script, and reports whether it was of the pointer.
func (c companion) point(message string) bool {
	var m struct {
		Kind    string          `json:"kind"`
		Element observe.Element `json:"element"`
		URL     string          `json:"url"`
		Title   string          `json:"title"`
	}
	if cdp.Decode([]byte(message), &m) != nil || m.Kind == "mutation" {
		return false
	}
	if !c.tab.ShowedSecret() && c.gate(page.Showing{URL: m.URL}) == nil {
		e := c.moment(m.Kind, m.Title, m.URL)
		m.Element.Href = c.moment("", "", m.Element.Href).URL
		e.Target = &observe.Pointed{Region: "page", Element: m.Element}
		c.note(func(moments *observe.Moments) { moments.Point(e) })
	}
	return true
}

// Company is the state of browsing together, with some of its events.
type Company struct {
	Watch   bool             `json:"watch"`
	Session string           `json:"session,omitempty"`
	Events  []observe.Moment `json:"events"`
	Latest  int              `json:"latestSequence"`
}

// Company waits up to wait for events after a sequence number, or for a switch. Only the session that the person
// has chosen is told.
func (s *Session) Company(ctx context.Context, after, limit int, wait time.Duration) Company {
	s.leave()
	return s.hub.company(ctx, "", s, after, limit, wait)
}

// Company is that for the owner.
func (h *Hub) Company(ctx context.Context, browser string, after, limit int, wait time.Duration) Company {
	return h.company(ctx, browser, nil, after, limit, wait)
}

func (h *Hub) company(ctx context.Context, name string, s *Session, after, limit int, wait time.Duration) (c Company) {
	var first *bool
	h.until(ctx, wait, func() bool {
		b, _ := h.browser(name)
		if s != nil {
			b = s.browser
		}
		if c = (Company{}); b != nil && b.together.with != nil && (s == nil || s == b.together.with) {
			g := &b.together
			if after > g.moments.Latest {
				after = 0 // the number is from an earlier daemon
			}
			c = Company{true, g.with.name, g.moments.After(after, limit), g.moments.Latest}
		}
		first = cmp.Or(first, new(c.Watch))
		return len(c.Events) > 0 || *first != c.Watch
	})
	return c
}
