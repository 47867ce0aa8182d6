package connect

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"tabmux/internal/fault"
	"tabmux/internal/op"
	"tabmux/internal/state"
)

const lifecycleTool = "browser_lifecycle"

// Fallback serves a session from the remote browser, or from this machine's once a start has not found that.
type Fallback struct {
	Remote *Client
	// Local must start its browser only for a lifecycle start.
	Local func(context.Context, op.Request) op.Result
	// LocalIsUp reports whether this machine has a daemon, so that asking after its browser starts none.
	LocalIsUp func(context.Context) bool

	mu       sync.Mutex
	Standing state.Standing
}

// Run runs an operation, and says which browser served.
func (f *Fallback) Run(ctx context.Context, req op.Request) op.Result {
	var in struct {
		Action string `arg:"action" enum:"status start stop" default:"status"`
	}
	if req.Name != lifecycleTool {
		return f.forward(ctx, req)
	}
	if err := op.Decode(req.Name, req.Args, &in); err != nil {
		return op.Result{Error: fault.From(err), Refused: true}
	}
	remote, usable := f.remoteLifecycle(ctx, req)
	if in.Action != "start" {
		return f.both(ctx, req, remote, usable, in.Action == "stop")
	}
	if usable || ctx.Err() != nil {
		if remote.Error == nil {
			f.move(false)
		}
		remote.Backend = "remote"
		return remote
	}
	local := f.Local(ctx, req)
	if local.Error == nil {
		f.move(true)
		local.Notes = append(local.Notes, "it has its own logins and tabs; start again to go back to the remote browser")
	}
	local.Notes, local.Backend = append(local.Notes, "remote: "+remote.Text()), "local"
	return local
}

// forward sends an ordinary call to the browser that the session is on, and never to the other.
func (f *Fallback) forward(ctx context.Context, req op.Request) (result op.Result) {
	f.mu.Lock()
	at := f.Standing
	f.mu.Unlock()
	req.LastRef, req.Elsewhere = at.LastRef, at.Moved
	var down bool
	if at.Local {
		result = f.Local(ctx, req)
	} else if result, down = f.Remote.run(ctx, req); down {
		result.Notes = append(result.Notes, "or wake this machine's own browser, which has other logins: browser_lifecycle with action start")
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.Standing.LastRef = max(f.Standing.LastRef, result.LastRef)
	if result.Error == nil && f.Standing.Local == at.Local {
		f.Standing.Moved = false
	}
	result.Backend = backend(at.Local)
	return result
}

func backend(local bool) string { return map[bool]string{true: "local", false: "remote"}[local] }

func (f *Fallback) move(local bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.Standing.Local, f.Standing.Moved = local, f.Standing.Moved || f.Standing.Local != local
}

// remoteLifecycle reports too whether there is a browser to be had there. A refusal is the person's, and no reason
// to fall back.
func (f *Fallback) remoteLifecycle(ctx context.Context, req op.Request) (result op.Result, usable bool) {
	rights, err := f.Remote.Rights(ctx)
	switch {
	case errors.Is(err, errDown):
		return op.Result{Did: "it cannot be reached at " + f.Remote.host}, false
	case err != nil:
		return op.Result{Error: fault.From(err)}, true
	case !slices.Contains(rights.Tools, op.Lifecycle):
		return op.Result{Did: "it can be reached; its token has no lifecycle tool, so the person starts and stops it, or the first page does"}, true
	}
	result = f.Remote.Run(ctx, req)
	return result, result.Error == nil || result.Error.Code != fault.BrowserLost && result.Error.Code != fault.LaunchFailed
}

// both is a status or a stop, which are for both browsers.
func (f *Fallback) both(ctx context.Context, req op.Request, remote op.Result, usable, stop bool) op.Result {
	local := op.Result{Did: "stopped"}
	if f.LocalIsUp(ctx) {
		local = f.Local(ctx, req)
	}
	if stop && local.Error == nil {
		f.move(false)
	}
	result := op.Result{Did: strings.Join([]string{"remote: " + remote.Text(), "local: " + local.Text()}, "\n")}
	if failed := cmp.Or(local.Error, map[bool]*fault.Error{true: remote.Error}[usable]); failed != nil && stop {
		result.Error = fault.From(fault.New(failed.Code, "not both browsers have stopped"))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	result.Backend = backend(f.Standing.Local)
	return result
}
