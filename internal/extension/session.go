package extension

import (
	"crypto/rand"
	"errors"
	"strconv"
	"strings"

	"github.com/chromedp/cdproto/target"
	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
)

// session is one that the relay has given out. Everything in this file needs Relay.mu.
type session struct {
	id       string
	kind     string // browser, tab, or page for anything with a link
	parent   *session
	tab      *tab
	link     *link
	enabled  map[string]bool // its domains; nil until it has sent a command
	discover *target.Filter
	attaches *target.Filter // what it attaches to by itself
}

// command is a CDP command.
type command struct {
	ID      int64          `json:"id"`
	Method  string         `json:"method"`
	Params  jsontext.Value `json:"params"`
	Session string         `json:"sessionId"`
	to      *session
}

// deliver writes a message as Chrome does, with the session last.
func (r *Relay) deliver(s *session, message []byte) {
	if r.sessions[s.id] != s {
		return
	}
	if s.id != "" {
		message = append(append(append(message, `,"sessionId":"`...), s.id...), '"')
	}
	r.inbox = append(r.inbox, append(message, '}'))
	r.readable.Signal()
}

func payload(value any) []byte {
	data, raw := value.(jsontext.Value)
	if !raw {
		data, _ = cdp.Encode(value)
	}
	if len(data) == 0 || string(data) == "null" {
		return []byte("{}")
	}
	return data
}

func (r *Relay) emit(s *session, method string, params any) {
	data := payload(params)
	message, _ := jsontext.AppendQuote(append(make([]byte, 0, len(data)+160), `{"method":`...), method)
	r.deliver(s, append(append(message, `,"params":`...), data...))
}

func (r *Relay) answer(c *command, result any, err error) {
	field := `,"result":`
	if err != nil {
		// chrome.debugger gives Chrome's own errors as JSON in a text.
		refusal, ok := errors.AsType[*cdp.Error](err)
		if !ok {
			refusal = &cdp.Error{Code: -32000, Message: err.Error()}
			_ = cdp.Decode([]byte(err.Error()), refusal)
		}
		field, result = `,"error":`, refusal
	}
	data := payload(result)
	message := strconv.AppendInt(append(make([]byte, 0, len(data)+80), `{"id":`...), c.ID, 10)
	r.deliver(c.to, append(append(message, field...), data...))
}

// answering makes the callback that answers a command with nothing, or with the error.
func (r *Relay) answering(c *command) func(jsontext.Value, error) {
	return func(_ jsontext.Value, err error) { r.answer(c, nil, err) }
}

func (r *Relay) handle(c *command) {
	if c.to = r.sessions[c.Session]; c.to == nil {
		return // it has been told of the session's end
	}
	switch own := emulated[c.Method]; {
	case own != nil:
		own(r, c)
	case c.Method == "Runtime.runIfWaitingForDebugger" && (c.to.link == nil || c.to.link.parent == nil && c.to.enabled == nil):
		r.answer(c, nil, nil) // no page waits, and this must not attach to it
	case c.to.link != nil:
		r.forward(c)
	default:
		r.answer(c, nil, &cdp.Error{Code: -32601, Message: "'" + c.Method + "' wasn't found: Chrome does not offer it to an extension; use a browser that tabmux launches"})
	}
}

// open gives out a session below another, and announces it.
func (r *Relay) open(parent *session, s *session, info any, waiting bool) *session {
	s.id, s.parent = strings.ToUpper(rand.Text()), parent
	if r.sessions[s.id] = s; s.link != nil {
		s.link.users = append(s.link.users, s)
	}
	r.emit(parent, target.AttachedToTarget.Method, map[string]any{"sessionId": s.id, "targetInfo": info, "waitingForDebugger": waiting})
	return s
}

// end takes a session away, with those below it. why is set if its holder has not asked for that.
func (r *Relay) end(s *session, why string) {
	if r.sessions[s.id] != s {
		return
	}
	if s.kind != "page" || len(s.link.children) > 0 {
		for _, other := range r.sessions {
			if other.parent == s {
				r.end(other, why)
			}
		}
	}
	event := map[string]any{"sessionId": s.id}
	if why != "" {
		event["reason"] = why
	}
	switch s.kind {
	case "page":
		event["targetId"] = s.link.target()
		r.leave(s)
	case "tab":
		event["targetId"] = s.tab.outer()
	}
	delete(r.sessions, s.id)
	r.emit(s.parent, target.DetachedFromTarget.Method, event)
}

// matches is Chrome's reading of a filter: the first entry that fits decides.
func matches(filter *target.Filter, kind string) bool {
	if filter == nil {
		return false
	}
	for _, entry := range *filter {
		if entry.Type == "" || entry.Type == kind {
			return !entry.Exclude
		}
	}
	return len(*filter) == 0 && kind == "page"
}
