package extension

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/target"
	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
)

// link is one of chrome.debugger's sessions, which any number of ours share: a tab's, or that of a frame or a
// worker in it. Everything in this file needs Relay.mu.
type link struct {
	tab      *tab
	id       string // empty for the tab's own
	parent   *link
	info     *target.Info // of a frame or a worker
	users    []*session
	children []*link

	attached bool
	frame    string        // the id of the main frame
	queued   []func(error) // what waits for it to be attached
	contexts map[int]jsontext.Value
	casts    []cast // the last one is running
}

// cast is a screencast that a session has asked for. Chrome runs one at a time.
type cast struct {
	by     *session
	params jsontext.Value
}

func (l *link) target() target.ID {
	if l.info != nil {
		return l.info.TargetID
	}
	return l.tab.Target
}

func (l *link) find(id string) *link {
	if l.id == id {
		return l
	}
	for _, child := range l.children {
		if found := child.find(id); found != nil {
			return found
		}
	}
	return nil
}

func (l *link) hasEnabled(domain string) bool {
	return slices.ContainsFunc(l.users, func(s *session) bool { return s.enabled[domain] })
}

// attach calls then once the debugger is on the tab. That is put off until it is needed, as it brings up Chrome's bar.
func (r *Relay) attach(l *link, then func(error)) {
	if l.attached {
		then(nil)
		return
	}
	if l.queued = append(l.queued, then); len(l.queued) > 1 {
		return
	}
	id := l.tab.ID
	r.call("attach", func(result jsontext.Value, err error) {
		queued := l.queued
		l.attached, l.queued = err == nil, nil
		_ = cdp.Decode(result, &l.frame)
		for _, then := range queued {
			if err != nil && l.tab.ID != id {
				r.attach(l, then) // Chrome has just discarded the tab
			} else {
				then(explain(l.tab, err))
			}
		}
		r.detachIfUnused(l)
	}, id)
}

// explain says why Chrome lets no extension have a tab.
func explain(t *tab, err error) error {
	switch {
	case err == nil || errors.Is(err, errUnplugged):
		return err
	case strings.HasPrefix(err.Error(), "No tab with"):
		return errNoTarget
	case !t.usable():
		return errors.New("it shows one of the browser's own pages, which Chrome closes to extensions; navigate to a web address")
	case strings.Contains(err.Error(), "chrome-extension://"):
		return errors.New("another extension, such as a password manager, has put a frame in the page, and Chrome then lets no extension drive it; " +
			"ask the person to close that menu, or navigate away")
	}
	return fmt.Errorf("Chrome does not let the extension drive it (%w); navigate elsewhere", err) //nolint:staticcheck // a name
}

func (r *Relay) detachIfUnused(l *link) {
	if !l.attached || slices.ContainsFunc(l.users, func(s *session) bool { return s.enabled != nil || l.parent != nil }) {
		return
	}
	if l.parent == nil {
		r.call("detach", ignore, l.tab.ID)
	} else {
		r.send(l.parent, target.DetachFromTarget.Method, payload(map[string]string{"sessionId": l.id}), ignore)
	}
	r.cut(l, "")
}

// cut ends a link's attachment, and the sessions that have used it.
func (r *Relay) cut(l *link, why string) {
	l.attached, l.contexts, l.casts = false, nil, nil
	for _, child := range slices.Clone(l.children) {
		r.cut(child, why)
	}
	for _, s := range slices.Clone(l.users) {
		if s.enabled != nil || l.parent != nil {
			r.end(s, why)
		}
	}
	if l.parent != nil {
		l.parent.children = slices.DeleteFunc(l.parent.children, func(child *link) bool { return child == l })
	}
}

// leave undoes what a session had switched on for itself.
func (r *Relay) leave(s *session) {
	l := s.link
	l.users = slices.DeleteFunc(l.users, func(user *session) bool { return user == s })
	if r.detachIfUnused(l); !l.attached {
		return
	}
	r.recast(s, nil, ignore)
	for domain := range s.enabled {
		if !l.hasEnabled(domain) {
			r.send(l, domain+".disable", nil, ignore)
		}
	}
}

func (r *Relay) send(l *link, method string, params []byte, done func(jsontext.Value, error)) {
	message := fmt.Appendf(make([]byte, 0, len(params)+160), `,"tabId":%d,`, l.tab.ID)
	if l.id != "" {
		message = fmt.Appendf(message, `"sessionId":%q,`, l.id)
	}
	message, _ = jsontext.AppendQuote(append(message, `"method":`...), method)
	r.ask(append(append(append(message, `,"params":`...), payload(jsontext.Value(params))...), '}'), done)
}

