package daemon

import (
	"context"
	"errors"
	"math"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/op"
	"tabmux/internal/state"
)

// ErrNotRunning is the answer to a request that starts no daemon, when there is none.
var ErrNotRunning = errors.New("tabmux is not running")

// Client calls the daemon for one caller. It connects at the first call, and again after the daemon has ended.
type Client struct {
	Dir        state.Dir
	Caller     op.Caller
	OnProgress func(Progress)

	mu      sync.Mutex
	link    *link
	lastID  int
	lastRef int
	waiting map[int]chan response
	crashed bool // the daemon died between calls, and the caller has not been told
}

// Run runs an operation. A call that may have reached the daemon is never sent again.
func (c *Client) Run(ctx context.Context, req op.Request) op.Result {
	if len(req.Args) > maxRequest-64<<10 {
		return op.Result{Error: fault.From(fault.New(fault.BadRequest, "the arguments are over %d MB; send less at a time", maxRequest>>20))}
	}
	res, err := c.ask(ctx, request{Kind: "run", Name: req.Name, Args: req.Args, Seen: req.Seen})
	if err != nil {
		return op.Result{Error: fault.From(err)}
	}
	return res.Result
}

// Ask makes one of the requests in requests.go.
func Ask[Value any](ctx context.Context, c *Client, kind string, args any) (value Value, err error) {
	data, err := json.Marshal(args, anyText)
	if err != nil {
		return value, err
	}
	res, err := c.ask(ctx, request{Kind: kind, Args: data})
	if err != nil {
		return value, err
	}
	if res.Result.Error != nil {
		return value, res.Result.Error
	}
	return value, json.Unmarshal(res.Value, &value, anyText)
}

// Status describes the daemon, or without one the browsers that it would have. It starts nothing.
func (c *Client) Status(ctx context.Context) (Status, error) {
	status, err := Ask[Status](ctx, c, "status", nil)
	if !errors.Is(err, ErrNotRunning) && !fault.Is(err, fault.BrowserLost) {
		return status, err
	}
	config, err := c.Dir.Config()
	return Status{Home: string(c.Dir), Browsers: hub.New(hub.Options{Dir: c.Dir}, config.Browsers).Status(ctx)}, err
}

// Shutdown ends the daemon and its browsers, waits for that, and reports whether it was running.
func (c *Client) Shutdown(ctx context.Context) (bool, error) {
	_, err := Ask[bool](ctx, c, "shutdown", nil)
	running := !errors.Is(err, ErrNotRunning)
	if err != nil && running && !fault.Is(err, fault.BrowserLost) {
		return false, err
	}
	// One that is ending by itself is waited for too.
	lock := flock.New(c.Dir.Path(lockName))
	defer lock.Close()
	if err := acquire(ctx, lock); running || fault.Is(err, fault.Busy) {
		return running, err
	}
	return false, nil
}

// Close ends the connection, and with it a session that has no name.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link != nil {
		_ = c.link.Close()
	}
}

func (c *Client) ask(ctx context.Context, req request) (response, error) {
	l, done, err := c.register(ctx, &req)
	if err != nil {
		return response{}, err
	}
	defer watch(c.Dir, l)()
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
		go l.send(request{ID: req.ID, Kind: "cancel"}) //nolint:errcheck // a frozen daemon must not hold the caller
		return response{}, context.Cause(ctx)
	}
}

func (c *Client) register(ctx context.Context, req *request) (_ *link, _ chan response, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.crashed {
		c.crashed = false
		return nil, nil, fault.New(fault.BrowserLost, "tabmux's daemon ended, and this session's tabs with it; this call did nothing. Navigate to start afresh: logins are kept")
	}
	if c.link == nil {
		l := greet(c.Dir)
		if l == nil && (req.Kind == "status" || req.Kind == "stop" || req.Kind == "obey" || req.Kind == "shutdown") {
			return nil, nil, ErrNotRunning
		}
		if l == nil {
			if l, err = wake(ctx, c.Dir); err != nil {
				return nil, nil, err
			}
		}
		c.link, c.waiting = l, map[int]chan response{}
		go c.read(l)
	}
	c.lastID++
	req.ID, req.LastRef, req.Protocol, req.Caller = c.lastID, max(req.LastRef, c.lastRef), protocol, c.Caller
	c.waiting[req.ID] = make(chan response, 1)
	return c.link, c.waiting[req.ID], nil
}

// greet returns a link to a daemon that answers, or nil. So no call is lost on one that is dying or frozen.
func greet(dir state.Dir) *link {
	conn, err := dial(dir)
	if err != nil {
		return nil
	}
	l := newLink(conn, math.MaxInt32)
	defer watch(dir, l)()
	if res := new(response); l.receive(res) != nil || res.ID != pongID {
		_ = l.Close()
		return nil
	}
	return l
}

func (c *Client) read(l *link) {
	for {
		var res response
		err := l.receive(&res)
		c.mu.Lock()
		switch done := c.waiting[res.ID]; {
		case err != nil || res.ID == goodbyeID:
			for _, done := range c.waiting {
				close(done)
			}
			c.link, c.crashed = nil, err != nil && len(c.waiting) == 0
			c.mu.Unlock()
			_ = l.Close()
			return
		case res.Progress != nil && c.OnProgress != nil:
			c.OnProgress(*res.Progress)
		case res.Progress == nil && done != nil:
			done <- res
			delete(c.waiting, res.ID)
		}
		c.lastRef = max(c.lastRef, res.Result.LastRef)
		c.mu.Unlock()
	}
}
