package cdp

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"
	"github.com/go-json-experiment/json/jsontext"
)

// firstID keeps our own ids apart from those that forwarded commands bring, which count from 0 or 1.
const firstID = 1_500_000_000

// Session is the browser itself or one attached target. Its fields are guarded by conn.mu.
type Session struct {
	conn       *Conn
	id         string
	parent     *Session
	children   map[*Session]bool
	pending    map[int64]func([]byte, error)
	handle     func(Event)
	relay      func(Message)
	unanswered int   // forwarded commands
	err        error // why the session ended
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
	s := &Session{conn: c, id: id, parent: parent, children: map[*Session]bool{}, pending: map[int64]func([]byte, error){}}
	c.sessions[id] = s
	if parent != nil {
		parent.children[s] = true
	}
	return s
}

// end needs conn.mu. It returns what fails the pending calls, to be run without the lock.
func (s *Session) end(cause error) (fail func()) {
	s.err = cause
	pending := s.pending
	s.pending = nil
	var below []func()
	for child := range s.children {
		below = append(below, child.end(cause))
	}
	if s.parent != nil {
		delete(s.parent.children, s)
	}
	delete(s.conn.sessions, s.id)
	return func() {
		for _, done := range pending {
			done(nil, cause)
		}
		for _, fail := range below {
			fail()
		}
	}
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

// Relay hands everything that comes for the session and its later children to relay, undecoded, apart from the
// replies to our own calls. It runs as a handler does.
func (s *Session) Relay(relay func(Message)) {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	s.relay = relay
}

// Forward sends someone else's command, whose reply goes to the relay. It waits while the browser does not read.
func (s *Session) Forward(id int64, method string, params []byte) {
	message, c := s.envelope(id, method, params), s.conn
	c.mu.Lock()
	// A lone command is written at once. Those of a burst are gathered, which saves system calls on both sides.
	gather := s.unanswered > 0 && len(c.queue) < 256 && len(message) < 4096
	if s.unanswered++; gather {
		c.enqueue(message)
	}
	c.mu.Unlock()
	if !gather {
		c.flush(message)
	}
}

// Detach ends the session and leaves its target alone.
func (s *Session) Detach() {
	Start(s.parent, target.DetachFromTarget, target.DetachFromTargetParams{SessionID: s.ID()})
}

// Release lets a target that waits for a debugger run, and then detaches. A service worker would stay stopped
// if the detach overtook the answer.
func (s *Session) Release() {
	s.Then("Runtime.runIfWaitingForDebugger", proto.Empty{}, func([]byte, error) { s.Detach() })
}

// Pending is a command that has been sent. It need not be waited for.
type Pending[R any] struct {
	method string
	done   chan reply
}

// Start sends a command without waiting. Commands reach the browser in the order of their Start calls.
func Start[P, R any](s *Session, command proto.Command[P, R], params P) Pending[R] {
	done := make(chan reply, 1)
	s.Then(command.Method, params, func(result []byte, err error) { done <- reply{result, err} })
	return Pending[R]{command.Method, done}
}

// Do sends a command and waits for its result.
func Do[P, R any](ctx context.Context, s *Session, command proto.Command[P, R], params P) (R, error) {
	return Start(s, command, params).Wait(ctx)
}

// Then sends a command, and has done called with its outcome: as a handler is, or at once if it cannot be sent.
func (s *Session) Then(method string, params any, done func(result []byte, err error)) {
	body, err := Encode(params)
	c := s.conn
	c.mu.Lock()
	if err = cmp.Or(err, s.err); err == nil {
		if c.lastID++; c.lastID == math.MaxInt32 {
			c.lastID = firstID
		}
		s.pending[c.lastID] = done
		c.enqueue(s.envelope(c.lastID, method, body))
	}
	c.mu.Unlock()
	if err != nil {
		done(nil, err)
	}
}

func (s *Session) envelope(id int64, method string, params []byte) []byte {
	m := strconv.AppendInt(append(make([]byte, 0, len(params)+160), `{"id":`...), id, 10)
	m, _ = jsontext.AppendQuote(append(m, `,"method":`...), method)
	if len(params) > 0 {
		m = append(append(m, `,"params":`...), params...)
	}
	if s.id != "" {
		m = append(append(append(m, `,"sessionId":"`...), s.id...), '"')
	}
	return append(m, '}')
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
