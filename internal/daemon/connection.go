package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"tabmux/internal/fault"
	"tabmux/internal/op"
	"tabmux/internal/state"
)

// connection is one client of the socket. Its end cancels its calls and leaves its session.
type connection struct {
	*server
	*link
	ctx  context.Context
	call *op.Call
}

func (s *server) serve(daemon context.Context, l *link) {
	ctx, cancel := context.WithCancel(daemon)
	c := &connection{server: s, link: l, ctx: ctx}
	var calls sync.WaitGroup
	var running sync.Map // cancel functions by request id
	defer context.AfterFunc(daemon, func() { _ = l.SetDeadline(time.Now().Add(50 * time.Millisecond)) })()
	_ = l.send(response{ID: pongID})
	for {
		var req request
		if l.receive(&req) != nil {
			break
		}
		switch stop, ok := running.Load(req.ID); req.Kind {
		case "ping":
			s.hub.Ping()
			_ = l.send(response{ID: pongID})
			continue
		case "cancel":
			if ok {
				stop.(context.CancelFunc)()
			}
			continue
		}
		if req.Kind == "extension" {
			c.serveExtension(req)
			break
		}
		if err := c.join(req); err != nil {
			_ = l.send(response{ID: req.ID, Result: op.Result{Error: fault.From(err)}})
			continue
		}
		callCtx, stop := context.WithCancel(ctx)
		running.Store(req.ID, stop)
		calls.Go(func() {
			defer running.Delete(req.ID)
			defer stop()
			if res := c.answer(callCtx, req); daemon.Err() == nil || req.Kind != "run" {
				_ = l.send(res) // a client that has gone is noticed by the reader
			}
			s.shrink.Reset(200 * time.Millisecond)
		})
	}
	cancel()
	calls.Wait()
	if daemon.Err() != nil {
		_ = l.SetDeadline(time.Now().Add(50 * time.Millisecond))
		_ = l.send(response{ID: goodbyeID})
	}
	_ = l.Close()
	if c.call != nil {
		c.call.Session.Leave()
	}
}

// join gives the connection its session, at its first request that needs one.
func (c *connection) join(req request) error {
	if req.Protocol != protocol && req.Kind != "status" && req.Kind != "shutdown" {
		return otherRelease()
	}
	if c.call != nil || req.Kind != "run" && req.Kind != "hold" {
		return nil
	}
	session, err := c.hub.Join(req.Caller.Guest)
	if err == nil {
		c.call = &op.Call{Caller: req.Caller, Session: session, Dir: c.dir}
	}
	return err
}

func (c *connection) answer(ctx context.Context, req request) (res response) {
	res.ID = req.ID
	defer survive(c.dir, req.Name, &res.Result)
	if req.Kind == "run" {
		res.Result = c.call.Run(ctx, op.Request{Name: req.Name, Args: req.Args, Seen: req.Seen})
		return res
	}
	value, err := c.manage(ctx, req)
	if err == nil {
		res.Value, err = json.Marshal(value, anyText)
	}
	res.Result.Error = fault.From(err)
	return res
}

// survive is deferred, so that one session's fault does not take the browser from all others.
func survive(dir state.Dir, name string, result *op.Result) {
	if p := recover(); p != nil {
		slog.Error("panic", "operation", name, "stack", string(debug.Stack()))
		result.Error = fault.From(fmt.Errorf("%s failed (%v); %s has the details", name, p, dir.Path(logName)))
	}
}
