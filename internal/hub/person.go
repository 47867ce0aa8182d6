package hub

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/chromedp/cdproto/target"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
	"tabmux/internal/page"
	"tabmux/internal/state"
)

// What the person sees of the agents, and what they can do about them.

// pauseWait is how long a call waits for a pause to end.
const pauseWait = 2 * time.Second

// checkPause refuses a call of a session, or for nil of a script, while the person has paused that.
func (b *browser) checkPause(s *Session) error {
	switch {
	case b.paused.Load():
		return fault.New(fault.PersonActive, "the person has paused all agents in the browser %s; wait, or ask them to resume", b.name)
	case s != nil && s.paused.Load():
		return fault.New(fault.PersonActive, "the person has paused this session; wait, or ask them to resume it")
	}
	return nil
}

func (s *Session) checkPause() error {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	if s.browser == nil {
		return nil
	}
	return s.browser.checkPause(s)
}

// Await waits until the browser can be used: briefly for a pause to end, and for its extension to be back.
func (r *Instance) Await(ctx context.Context, s *Session) error {
	b := r.browser
	if b.checkPause(s) != nil && !r.hub.until(ctx, pauseWait, func() bool { return b.checkPause(s) == nil }) {
		return cmp.Or(context.Cause(ctx), b.checkPause(s))
	}
	if r.relay == nil || r.relay.Connected() {
		return nil
	}
	now, err := b.awaitExtension(ctx)
	if err == nil && now != r {
		return cdp.ErrClosed
	}
	return err
}

// Overview is a browser's sessions, as the person is shown them.
type Overview struct {
	Name      string        `json:"name"`
	Label     string        `json:"label"`
	Note      string        `json:"note"`
	Rate      string        `json:"rate"`
	RateLimit int           `json:"rateLimit"`
	Port      int           `json:"port"`
	PortError string        `json:"portError"`
	Paused    bool          `json:"paused"`
	Sessions  []SessionView `json:"sessions"`
}

// SessionView is one session in it.
type SessionView struct {
	ID       int       `json:"id"`
	Title    string    `json:"title"`
	Color    string    `json:"color"`
	Paused   bool      `json:"paused"`
	Locked   bool      `json:"locked"`   // by the person
	Scripted bool      `json:"scripted"` // a CDP client, which cannot be given a tab
	Action   string    `json:"action,omitempty"`
	At       time.Time `json:"at,omitzero"`
	Together bool      `json:"together"`
	Question *Question `json:"question,omitzero"`
	Tabs     []TabView `json:"tabs"`
}

// TabView is one of its tabs.
type TabView struct {
	ID      string    `json:"id"`
	Target  target.ID `json:"target"`
	TabID   int       `json:"tabId,omitzero"` // Chrome's own, for the extension
	Shared  bool      `json:"shared"`
	Current bool      `json:"current"`
}

// colors are those of Chrome's tab groups.
var (
	colors = []string{"blue", "green", "purple", "orange", "cyan", "pink", "yellow", "red"}
	inks   = map[string]string{
		"blue": "#2563eb", "green": "#15803d", "purple": "#7c3aed", "orange": "#c2410c", "cyan": "#0e7490", "pink": "#be185d", "yellow": "#a16207", "red": "#dc2626",
	}
)

func (s *Session) color() string { return colors[(s.number-1)%len(colors)] }

// title names the session for the person. The CLI's are named by their folders, and others by their processes.
func (s *Session) title() string {
	switch {
	case s.name == s.workDir:
		return page.Plain(filepath.Base(s.name), 40)
	case !s.lasting && s.workDir != "":
		return page.Plain(filepath.Base(s.workDir), 30) + " · " + s.name
	}
	return page.Plain(s.name, 40)
}

// Overview describes a browser. It wakes nothing.
func (h *Hub) Overview(name string) (o Overview, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	b, err := h.browser(name)
	if err != nil {
		return o, err
	}
	c := b.config
	o = Overview{b.name, c.Label, c.Note, cmp.Or(c.Rate, "soft"), cmp.Or(c.RateLimit, DefaultRateLimit), c.Port, "", b.paused.Load(), nil}
	for _, s := range h.sessions {
		view := SessionView{s.number, s.title(), s.color(), s.paused.Load(), s.confined, s.action == "", s.action, s.acted, b.together.with == s, nil, nil}
		if q := s.question; q != nil && !q.answered {
			view.Question = &q.Question
		}
		for _, t := range s.tabs {
			view.Tabs = append(view.Tabs, TabView{ID: t.ID, Target: t.Target, Shared: t.shared, Current: t == s.current})
		}
		if r := s.running(); r != nil {
			for _, id := range slices.Sorted(slices.Values(r.rawOf(s))) {
				view.Tabs = append(view.Tabs, TabView{Target: id})
			}
		}
		if s.browser == b && (s.action != "" || len(view.Tabs) > 0) {
			o.Sessions = append(o.Sessions, view)
		}
	}
	slices.SortFunc(o.Sessions, func(a, b SessionView) int { return cmp.Compare(a.ID, b.ID) })
	return o, nil
}

