// Package cdp speaks the Chrome DevTools Protocol: framing, calls, events and sessions. It knows no tabs.
package cdp

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/chromedp/cdproto/target"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var (
	// ErrClosed is the cause of every failure after the connection has ended.
	ErrClosed = errors.New("the connection to the browser ended")
	// ErrDetached is the cause of every failure after a session's target has gone.
	ErrDetached = errors.New("the target is gone")
)

// lenient lets through the lone surrogates that pages put in their strings.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Decode parses JSON that came from the browser.
func Decode(data []byte, into any) error { return json.Unmarshal(data, into, lenient) }

// Encode makes JSON for the browser.
func Encode(value any) ([]byte, error) { return json.Marshal(value, lenient) }

// Error is Chrome's refusal of a command.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    string `json:"data,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Conn is one connection to a browser. Sending never blocks, so that event handlers may send.
type Conn struct {
	transport Transport
	wake      chan struct{}
	done      chan struct{}
	writing   sync.Mutex // held across taking the queue and writing it, which keeps the order
	heard     atomic.Uint64

	mu       sync.Mutex
	lastID   int64
	queue    [][]byte
	sessions map[string]*Session
	root     *Session
}

// NewConn starts reading from and writing to t, until t fails or Close is called.
func NewConn(t Transport) *Conn {
	c := &Conn{transport: t, wake: make(chan struct{}, 1), done: make(chan struct{}), sessions: map[string]*Session{}, lastID: firstID}
	c.root = c.open("", nil)
	go c.read()
	go c.write()
	return c
}

// Root is the browser-level session that the connection starts with.
func (c *Conn) Root() *Session { return c.root }

// Done is closed once the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Heard counts the messages that have come.
func (c *Conn) Heard() uint64 { return c.heard.Load() }

// Load counts the sessions, and our own calls that wait for a reply.
func (c *Conn) Load() (sessions, pending int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.sessions {
		pending += len(s.pending)
	}
	return len(c.sessions), pending
}

// Close ends the connection.
func (c *Conn) Close() { _ = c.transport.Close() }

func (c *Conn) read() {
	for {
		data, err := c.transport.Read()
		if err == nil {
			err = c.route(data)
		}
		if err != nil {
			c.Close()
			c.mu.Lock()
			failed := c.root.end(fmt.Errorf("%w: %w", ErrClosed, err))
			close(c.done) // first, so that whoever gets ErrClosed finds it closed
			c.mu.Unlock()
			failed()
			return
		}
	}
}

func (c *Conn) route(data []byte) error {
	c.heard.Add(1)
	m, err := peek(data)
	if err != nil {
		return err
	}
	c.mu.Lock()
	s := c.sessions[m.Session]
	if s == nil {
		c.mu.Unlock()
		return nil
	}
	handle, relay, done, failed := s.handle, s.relay, s.pending[m.ID], c.track(s, m)
	if m.Method == "" {
		delete(s.pending, m.ID)
		if done == nil {
			s.unanswered--
		}
	}
	c.mu.Unlock()
	failed()
	switch {
	case m.Method == "" && done != nil:
		done(m.outcome())
	case relay != nil:
		relay(m)
	case m.Method != "" && handle != nil:
		handle(Event{m.Method, m.Params()})
	}
	return nil
}

// track keeps the tree of sessions: Chrome answers no call to a session that has been detached. It needs c.mu,
// and returns what is to be done without it.
func (c *Conn) track(parent *Session, m Message) (failed func()) {
	attached := m.Method == target.AttachedToTarget.Method
	var e struct {
		ID string `json:"sessionId"`
	}
	if attached || m.Method == target.DetachedFromTarget.Method {
		_ = Decode(m.Params(), &e)
	}
	if s := c.sessions[e.ID]; e.ID != "" && attached {
		c.open(e.ID, parent).relay = parent.relay
	} else if e.ID != "" && s != nil {
		return s.end(ErrDetached)
	}
	return func() {}
}

func (c *Conn) write() {
	for {
		select {
		case <-c.done:
			return
		case <-c.wake:
		}
		c.flush()
	}
}

// flush writes what is queued, and then more. It waits while the browser does not read.
func (c *Conn) flush(more ...[]byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.mu.Lock()
	batch := c.queue
	c.queue = nil
	c.mu.Unlock()
	if c.transport.Write(append(batch, more...)) != nil {
		c.Close()
	}
}

// enqueue needs c.mu.
func (c *Conn) enqueue(message []byte) {
	c.queue = append(c.queue, message)
	select {
	case c.wake <- struct{}{}:
	default:
	}
}
