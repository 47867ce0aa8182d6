package chrome

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/browser"
	proto "github.com/chromedp/cdproto/cdp"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
)

const (
	startLimit = 30 * time.Second
	stopLimit  = 3 * time.Second
)

// Process is a Chrome that we started. It exits by itself when its pipe closes, so it cannot outlive the daemon.
type Process struct {
	Conn    *cdp.Conn
	Product string

	cmd    *exec.Cmd
	exited chan struct{}
}

// Launch starts Chrome on the profile folder and returns once it answers.
func Launch(ctx context.Context, s Settings, profile Profile) (*Process, error) {
	binary, err := s.Find()
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(s.checkProxy(), profile.prepare(ctx)); err != nil {
		return nil, err
	}
	cmd := exec.Command(binary, s.flags(profile.Dir)...)
	cmd.Env = append(os.Environ(), s.Env...)
	stderr := new(tail)
	cmd.Stderr = stderr
	cmd.WaitDelay = 50 * time.Millisecond // Chrome's helpers hold stderr open after it has gone
	transport, err := startOnPipe(cmd)
	if err != nil {
		return nil, fault.New(fault.LaunchFailed, "%s could not be started: %v", binary, err)
	}
	p := &Process{Conn: cdp.NewConn(transport), cmd: cmd, exited: make(chan struct{})}
	_ = os.WriteFile(profile.PIDFile, []byte(strconv.Itoa(p.PID())), 0o600) // the profile's lock is the main guard
	go func() {
		_ = cmd.Wait()
		_ = os.Remove(profile.PIDFile)
		kill(cmd.Process) // helpers that a crash left behind
		p.Conn.Close()
		close(p.exited)
	}()

	limited, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	version, err := cdp.Do(limited, p.Conn.Root(), browser.GetVersion, proto.Empty{})
	if err == nil {
		p.Product = version.Product
		return p, nil
	}
	p.Stop()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	what := "ended at start-up (" + cmd.ProcessState.String() + ")"
	if errors.Is(err, context.DeadlineExceeded) {
		what = "did not answer within " + startLimit.String()
	}
	return nil, fault.New(fault.LaunchFailed, "%s %s; check TABMUX_CHROME, TABMUX_CHROME_ARGS and TABMUX_HEADLESS, and that no other browser has %s open. It said:\n%s",
		binary, what, profile.Dir, stderr)
}

func startOnPipe(cmd *exec.Cmd) (cdp.Transport, error) {
	childIn, toChild, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childIn.Close()
	fromChild, childOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, toChild.Close())
	}
	defer childOut.Close()
	transport := cdp.Pipe(fromChild, toChild)
	if err = inherit(cmd, childIn, childOut); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, transport.Close())
	}
	return transport, nil
}

// PID is the id of Chrome's main process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stop ends Chrome and waits for that. It asks over CDP, because a signal loses fresh cookies.
func (p *Process) Stop() {
	cdp.Start(p.Conn.Root(), browser.Close, proto.Empty{})
	select {
	case <-p.exited:
	case <-time.After(stopLimit):
		kill(p.cmd.Process)
		<-p.exited
	}
}

// Kill ends a Chrome that does not answer.
func (p *Process) Kill() { kill(p.cmd.Process) }

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const keep = 1500
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.data = t.data[max(0, len(t.data)-keep):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.data), ""))
}
