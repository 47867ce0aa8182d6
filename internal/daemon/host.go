package daemon

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"time"

	"github.com/go-json-experiment/json"

	"tabmux/internal/extension"
	"tabmux/internal/fault"
	"tabmux/internal/state"
)

// HostSettings are the variables that set-up leaves with the extension for its host.
var HostSettings = []string{"TABMUX_HOME", "TABMUX_PORT", "TABMUX_IDLE"}

// Host is the extension's native host, which Chrome starts. It passes messages between that and the daemon, until
// either ends.
func Host(ctx context.Context, origin string, in io.Reader, out io.Writer) error {
	if origin != extension.Origin {
		return fault.New(fault.Forbidden, "this host serves only the tabmux extension")
	}
	frames := make(chan []byte, 64)
	go func() {
		defer close(frames)
		for from := bufio.NewReaderSize(in, 64<<10); ; {
			frame, err := extension.ReadFrame(from)
			if err != nil {
				return
			}
			frames <- frame
		}
	}()
	var hello extension.Hello
	if err := json.Unmarshal(<-frames, &hello); err != nil {
		return err
	}
	for _, name := range HostSettings {
		if value := hello.Env[name]; value != "" {
			_ = os.Setenv(name, value)
		}
	}
	tell := func(message map[string]any) { _, _ = out.Write(extension.Frame(nil, encode(message))) }
	dir, err := state.FromEnv()
	var l *link
	if err == nil {
		l, err = awaitDaemon(ctx, dir, hello.Returning, frames, func() { tell(map[string]any{"waiting": true}) })
	}
	if err != nil {
		tell(map[string]any{"problem": fault.From(err).Message})
		return err
	}
	defer l.Close()
	hello.PID, hello.Env = os.Getppid(), nil
	args, _ := json.Marshal(hello)
	if err := l.send(request{ID: 1, Kind: "extension", Protocol: protocol, Args: args}); err != nil {
		return err
	}
	go func() {
		defer l.Close()
		for frame := range frames {
			if _, err := l.Write(append(frame, '\n')); err != nil {
				return
			}
		}
	}()
	var frame []byte
	for first := true; l.lines.Scan(); first = false {
		// A daemon of any release refuses in this form.
		if res := new(response); first && json.Unmarshal(l.lines.Bytes(), res) == nil && res.Result.Error != nil {
			tell(map[string]any{"problem": res.Result.Error.Message})
			return nil
		}
		frame = extension.Frame(frame[:0], l.lines.Bytes())
		if _, err := out.Write(frame); err != nil {
			return err
		}
	}
	return nil
}

// awaitDaemon starts the daemon. One that the extension has known, and that was shut down, is waited for instead,
// until the person asks for it. Only a crash leaves the socket behind.
func awaitDaemon(ctx context.Context, dir state.Dir, returning bool, frames <-chan []byte, waiting func()) (*link, error) {
	for tick, told := time.Tick(250*time.Millisecond), false; ; told = true {
		if l := greet(dir); l != nil {
			return l, nil
		}
		if _, gone := os.Lstat(dir.Path(socketName)); !returning || gone == nil {
			return wake(ctx, dir)
		}
		if !told {
			waiting()
		}
		select {
		case frame, open := <-frames:
			if !open {
				return nil, io.EOF
			}
			returning = !bytes.Contains(frame, []byte(`"event":"wake"`))
		case <-tick:
		}
	}
}
