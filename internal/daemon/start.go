package daemon

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"

	"github.com/gofrs/flock"
	"gopkg.in/natefinch/lumberjack.v2"

	"tabmux/internal/fault"
	"tabmux/internal/state"
)

const (
	logName   = "daemon.log"
	readyLine = "tabmux daemon is ready"
)

func dial(dir state.Dir) (net.Conn, error) {
	return atSocket(dir, func(path string) (net.Conn, error) { return net.Dial("unix", path) })
}

// wake starts the daemon and reaches it. Of many clients at once, one starts it.
func wake(ctx context.Context, dir state.Dir) (*link, error) {
	if err := dir.Create(); err != nil {
		return nil, err
	}
	lock := flock.New(dir.Path("start.lock"))
	if err := acquire(ctx, lock); err != nil {
		return nil, err
	}
	defer lock.Close()
	if l := greet(dir); l != nil {
		return l, nil
	}
	said, err := spawn(dir)
	if err != nil {
		return nil, err
	}
	if l := greet(dir); l != nil {
		return l, nil
	}
	return nil, fault.New(fault.LaunchFailed, "the daemon did not start: %s", said)
}

// spawn starts a daemon that outlives us, and returns the first thing that it says.
func spawn(dir state.Dir) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	from, to, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer from.Close()
	cmd := exec.Command(self, "daemon", "--on-demand")
	cmd.Dir, cmd.Env = string(dir), append(os.Environ(), "TABMUX_HOME="+string(dir))
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = to, to, detached()
	if err := errors.Join(cmd.Start(), to.Close()); err != nil {
		return "", fault.New(fault.LaunchFailed, "the daemon could not be started from %s: %v", self, err)
	}
	go cmd.Wait() //nolint:errcheck // only so that it leaves no zombie
	said, err := bufio.NewReader(from).ReadString('\n')
	if errors.Is(err, io.EOF) {
		return said + cmd.String() + " ended without a word", nil
	}
	return strings.TrimSpace(said), err
}

// Run is the daemon's process: it serves the state folder, with a bounded log there.
func Run(ctx context.Context, dir state.Dir, settings Settings, out io.Writer) error {
	log := &lumberjack.Logger{Filename: dir.Path(logName), MaxSize: 2, MaxBackups: 1}
	defer log.Close()
	return Serve(ctx, dir, settings, func() {
		slog.SetDefault(slog.New(slog.NewTextHandler(log, nil)))
		if crash, err := os.OpenFile(dir.Path("crash.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600); err == nil {
			_ = debug.SetCrashOutput(crash, debug.CrashOptions{})
			_ = crash.Close()
		}
		_, _ = io.WriteString(out, readyLine+"\n")
	})
}
