package cdp

import (
	"context"
	"fmt"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"
)

// Session is the browser itself or one attached target. Its fields are guarded by conn.mu.
type Session struct {
	conn     *Conn
	id       string
	parent   *Session
	children map[*Session]bool
	pending  map[int64]chan reply
	handle   func(Event)
	err      error // why the session ended
}

type reply struct {
	result []byte
	err    error
}

// Event is a notification from the browser, not yet decoded.
type Event struct {
	Method string
	Params []byte
}

// On calls handle if e is of the given kind.
func On[E any](e Event, kind proto.Event[E], handle func(*E)) {
	if e.Method != kind.Method {
		return
	}
	if params := new(E); Decode(e.Params, params) == nil {
		handle(params)
	}
}

// open needs c.mu.
func (c *Conn) open(id string, parent *Session) *Session {
	s := &Session{conn: c, id: id, parent: parent, children: map[*Session]bool{}, pending: map[int64]chan reply{}}
	c.sessions[id] = s
	if parent != nil {
		parent.children[s] = true
	}
	return s
}

// end needs conn.mu.
func (s *Session) end(cause error) {
	s.err = cause
	for _, done := range s.pending {
		done <- reply{err: cause}
	}
	clear(s.pending)
	for child := range s.children {
		child.end(cause)
	}
	if s.parent != nil {
		delete(s.parent.children, s)
	}
	delete(s.conn.sessions, s.id)
}

// Child returns the session that Target.attachedToTarget announced. If it has ended since, its calls fail.
func (s *Session) Child(id target.SessionID) *Session {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	if child := s.conn.sessions[string(id)]; child != nil {
		return child
	}
	return &Session{conn: s.conn, id: string(id), parent: s, err: ErrDetached}
}

// ID is the session's id on the wire.
func (s *Session) ID() target.SessionID { return target.SessionID(s.id) }

// Handle sets the receiver of the session's events. It runs on the connection's one reader, in the order of
// the wire, and so must never wait.
func (s *Session) Handle(handle func(Event)) {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	s.handle = handle
}

// Detach ends the session and leaves its target alone.
func (s *Session) Detach() {
	Start(s.parent, target.DetachFromTarget, target.DetachFromTargetParams{SessionID: s.ID()})
}

// Pending is a command that has been sent. It need not be waited for.
type Pending[R any] struct {
	method string
	done   chan reply
}

// Start sends a command without waiting. Commands reach the browser in the order of their Start calls.
func Start[P, R any](s *Session, command proto.Command[P, R], params P) Pending[R] {
	return Pending[R]{command.Method, s.send(command.Method, params)}
}

// Do sends a command and waits for its result.
func Do[P, R any](ctx context.Context, s *Session, command proto.Command[P, R], params P) (R, error) {
	return Start(s, command, params).Wait(ctx)
}

func (s *Session) send(method string, params any) chan reply {
	done := make(chan reply, 1)
	body, err := Encode(params)
	c := s.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		err = s.err
	}
	if err != nil {
		done <- reply{err: err}
		return done
	}
	c.lastID++
	s.pending[c.lastID] = done
	message := fmt.Appendf(make([]byte, 0, len(body)+128), `{"id":%d,"method":%q,"params":%s`, c.lastID, method, body)
	if s.id != "" {
		message = fmt.Appendf(message, `,"sessionId":%q`, s.id)
	}
	c.enqueue(append(message, '}'))
	return done
}

// Wait returns the command's result, or the cause of ctx's end. Only one Wait gets the result.
func (p Pending[R]) Wait(ctx context.Context) (result R, err error) {
	select {
	case r := <-p.done:
		if err = r.err; err == nil {
			err = Decode(r.result, &result)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", p.method, err)
		}
		return result, err
	case <-ctx.Done():
		return result, context.Cause(ctx)
	}
}
