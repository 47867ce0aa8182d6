package daemon

import (
	"context"
	"math"
	"sync"

	"github.com/gofrs/flock"

	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/op"
	"tabmux/internal/state"
)

// Client calls the daemon for one caller. It connects at the first call, and again after the daemon has ended.
type Client struct {
	Dir    state.Dir
	Caller op.Caller

	mu      sync.Mutex
	link    *link
	lastID  int
	lastRef int
	waiting map[int]chan response
	crashed bool // the daemon died between calls, and the caller has not been told
}

// Run runs an operation. A call that may have reached the daemon is never sent again.
func (c *Client) Run(ctx context.Context, name string, args []byte) op.Result {
	if len(args) > maxRequest-64<<10 {
		return op.Result{Error: fault.From(fault.New(fault.BadRequest, "the arguments are over %d MB; send less at a time", maxRequest>>20))}
	}
	res, err := c.ask(ctx, request{Kind: "run", Protocol: protocol, Caller: &c.Caller, Name: name, Args: args}, true)
	if err != nil {
		return op.Result{Error: fault.From(err)}
	}
	res.Result.LastRef = 0
	return res.Result
}

// Status describes the daemon. It starts nothing.
func (c *Client) Status(ctx context.Context) (Status, error) {
	res, err := c.ask(ctx, request{Kind: "status"}, false)
	if res.Status == nil {
		return Status{Home: string(c.Dir), Browsers: []hub.BrowserStatus{}}, err
	}
	return *res.Status, err
}

// Stop stops a browser, and reports whether it was running.
func (c *Client) Stop(ctx context.Context, browser string) (bool, error) {
	res, err := c.ask(ctx, request{Kind: "stop", Name: browser}, false)
	if res.Result.Error != nil {
		return false, res.Result.Error
	}
	return res.ID != 0 && !res.Result.Skipped, err
}

// Shutdown ends the daemon and its browsers, waits for that, and reports whether it was running.
func (c *Client) Shutdown(ctx context.Context) (bool, error) {
	res, err := c.ask(ctx, request{Kind: "shutdown"}, false)
	if err == nil && res.ID == 0 {
		return false, nil
	}
	if err != nil && !fault.Is(err, fault.BrowserLost) {
		return false, err
	}
	lock := flock.New(c.Dir.Path(lockName))
	defer lock.Close()
	return true, acquire(ctx, lock)
}

// Close ends the connection, and with it a session that has no name.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link != nil {
		_ = c.link.Close()
	}
}

// ask returns an empty response if there is no daemon and none is to be started.
func (c *Client) ask(ctx context.Context, req request, start bool) (response, error) {
	l, done, err := c.register(ctx, &req, start)
	if l == nil {
		return response{}, err
	}
	if l.send(req) != nil {
		_ = l.Close() // the reader fails the call
	}
	select {
	case res, ok := <-done:
		if !ok {
			return res, fault.New(fault.BrowserLost, "tabmux's daemon ended during the call, so its outcome is unknown. Navigate to start afresh: logins are kept")
		}
		return res, nil
	case <-ctx.Done():
		_ = l.send(request{ID: req.ID, Kind: "cancel"})
		return response{}, context.Cause(ctx)
	}
}

func (c *Client) register(ctx context.Context, req *request, start bool) (*link, chan response, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.crashed {
		c.crashed = false
		return nil, nil, fault.New(fault.BrowserLost, "tabmux's daemon ended, and this session's tabs with it; this call did nothing. Navigate to start afresh: logins are kept")
	}
	if c.link == nil {
		conn, err := dial(c.Dir)
		if err != nil && !start {
			return nil, nil, nil
		}
		if err != nil {
			if conn, err = connect(ctx, c.Dir); err != nil {
				return nil, nil, err
			}
		}
		c.link, c.waiting = newLink(conn, math.MaxInt32), map[int]chan response{}
		go c.read(c.link)
	}
	c.lastID++
	req.ID, req.LastRef = c.lastID, c.lastRef
	c.waiting[req.ID] = make(chan response, 1)
	return c.link, c.waiting[req.ID], nil
}

func (c *Client) read(l *link) {
	for {
		var res response
		err := l.receive(&res)
		c.mu.Lock()
		if err != nil || res.ID == 0 {
			for _, done := range c.waiting {
				close(done)
			}
			c.link, c.crashed = nil, err != nil && len(c.waiting) == 0
			c.mu.Unlock()
			_ = l.Close()
			return
		}
		if done := c.waiting[res.ID]; done != nil {
			done <- res
			delete(c.waiting, res.ID)
		}
		c.lastRef = max(c.lastRef, res.Result.LastRef)
		c.mu.Unlock()
	}
}
