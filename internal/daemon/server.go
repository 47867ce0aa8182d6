package daemon

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"gopkg.in/natefinch/lumberjack.v2"

	"tabmux/internal/extension"
	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/serve/dashboard"
	"tabmux/internal/serve/mux"
	"tabmux/internal/serve/rest"
	"tabmux/internal/state"
)

const (
	lockName = "daemon.lock"
	// lockLimit covers a daemon that is still stopping its browsers.
	lockLimit = 20 * time.Second
)

// Version is the release, which a release build sets with -ldflags.
var Version = "0.2.0"

type server struct {
	dir      state.Dir
	hub      *hub.Hub
	ports    *ports
	shutdown context.CancelFunc
	shrink   *time.Timer
}

// Serve runs the daemon until ctx ends, it is told to shut down, or it is idle and was started on demand.
// It calls ready once it listens.
func Serve(ctx context.Context, dir state.Dir, settings Settings, ready func()) error {
	if err := dir.Create(); err != nil {
		return err
	}
	lock := flock.New(dir.Path(lockName))
	if l := greet(dir); l != nil {
		return errors.Join(fault.New(fault.Busy, "a daemon is running in %s; `tabmux shutdown` ends it", dir), l.Close())
	}
	if err := acquire(ctx, lock); err != nil {
		return err
	}
	defer lock.Close()
	config, err := dir.Config()
	if err != nil {
		return err
	}
	token, err := dir.Token()
	given, unread := dir.Grants()
	if err = cmp.Or(err, unread, writeIdentity(dir)); err != nil {
		return err
	}

	_ = os.Remove(dir.Path(socketName)) // of a daemon that was killed
	listener, err := atSocket(dir, func(path string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: path})
	})
	if err != nil {
		return fault.New(fault.LaunchFailed, "the daemon cannot listen (%v); set TABMUX_HOME to a folder on a local disk", err)
	}
	listener.SetUnlinkOnClose(false)
	_ = os.Chmod(dir.Path(socketName), 0o600) // the folder keeps others out in any case
	ready()
	slog.Info("daemon started", "pid", os.Getpid(), "version", Version)

	ctx, cancel := context.WithCancel(ctx)
	p := &ports{ctx: ctx, token: token, open: map[string]*port{}, failed: map[string]error{}, runs: map[string]*run{}}
	audit := &lumberjack.Logger{Filename: dir.AuditLog(), MaxSize: 10, MaxBackups: 4}
	defer audit.Close()
	h := hub.New(hub.Options{Dir: dir, Audit: audit, Idle: settings.Idle, Chrome: settings.Chrome, OwnPort: p.has}, config.Browsers)
	h.Tidy()
	p.endpoint, p.grants = &mux.Endpoint{Hub: h}, &grants{hub: h, all: given, doors: map[string]*mcpDoor{}}
	p.dashboard = dashboard.New(h)
	p.api = &rest.API{Hub: h, Version: Version, Caller: p.grants.caller}
	for name, b := range config.Browsers {
		if b.Port != 0 {
			_ = p.ensure(name, b.Port, b.NoToken) // status tells of a failure
		}
	}
	_ = p.ensure("", settings.Port, false)
	s := &server{dir, h, p, cancel, time.AfterFunc(time.Hour, debug.FreeOSMemory)}
	var all sync.WaitGroup
	all.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				cancel()
				return
			}
			all.Go(func() { s.serve(ctx, newLink(conn, extension.MaxFrame+1)) })
		}
	})
	sweeps := time.NewTicker(min(settings.Idle/30, 5*time.Second))
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-sweeps.C:
			// Without its socket, nobody could ever reach the daemon to end it.
			if _, err := os.Lstat(dir.Path(socketName)); s.hub.Sweep() && settings.OnDemand || errors.Is(err, fs.ErrNotExist) {
				cancel()
			}
		}
	}
	// First, as the extension's host takes a socket that does not answer for a crash.
	_ = os.Remove(dir.Path(socketName))
	err = listener.Close()
	p.closeAll()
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
