package mux

import (
	"bytes"
	"strings"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"tabmux/internal/cdp"
	"tabmux/internal/hub"
)

// holdLimit ends the wait for a tab that went before its page was known.
const holdLimit = time.Second

// heldMessage waits until it is known whose the targets before it are. Clients depend on the order.
type heldMessage struct {
	cdp.Message
	since time.Time
	ready []byte // instead, a message of our own
}

type targetEvent struct {
	Session string       `json:"sessionId"`
	Target  target.ID    `json:"targetId"`
	Info    *target.Info `json:"targetInfo"`
	Waiting bool         `json:"waitingForDebugger"`
}

// relay gets all that Chrome sends to the client's sessions.
func (c *client) relay(m cdp.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	from := c.scopes[m.Session]
	aboutTargets := strings.HasPrefix(m.Method, "Target.")
	switch {
	case from == nil && len(c.held) == 0:
		c.noteEnd(m)
	case from == nil || aboutTargets || from.browser && len(c.held) > 0:
		c.held = append(c.held, heldMessage{Message: m, since: time.Now()})
		c.release()
	default:
		c.notice(from, m)
		c.pass(m)
	}
}

// noteEnd closes a page's socket when its page goes.
func (c *client) noteEnd(m cdp.Message) {
	if m.Method == target.DetachedFromTarget.Method && bytes.Contains(m.Params(), []byte(c.root)) {
		c.drop(errFinished)
	}
}

// pass needs c.mu.
func (c *client) pass(m cdp.Message) {
	if m.Session == c.root {
		c.send(m.WithoutSession())
	} else {
		c.send(m.Data)
	}
}

// notice looks at the few events that matter beyond the client. It needs c.mu.
func (c *client) notice(from *scope, m cdp.Message) {
	switch m.Method {
	case "Fetch.requestPaused", "Fetch.authRequired", "Debugger.paused":
		if from.shared {
			c.probe()
		}
	case "Page.frameAttached", "Page.frameDetached":
		var e struct {
			Frame  proto.FrameID `json:"frameId"`
			Reason string        `json:"reason"`
		}
		if !from.shared && cdp.Decode(m.Params(), &e) == nil {
			c.access.NoteFrame(e.Frame, e.Reason != "remove")
		}
	}
}

// Withdraw implements hub.Client. To the client, the page has closed.
func (c *client) Withdraw(page target.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.seen, page)
	for _, s := range c.scopes {
		if outer := c.scopes[s.parent]; s.target == page {
			if s.Detach(); outer != nil && outer.tab {
				delete(c.seen, outer.target)
				outer.Detach()
			}
		}
	}
}

// Reconsider implements hub.Client.
func (c *client) Reconsider() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.release()
}

// release passes on or drops held messages, as far as they are decided. It needs c.mu.
func (c *client) release() {
	for ; len(c.held) > 0; c.held = c.held[1:] {
		m := c.held[0]
		from := c.scopes[m.Session]
		switch {
		case m.ready != nil:
			c.send(m.ready)
		case from == nil:
			c.noteEnd(m.Message)
		case !c.decide(from, m):
			return
		}
	}
	c.held = nil
}

// decide handles one message, unless it must wait. It needs c.mu.
func (c *client) decide(from *scope, m heldMessage) bool {
	var e targetEvent
	if !strings.HasPrefix(m.Method, "Target.") || cdp.Decode(m.Params(), &e) != nil {
		c.pass(m.Message)
		return true
	}
	if e.Info == nil {
		known := c.seen[e.Target]
		switch m.Method {
		case target.DetachedFromTarget.Method:
			known = c.scopes[e.Session] != nil
			c.access.Detached(e.Target)
			c.forget(e.Session)
		case target.TargetDestroyed.Method:
			delete(c.seen, e.Target)
		}
		if known {
			c.pass(m.Message)
		}
		return true
	}

	attached := m.Method == target.AttachedToTarget.Method
	relation := c.access.Relation(e.Info)
	switch {
	case attached && e.Info.Type == "browser":
		relation = hub.Own // the client asked for it
	case relation == hub.Own:
	case attached && !from.browser && (e.Info.Type == "service_worker" || e.Info.Type == "shared_worker"):
		relation = hub.Shared
	case attached && !from.browser && !from.shared && relation != hub.Undecided && e.Info.Type != "tab" && (e.Info.Type != "page" || from.tab):
		relation = hub.Own // a part of its own page
	case c.creating > 0:
		return false // it may be the one that is being made
	case relation == hub.Undecided && time.Since(m.since) < holdLimit:
		time.AfterFunc(holdLimit, c.Reconsider)
		return false
	case c.seen[e.Info.TargetID] || attached && from.shared && !from.browser:
		relation = hub.Shared
	}
	child := from.Child(target.SessionID(e.Session))
	if relation < hub.Shared {
		if attached && e.Waiting {
			child.Release()
		} else if attached {
			child.Detach()
		}
		return true
	}
	if attached && relation == hub.Shared && e.Waiting {
		// Nobody else's page waits for this client.
		cdp.Start(child, runtime.RunIfWaitingForDebugger, proto.Empty{})
	}
	c.seen[e.Info.TargetID] = true
	if attached {
		c.scopes[e.Session] = &scope{
			Session: child, parent: m.Session, browser: e.Info.Type == "browser", tab: e.Info.Type == "tab",
			shared: relation == hub.Shared, worker: strings.HasSuffix(e.Info.Type, "_worker"), context: e.Info.BrowserContextID, target: e.Info.TargetID,
		}
	}
	c.pass(m.Message)
	return true
}

// forget drops a session and those below it. It needs c.mu.
func (c *client) forget(id string) {
	delete(c.scopes, id)
	for child, s := range c.scopes {
		if s.parent == id && child != c.root {
			c.forget(child)
		}
	}
}
