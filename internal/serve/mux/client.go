// Package mux is the CDP endpoint. It looks like Chrome's debugging port, and shows each client only its own tabs.
package mux

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"
	"github.com/coder/websocket"
	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
	"tabmux/internal/hub"
)

const (
	// maxCommand is below the 100 MB at which Chrome closes its pipe for everybody.
	maxCommand = 96 << 20
	// maxBacklog is how much a client may leave unread. Skipping its events would be worse than dropping it.
	maxBacklog = 64 << 20
	// pongLimit is how long a client may keep paused what others depend on without a sign of life.
	pongLimit = 3 * time.Second
)

var (
	errTooSlow  = errors.New("the client stopped reading")
	errFinished = errors.New("closed")
)

// scope is one CDP session that a client may send to.
type scope struct {
	*cdp.Session
	parent  string
	browser bool // it is browser-level
	tab     bool // it holds a page
	worker  bool // a service worker or a shared worker
	shared  bool // others depend on its target
	context proto.BrowserContextID
	target  target.ID
}

// client is one WebSocket. It has a browser-level session of its own in Chrome, so nothing needs replaying.
type client struct {
	access  *hub.Access
	ws      *websocket.Conn
	cork    *cork
	ctx     context.Context
	drop    context.CancelCauseFunc
	wake    chan struct{}
	cookies map[string]bool // that the client has set; only its reader uses this

	mu       sync.Mutex
	home     *cdp.Session      // the browser-level session
	root     string            // the session that messages without one belong to
	scopes   map[string]*scope // by session id
	seen     map[target.ID]bool
	held     []heldMessage
	creating int // Target.createTarget calls that are on their way
	probing  bool
	out      [][]byte
	backlog  int
}

func newClient(ctx context.Context) *client {
	c := &client{wake: make(chan struct{}, 1), scopes: map[string]*scope{}, seen: map[target.ID]bool{}, cookies: map[string]bool{}}
	c.ctx, c.drop = context.WithCancelCause(ctx)
	return c
}

// open gives the client its browser-level session, and makes the page its root, if it names one.
func (c *client) open(page target.ID) error {
	home, err := c.access.BrowserSession(c.ctx)
	if err != nil {
		return err
	}
	self, err := cdp.Do(c.ctx, home, target.GetTargetInfo, target.GetTargetInfoParams{})
	if err != nil {
		return err
	}
	c.mu.Lock()
	c.seen[self.TargetInfo.TargetID] = true // Puppeteer looks for the browser among the targets
	c.home, c.root = home, string(home.ID())
	c.scopes[c.root] = &scope{Session: home, browser: true}
	c.mu.Unlock()
	home.Relay(c.relay)
	if page == "" {
		return nil
	}
	if err := c.reach(page); err != nil {
		return err
	}
	attached, err := cdp.Do(c.ctx, home, target.AttachToTarget, target.AttachToTargetParams{TargetID: page, Flatten: new(true)})
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.scopes, c.root)
	c.root, c.out, c.backlog = string(attached.SessionID), nil, 0
	return err
}

// close detaches the browser-level session. That ends all below it, with their interception and pauses.
func (c *client) close() {
	c.drop(errFinished)
	if c.home != nil {
		c.home.Detach()
	}
	c.access.Close()
}

// serve runs until the client or the browser goes.
func (c *client) serve(ws *websocket.Conn) {
	c.mu.Lock()
	c.ws = ws
	c.mu.Unlock()
	ws.SetReadLimit(maxCommand)
	var both sync.WaitGroup
	both.Go(func() {
		// A context on each read and write would cost more than the rest of a message's way.
		for {
			_, data, err := ws.Read(context.Background())
			if err != nil {
				c.drop(err)
				return
			}
			c.command(data)
		}
	})
	both.Go(c.write)
	select {
	case <-c.access.Conn.Done():
		c.drop(errors.New("browser_lost: the browser ended; connect again"))
	case <-c.ctx.Done():
	}
	c.home.Detach() // at once, as saying goodbye can take seconds
	if cause := context.Cause(c.ctx); errors.Is(cause, errTooSlow) {
		_ = ws.CloseNow()
	} else {
		stuck := time.AfterFunc(time.Second, func() { _ = ws.CloseNow() })
		defer stuck.Stop()
	}
	both.Wait()
}

func (c *client) write() {
	for open := true; open; {
		select {
		case <-c.wake:
		case <-c.ctx.Done():
			open = false
		}
		c.mu.Lock()
		batch := c.out
		c.out = nil
		c.mu.Unlock()
		_ = c.cork.hold(true)
		for i, message := range batch {
			c.mu.Lock()
			c.backlog -= len(message)
			c.mu.Unlock()
			if err := c.ws.Write(context.Background(), websocket.MessageText, message); err != nil {
				c.drop(err)
				return
			}
			batch[i] = nil
		}
		if err := c.cork.hold(false); err != nil {
			c.drop(err)
		}
	}
	status := websocket.StatusGoingAway
	if errors.Is(context.Cause(c.ctx), errFinished) {
		status = websocket.StatusNormalClosure
	}
	_ = c.ws.Close(status, fmt.Sprintf("%.100s", context.Cause(c.ctx)))
}

// send never waits: one stalled client must not stall the rest. It needs c.mu.
func (c *client) send(message []byte) {
	if c.backlog > maxBacklog {
		c.out = nil
		c.drop(errTooSlow)
		return
	}
	c.out, c.backlog = append(c.out, message), c.backlog+len(message)
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// probe drops the client unless it shows that it is alive. It needs c.mu.
func (c *client) probe() {
	if c.probing || c.ws == nil {
		return
	}
	c.probing = true
	go func() {
		ctx, cancel := context.WithTimeout(c.ctx, pongLimit)
		defer cancel()
		if c.ws.Ping(ctx) != nil {
			c.drop(errTooSlow)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.probing = false
	}()
}

// outgoing is a reply or an event that tabmux makes itself.
type outgoing struct {
	ID      *int64     `json:"id,omitzero"`
	Method  string     `json:"method,omitempty"`
	Params  any        `json:"params,omitzero"`
	Result  any        `json:"result,omitzero"`
	Error   *cdp.Error `json:"error,omitzero"`
	Session string     `json:"sessionId,omitempty"`
}

// emit sends one of those, after all that is held.
func (c *client) emit(m outgoing) {
	data, _ := cdp.Encode(m)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = append(c.held, heldMessage{ready: data})
	c.release()
}

// Download implements hub.Client.
func (c *client) Download(method string, params any) {
	c.emit(outgoing{Method: method, Params: params})
}

var nothing = jsontext.Value("{}")