// Command is something that only the person can ask for.
type Command struct {
	Do       string    `json:"do"`       // pause, resume, share, take-back, lock, unlock, done, decline, together or alone
	Name     string    `json:"name"`     // of the session, in place of its number
	Tab      int       `json:"tab"`      // its number, in place of its target
	Reply    string    `json:"reply"`    // the note that goes with done or decline
	Question int       `json:"question"` // which one those answer, if it is not 0
	Session  int       `json:"session"`  // to pause or resume, 0 for all
	Target   target.ID `json:"target"`
}

// Obey carries out a command in a browser. It does not wait.
func (h *Hub) Obey(name string, c Command) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer h.touch()
	b, err := h.browser(name)
	if err != nil {
		return err
	}
	var s *Session
	for _, one := range h.sessions {
		if one.browser == b && (one.number == c.Session || c.Name != "" && (one.name == c.Name || s == nil && Name(one.title()) == Name(c.Name))) {
			s = one
		}
	}
	r := b.running
	if r != nil && r.numbered(c.Tab) != nil {
		c.Target = r.numbered(c.Tab).Target
	}
	switch pauses := c.Do == "pause" || c.Do == "resume"; {
	case c.Do == "alone":
		b.endTogether()
	case pauses && c.Session == 0 && c.Name == "":
		b.paused.Store(c.Do == "pause")
	case s == nil && c.Do != "take-back":
		return fault.New(fault.NotFound, "%s has no such session; `tabmux status` lists them", b.name)
	case c.Do == "together":
		b.beginTogether(s)
	case c.Do == "done" || c.Do == "decline":
		return s.answer(c.Question, c.Do == "done", c.Reply)
	case pauses:
		s.paused.Store(c.Do == "pause")
	case c.Do == "unlock":
		s.locked, s.confined = false, false
		s.addNotice("the person has lifted their lock")
	case r == nil || c.Target == "":
		return fault.New(fault.NotFound, "%s has no such tab; the dashboard and GET /tabs list them", b.name)
	case c.Do == "take-back":
		r.takeBack(c.Target)
	case c.Do == "share" || c.Do == "lock":
		r.share(c.Target, s, c.Do == "lock")
	default:
		return fault.New(fault.BadRequest, "there is no command %q", c.Do)
	}
	return nil
}

// takeBack needs hub.mu.
func (r *Instance) takeBack(id target.ID) {
	if raw := r.raw[id]; raw != nil {
		delete(r.raw, id)
		raw.link.Detach()
		for a := range r.accesses {
			if a.session == raw.owner && !a.all {
				go a.client.Withdraw(id) // it takes locks of its own, under which it asks the hub
			}
		}
	}
	if t := r.tabs[id]; t != nil && t.owner != nil {
		if s := t.owner; s.current == t {
			s.confined = false
		}
		t.disown("has been taken back by the person")
	}
}

// share gives a session a tab, and with lock confines it to that. Without, the tab becomes the current one only if
// there is none: the session's next navigation was not meant for it. It needs hub.mu.
func (r *Instance) share(id target.ID, s *Session, lock bool) {
	t := r.tabs[id]
	if t == nil {
		t = r.register(id, true)
	}
	if t.owner != s {
		r.takeBack(id)
		t.owner, t.driver, t.shared, s.tabs = s, s, true, append(s.tabs, t)
		s.addNotice("the person has shared " + t.ID + " with this session; browser_tabs lists it")
	}
	if s.current != t && (lock || s.current == nil) {
		if s.current != nil {
			s.orphaned = "the person has made " + t.ID + " the current tab"
		}
		s.current = t
		t.Reintroduce()
	}
	if lock || s.confined && s.current == t && !s.locked {
		s.locked, s.confined = true, true
		s.addNotice("the person has locked this session to " + t.ID)
	}
}

// Tune changes the settings that a running browser can take. finish may add to them first.
func (h *Hub) Tune(name string, want Tuning, finish func(*state.Browser) error) error {
	h.mu.Lock()
	b, err := h.browser(name)
	var config state.Browser
	if err == nil {
		config = b.config
		err = h.tune(b, want, &config)
	}
	h.mu.Unlock()
	if err == nil {
		err = finish(&config)
	}
	if err != nil {
		return err
	}
	return b.remember(config)
}
