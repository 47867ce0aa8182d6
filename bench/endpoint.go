package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/coder/websocket"

	"tabmux/internal/chrome"
)

// wire is the leanest of CDP clients, on one page.
type wire struct {
	*websocket.Conn
	session string
	lastID  int
	buffer  bytes.Buffer
}

func (w *wire) send(method, params string) error {
	w.lastID++
	return w.Write(context.Background(), websocket.MessageText, fmt.Appendf(nil, `{"id":%d,"method":%q,"params":%s,"sessionId":%q}`, w.lastID, method, params, w.session))
}

// reply skips events. What it returns is good until the next call.
func (w *wire) reply() ([]byte, error) {
	for {
		_, r, err := w.Reader(context.Background())
		if w.buffer.Reset(); err == nil {
			_, err = io.Copy(&w.buffer, r)
		}
		data := w.buffer.Bytes()
		if bytes.Contains(data[:min(len(data), 30)], []byte(`"error"`)) {
			return nil, errors.New(string(data))
		}
		if err != nil || bytes.HasPrefix(data, []byte(`{"id"`)) {
			return data, err
		}
	}
}

func (w *wire) call(method, params string) ([]byte, error) {
	if err := w.send(method, params); err != nil {
		return nil, err
	}
	return w.reply()
}

func openWire(ctx context.Context, url string) (*wire, error) {
	conn, _, err := websocket.Dial(ctx, url, nil) //nolint:bodyclose // the library closes it
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(-1)
	w := &wire{Conn: conn}
	var m struct {
		Result struct{ TargetID, SessionID string }
	}
	data, err := w.call("Target.createTarget", `{"url":"about:blank"}`)
	if err == nil && json.Unmarshal(data, &m) == nil {
		data, err = w.call("Target.attachToTarget", fmt.Sprintf(`{"targetId":%q,"flatten":true}`, m.Result.TargetID))
	}
	if err == nil {
		err = json.Unmarshal(data, &m)
	}
	w.session = m.Result.SessionID
	return w, err
}

func (w *wire) measure(record samples) error {
	const small, burst = `{"expression":"6*7"}`, 5000
	for range 500 {
		start := time.Now()
		if data, err := w.call("Runtime.evaluate", small); err != nil || !bytes.Contains(data, []byte(`"value":42`)) {
			return fmt.Errorf("wrong reply %.100s: %w", data, err)
		}
		record.add("Round trip", "µs", float64(time.Since(start).Microseconds()))
	}
	start := time.Now()
	go func() {
		for range burst {
			_ = w.send("Runtime.evaluate", small) // a failure ends the reading too
		}
	}()
	for range burst {
		if _, err := w.reply(); err != nil {
			return err
		}
	}
	record.add("Each of 5,000 pipelined commands", "µs", float64(time.Since(start).Microseconds())/burst)
	for range 3 {
		start = time.Now()
		if data, err := w.call("Runtime.evaluate", `{"expression":"'x'.repeat(5e6)"}`); err != nil || len(data) < 5e6 {
			return fmt.Errorf("a reply of %d bytes: %w", len(data), err)
		}
		record.add("5 MB reply", "ms", float64(time.Since(start).Microseconds())/1000)
	}
	return nil
}

var endpoints = []contender{{name: "tabmux endpoint", ours: true, door: "port"}, {name: "Chrome's own port", door: "port"}}

// measureEndpoints has tabmux's CDP endpoint and Chrome's debugging port take turns.
func measureEndpoints(ctx context.Context, s *setup, dir string, turns int, all results) error {
	defer s.command(dir, s.tabmux, "shutdown").Run()
	ours, err := s.command(dir, s.tabmux, "url", "--ws").Output()
	if err != nil {
		return err
	}
	profile := filepath.Join(dir, "profile")
	direct, err := chrome.Launch(ctx, chrome.Settings{Binary: s.chrome, Headless: true, Args: []string{"--remote-debugging-port=0"}}, chrome.Profile{Dir: profile})
	if err != nil {
		return err
	}
	defer direct.Stop()
	var wires []*wire
	for _, url := range []func() string{
		func() string { return strings.TrimSpace(string(ours)) },
		func() string {
			address, _ := os.ReadFile(filepath.Join(profile, "DevToolsActivePort"))
			return "ws://127.0.0.1:" + strings.Replace(string(address), "\n", "", 1)
		},
	} {
		w, err := openWire(ctx, url())
		if err != nil {
			return err
		}
		defer w.CloseNow()
		wires = append(wires, w)
	}
	for turn := range 2 * turns {
		if err := wires[turn%2].measure(all.of(endpoints[turn%2].name)); err != nil {
			return err
		}
	}
	return nil
}
