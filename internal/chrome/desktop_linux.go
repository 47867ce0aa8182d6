package chrome

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"tabmux/internal/fault"
)

// Desktop is a virtual display with a window manager. Only who can read its authority file can use it.
type Desktop struct {
	dir   string
	env   []string
	ctx   context.Context // ends with Stop
	end   context.CancelFunc
	parts sync.WaitGroup
}

// CheckDesktop names the parts that are missing.
func CheckDesktop() error {
	var missing []string
	for program, name := range map[string]string{"Xvfb": "xvfb", "openbox": "openbox", "x11vnc": "x11vnc"} {
		if _, err := exec.LookPath(program); err != nil {
			missing = append(missing, name)
		}
	}
	if _, err := os.Stat(filepath.Join(NoVNC, "core", "rfb.js")); err != nil {
		missing = append(missing, "novnc")
	}
	if slices.Sort(missing); missing != nil {
		return fault.New(fault.LaunchFailed, "the desktop lacks %s; run `sudo apt-get install %s`", strings.Join(missing, ", "), strings.Join(missing, " "))
	}
	return nil
}

// StartDesktop starts one, and changes the settings so that Chrome is launched on it.
func StartDesktop(ctx context.Context, settings *Settings) (d *Desktop, err error) {
	if err := CheckDesktop(); err != nil {
		return nil, err
	}
	d = new(Desktop)
	if d.dir, err = os.MkdirTemp("", "tabmux-desktop"); err != nil {
		return nil, err
	}
	d.ctx, d.end = context.WithCancel(context.WithoutCancel(ctx))
	// One entry for any address and display: each field has its length in two bytes.
	authority, cookie := filepath.Join(d.dir, "authority"), make([]byte, 16)
	_, _ = rand.Read(cookie)
	err = os.WriteFile(authority, append([]byte("\xff\xff\x00\x00\x00\x00\x00\x12MIT-MAGIC-COOKIE-1\x00\x10"), cookie...), 0o600)
	var number string
	if err == nil {
		number, err = d.start("Xvfb", "-displayfd", "1", "-auth", authority, "-screen", "0", "1440x900x24", "-nolisten", "tcp", "-noreset")
	}
	if d.env = []string{"DISPLAY=:" + number, "XAUTHORITY=" + authority, "WAYLAND_DISPLAY="}; err == nil {
		_, err = d.start("openbox", "--sm-disable", "--startup", "echo ready")
	}
	if err != nil {
		d.Stop()
		return nil, err
	}
	settings.Headless, settings.Env = false, slices.Concat(settings.Env, d.env)
	settings.Args = append([]string{"--ozone-platform=x11", "--start-maximized"}, settings.Args...)
	return d, nil
}

// command ends with ctx, and with the daemon however that ends.
func (d *Desktop) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = slices.DeleteFunc(slices.Concat(os.Environ(), d.env), func(v string) bool { return strings.HasPrefix(v, "WAYLAND_DISPLAY=") })
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, stopLimit
	return cmd
}

// start runs a part, and returns the line that it writes when it is ready.
func (d *Desktop) start(program string, args ...string) (string, error) {
	cmd, stderr := d.command(d.ctx, program, args...), new(tail)
	cmd.Stderr = stderr
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", fault.New(fault.LaunchFailed, "%s could not be started: %v", program, err)
	}
	defer time.AfterFunc(startLimit, d.end).Stop()
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		return "", fault.New(fault.LaunchFailed, "%s ended at start-up (%v). It said:\n%s", program, cmd.Wait(), stderr)
	}
	d.parts.Go(func() { _ = cmd.Wait() })
	return strings.TrimSpace(line), nil
}

// Stop ends all parts, and waits for that. It does nothing for nil.
func (d *Desktop) Stop() {
	if d != nil {
		d.end()
		d.parts.Wait()
		_ = os.RemoveAll(d.dir)
	}
}

// Serve speaks VNC with one viewer, until either ends. The server has no port: its standard input is the connection.
func (d *Desktop) Serve(ctx context.Context, viewer io.ReadWriter) error {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "vnc"), os.NewFile(uintptr(pair[1]), "vnc")
	defer ours.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(d.ctx, cancel)()
	cmd := d.command(ctx, "x11vnc", "-inetd", "-quiet", "-nopw", "-norc", "-noshm", "-noipv6", "-no6", "-noremote", "-nocmds", "-xkb", "-wait", "10", "-defer", "10")
	cmd.Stdin, cmd.Stdout = theirs, theirs
	if err := errors.Join(cmd.Start(), theirs.Close()); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(ours, viewer)
		cancel()
	}()
	_, _ = io.Copy(viewer, ours)
	cancel()
	_ = cmd.Wait() // it has been told to end
	return nil
}