// forward sends a command on, so that no other session of the link is the worse for it.
func (r *Relay) forward(c *command) {
	s, l := c.to, c.to.link
	if s.enabled == nil {
		s.enabled = map[string]bool{}
	}
	done := func(result jsontext.Value, err error) {
		lost := func(start string) bool { return err != nil && strings.HasPrefix(err.Error(), start) }
		if !lost("Detached while") && !lost("Debugger is not attached") && !lost("Cannot access") {
			r.answer(c, result, err)
			return
		}
		// Chrome has taken the page away. The news of that may follow, with its cause.
		time.AfterFunc(250*time.Millisecond, func() {
			r.change(func() {
				if r.sessions[s.id] == s {
					r.call("detach", ignore, l.tab.ID)
					r.cut(l.tab.page, takenOff)
				}
			})
		})
	}
	r.attach(l, func(err error) {
		switch domain, name, _ := strings.Cut(c.Method, "."); {
		case err != nil:
			r.answer(c, nil, err)
		case r.sessions[s.id] != s:
		case c.Method == "Page.startScreencast":
			r.recast(s, payload(c.Params), done)
		case c.Method == "Page.stopScreencast":
			r.recast(s, nil, done)
		case name == "disable":
			if delete(s.enabled, domain); l.hasEnabled(domain) {
				done(nil, nil)
			} else {
				r.send(l, c.Method, c.Params, done)
			}
		default:
			if name == "enable" {
				r.enable(s, domain)
			}
			r.send(l, c.Method, c.Params, done)
		}
	})
}

// enable repeats to a session what Chrome tells only the first one.
func (r *Relay) enable(s *session, domain string) {
	if l := s.link; domain == "Runtime" && !s.enabled[domain] {
		if !l.hasEnabled(domain) {
			l.contexts = map[int]jsontext.Value{}
		}
		for _, id := range slices.Sorted(maps.Keys(l.contexts)) {
			r.emit(s, "Runtime.executionContextCreated", l.contexts[id])
		}
	}
	s.enabled[domain] = true
}

// recast starts or stops a session's screencast. The one that it took the place of then runs again.
func (r *Relay) recast(s *session, params jsontext.Value, done func(jsontext.Value, error)) {
	l := s.link
	running := len(l.casts) > 0
	own := running && l.casts[len(l.casts)-1].by == s
	if l.casts = slices.DeleteFunc(l.casts, func(c cast) bool { return c.by == s }); params != nil {
		l.casts = append(l.casts, cast{s, params})
	} else if !own {
		done(nil, nil)
		return
	}
	if len(l.casts) == 0 {
		r.send(l, "Page.stopScreencast", nil, done)
		return
	}
	if running {
		r.send(l, "Page.stopScreencast", nil, ignore)
	}
	r.send(l, "Page.startScreencast", l.casts[len(l.casts)-1].params, done)
}

// event passes one on to the sessions that have asked for its kind.
func (r *Relay) event(l *link, method string, params jsontext.Value) {
	if l == nil || !l.attached {
		return
	}
	var e struct {
		Session string       `json:"sessionId"`
		Info    *target.Info `json:"targetInfo"`
		Waiting bool         `json:"waitingForDebugger"`
		ID      int          `json:"executionContextId"`
		Context struct {
			ID int `json:"id"`
		} `json:"context"`
	}
	if strings.HasPrefix(method, "Target.") || strings.HasPrefix(method, "Runtime.executionContext") {
		_ = cdp.Decode(params, &e)
	}
	switch method {
	case target.AttachedToTarget.Method:
		e.Info.BrowserContextID = contextID
		child := &link{tab: l.tab, id: e.Session, parent: l, info: e.Info, attached: true}
		l.children = append(l.children, child)
		for _, s := range slices.Clone(l.users) {
			r.offer(s, child, e.Waiting)
		}
		if len(child.users) == 0 {
			r.send(child, "Runtime.runIfWaitingForDebugger", nil, ignore)
		}
		return
	case target.DetachedFromTarget.Method:
		if child := l.find(cmp.Or(e.Session, "none")); child != nil {
			r.cut(child, "")
		}
		return
	case "Page.screencastFrame":
		if len(l.casts) > 0 {
			r.emit(l.casts[len(l.casts)-1].by, method, params)
		}
		return
	case "Page.downloadWillBegin":
		r.downloads.begin(r, params)
	case "Runtime.executionContextCreated":
		if l.contexts != nil {
			l.contexts[e.Context.ID] = params
		}
	case "Runtime.executionContextDestroyed":
		delete(l.contexts, e.ID)
	case "Runtime.executionContextsCleared":
		clear(l.contexts)
	}
	domain, _, _ := strings.Cut(method, ".")
	toAll := !l.hasEnabled(domain) || method == "Runtime.bindingCalled"
	for _, s := range l.users {
		if s.enabled[domain] || toAll && s.enabled != nil {
			r.emit(s, method, params)
		}
	}
}

// offer gives a session that attaches by itself one for a frame or a worker, unless it has one.
func (r *Relay) offer(s *session, child *link, waiting bool) {
	if s.attaches != nil && !slices.ContainsFunc(child.users, func(user *session) bool { return user.parent == s }) {
		r.open(s, &session{kind: "page", tab: child.tab, link: child}, child.info, waiting)
	}
}
