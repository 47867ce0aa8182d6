package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/op"
	"tabmux/internal/state"
)

const (
	lockName = "daemon.lock"
	// lockLimit covers a daemon that is still stopping its browsers.
	lockLimit = 10 * time.Second
)

// Version is the release, which a release build sets with -ldflags.
var Version = "0.1.0"

// IdleFromEnv reads TABMUX_IDLE.
func IdleFromEnv() (time.Duration, error) {
	value := strings.ToLower(strings.TrimSpace(os.Getenv("TABMUX_IDLE")))
	if value == "" {
		return 30 * time.Minute, nil
	}
	idle, err := time.ParseDuration(value)
	if err != nil || idle < time.Second {
		return 0, fault.New(fault.BadRequest, "TABMUX_IDLE is %q; give a time of at least a second, like 90s, 30m or 8h", value)
	}
	return idle, nil
}

type server struct {
	dir      state.Dir
	hub      *hub.Hub
	shutdown context.CancelFunc
	shrink   *time.Timer
}

// Serve runs the daemon until ctx ends, it is told to shut down, or it is idle. It calls ready once it listens.
func Serve(ctx context.Context, dir state.Dir, idle time.Duration, ready func()) error {
	if err := dir.Create(); err != nil {
		return err
	}
	lock := flock.New(dir.Path(lockName))
	if conn, err := dial(dir); err == nil {
		return errors.Join(fault.New(fault.Busy, "a daemon is running in %s; `tabmux shutdown` ends it", dir), conn.Close())
	}
	if err := acquire(ctx, lock); err != nil {
		return err
	}
	defer lock.Close()

	_ = os.Remove(dir.Path(socketName)) // of a daemon that was killed
	listener, err := atSocket(dir, func(path string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: path})
	})
	if err != nil {
		return fault.New(fault.LaunchFailed, "the daemon cannot listen (%v); set TABMUX_HOME to a folder on a local disk", err)
	}
	listener.SetUnlinkOnClose(false)
	defer os.Remove(dir.Path(socketName))
	if err := os.Chmod(dir.Path(socketName), 0o600); err != nil {
		return errors.Join(err, listener.Close())
	}
	ready()
	slog.Info("daemon started", "pid", os.Getpid(), "version", Version)

	ctx, cancel := context.WithCancel(ctx)
	s := &server{dir, hub.New(dir, idle), cancel, time.AfterFunc(time.Hour, debug.FreeOSMemory)}
	var all sync.WaitGroup
	all.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				cancel()
				return
			}
			all.Go(func() { s.serve(ctx, newLink(conn, maxRequest)) })
		}
	})
	sweeps := time.NewTicker(min(idle/30, 5*time.Second))
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-sweeps.C:
			// Without its socket, nobody could ever reach the daemon to end it.
			if _, err := os.Lstat(dir.Path(socketName)); s.hub.Sweep() || err != nil {
				cancel()
			}
		}
	}
	err = listener.Close()
	s.hub.Close()
	all.Wait()
	s.shrink.Stop()
	slog.Info("daemon ended")
	return err
}

func acquire(ctx context.Context, lock *flock.Flock) error {
	ctx, cancel := context.WithTimeout(ctx, lockLimit)
	defer cancel()
	_, err := lock.TryLockContext(ctx, 2*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return fault.New(fault.Busy, "another tabmux process has held %s for %s; end that process", lock.Path(), lockLimit)
	}
	return err
}

// serve answers one connection. Its end cancels its calls and leaves its session.
func (s *server) serve(daemon context.Context, l *link) {
	ctx, cancel := context.WithCancel(daemon)
	var calls sync.WaitGroup
	var call *op.Call
	var running sync.Map // cancel functions by request id
	defer context.AfterFunc(daemon, func() { _ = l.SetDeadline(time.Now().Add(50 * time.Millisecond)) })()
	for {
		var req request
		if l.receive(&req) != nil {
			break
		}
		if req.Kind == "cancel" {
			if stop, ok := running.Load(req.ID); ok {
				stop.(context.CancelFunc)()
			}
			continue
		}
		var err error
		if req.Kind == "run" && call == nil {
			call, err = s.join(req)
		}
		if err != nil {
			_ = l.send(response{ID: req.ID, Result: op.Result{Error: fault.From(err)}})
			continue
		}
		callCtx, stop := context.WithCancel(ctx)
		running.Store(req.ID, stop)
		call := call
		calls.Go(func() {
			defer running.Delete(req.ID)
			defer stop()
			if res := s.answer(callCtx, call, req); daemon.Err() == nil || req.Kind != "run" {
				_ = l.send(res) // a client that has gone is noticed by the reader
			}
			s.shrink.Reset(200 * time.Millisecond)
		})
	}
	cancel()
	calls.Wait()
	if daemon.Err() != nil {
		_ = l.SetDeadline(time.Now().Add(50 * time.Millisecond))
		_ = l.send(response{})
	}
	_ = l.Close()
	if call != nil {
		call.Session.Leave()
	}
}

func (s *server) join(req request) (*op.Call, error) {
	if req.Protocol != protocol || req.Caller == nil {
		return nil, fault.New(fault.BadRequest, "the running daemon is of another release (%s); run `tabmux shutdown`, and call again", Version)
	}
	session, err := s.hub.Join(req.Caller.Session, req.Caller.Browser)
	if err != nil {
		return nil, err
	}
	return &op.Call{Caller: *req.Caller, Session: session, Dir: s.dir}, nil
}

func (s *server) answer(ctx context.Context, call *op.Call, req request) (res response) {
	res.ID = req.ID
	// One session's fault must not take the browser from all others.
	defer func() {
		if p := recover(); p != nil {
			slog.Error("panic", "operation", req.Name, "stack", string(debug.Stack()))
			res.Result.Error = fault.From(fmt.Errorf("%s failed (%v); %s has the details", req.Name, p, s.dir.Path(logName)))
		}
	}()
	switch req.Kind {
	case "run":
		res.Result = call.Run(ctx, req.Name, req.Args, req.LastRef)
	case "status":
		res.Status = &Status{Running: true, PID: os.Getpid(), Version: Version, Home: string(s.dir), Browsers: s.hub.Status(ctx)}
	case "stop":
		stopped, err := s.hub.Stop(req.Name)
		res.Result = op.Result{Skipped: !stopped, Error: fault.From(err)}
	case "shutdown":
		s.shutdown()
	default:
		res.Result.Error = fault.From(fault.New(fault.BadRequest, "the running daemon is of another release (%s); run `tabmux shutdown`", Version))
	}
	return res
}
