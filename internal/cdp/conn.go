// Package cdp speaks the Chrome DevTools Protocol: framing, calls, events and sessions. It knows no tabs.
package cdp

import (
	"errors"
	"fmt"
	"sync"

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
}

func (e *Error) Error() string { return e.Message }

type incoming struct {
	ID      int64          `json:"id"`
	Method  string         `json:"method"`
	Session string         `json:"sessionId"`
	Params  jsontext.Value `json:"params"`
	Result  jsontext.Value `json:"result"`
	Error   *Error         `json:"error"`
}

// Conn is one connection to a browser. Sending never blocks, so that event handlers may send.
type Conn struct {
	transport Transport
	wake      chan struct{}
	done      chan struct{}

	mu       sync.Mutex
	lastID   int64
	queue    [][]byte
	sessions map[string]*Session
	root     *Session
}

// NewConn starts reading from and writing to t, until t fails or Close is called.
func NewConn(t Transport) *Conn {
	c := &Conn{transport: t, wake: make(chan struct{}, 1), done: make(chan struct{}), sessions: map[string]*Session{}}
	c.root = c.open("", nil)
	go c.read()
	go c.write()
	return c
}

// Root is the browser-level session that the connection starts with.
func (c *Conn) Root() *Session { return c.root }

// Done is closed once the connection has ended and every pending call has failed.
func (c *Conn) Done() <-chan struct{} { return c.done }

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
			c.root.end(fmt.Errorf("%w: %w", ErrClosed, err))
			c.mu.Unlock()
			close(c.done)
			return
		}
	}
}

func (c *Conn) route(data []byte) error {
	var m incoming
	if err := Decode(data, &m); err != nil {
		return err
	}
	c.mu.Lock()
	s := c.sessions[m.Session]
	if m.Method == "" {
		c.answer(s, &m)
		c.mu.Unlock()
		return nil
	}
	if s == nil {
		c.mu.Unlock()
		return nil
	}
	c.track(s, &m)
	handle := s.handle
	c.mu.Unlock()
	if handle != nil {
		handle(Event{m.Method, m.Params})
	}
	return nil
}

func (c *Conn) answer(s *Session, m *incoming) {
	if s == nil {
		return
	}
	done, ok := s.pending[m.ID]
	if !ok {
		return
	}
	delete(s.pending, m.ID)
	if m.Error != nil {
		done <- reply{err: m.Error}
	} else {
		done <- reply{result: m.Result}
	}
}

// track keeps the tree of sessions: Chrome answers no call to a session that has been detached.
func (c *Conn) track(parent *Session, m *incoming) {
	attached := m.Method == target.AttachedToTarget.Method
	if !attached && m.Method != target.DetachedFromTarget.Method {
		return
	}
	var e struct {
		ID string `json:"sessionId"`
	}
	if Decode(m.Params, &e) != nil || e.ID == "" {
		return
	}
	if attached {
		c.open(e.ID, parent)
	} else if s := c.sessions[e.ID]; s != nil {
		s.end(ErrDetached)
	}
}

func (c *Conn) write() {
	for {
		select {
		case <-c.done:
			return
		case <-c.wake:
		}
		c.mu.Lock()
		batch := c.queue
		c.queue = nil
		c.mu.Unlock()
		if c.transport.Write(batch) != nil {
			c.Close()
			return
		}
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
