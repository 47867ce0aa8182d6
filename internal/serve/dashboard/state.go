package dashboard

import (
	"bytes"
	"context"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
	"tabmux/internal/hub"
)

func send(ctx context.Context, conn *websocket.Conn, value any) error {
	data, err := cdp.Encode(value)
	if err != nil {
		return err
	}
	return conn.Write(ctx, websocket.MessageText, data)
}

func message(err error) string {
	if err == nil {
		return ""
	}
	return fault.From(err).Message
}

// receive calls handle for each message, until the socket or ctx ends.
func receive[Message any](ctx context.Context, conn *websocket.Conn, handle func(Message)) {
	for {
		_, data, err := conn.Read(ctx)
		var m Message
		if err != nil || cdp.Decode(data, &m) != nil {
			return
		}
		handle(m)
	}
}

// command is what the person asks for.
type command struct {
	hub.Command
	ID      int    `json:"id"`
	Browser string `json:"browser"`
	Origin  string `json:"origin"`
}

// serveState keeps the page told of everything but pictures, and takes its commands.
func (d *Dashboard) serveState(ctx context.Context, conn *websocket.Conn, _ *http.Request) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	again := make(chan struct{}, 1)
	go func() {
		defer cancel()
		receive(ctx, conn, func(c command) {
			go func() { // starting a browser takes its time
				tab, err := d.obey(ctx, c)
				_ = send(ctx, conn, map[string]any{"answer": c.ID, "error": message(err), "tab": tab})
				select {
				case again <- struct{}{}:
				default:
				}
			}()
		})
	}()
	var told []byte
	lastDeed := 0
	// Titles change without an event, and so does the file of allowed origins.
	for pace, unprompted := time.Tick(150*time.Millisecond), time.Tick(time.Second); ; <-pace {
		changed := d.hub.Changed()
		config, _ := d.hub.Dir.Config() // a broken one is reported when it is changed
		state, err := cdp.Encode(map[string]any{"state": struct {
			Browsers []hub.BrowserView `json:"browsers"`
			Allowed  []string          `json:"allowed"`
		}{d.hub.Views(ctx), config.AllowedOrigins}})
		if err == nil && !bytes.Equal(state, told) {
			told, err = state, conn.Write(ctx, websocket.MessageText, state)
		}
		if deeds := d.hub.Deeds(lastDeed); len(deeds) > 0 && err == nil {
			lastDeed, err = deeds[len(deeds)-1].ID, send(ctx, conn, map[string]any{"deeds": deeds})
		}
		if err != nil {
			return err
		}
		select {
		case <-changed:
		case <-again:
		case <-unprompted:
		case <-ctx.Done():
			return nil
		}
	}
}

// obey returns the number of a tab that it has opened.
func (d *Dashboard) obey(ctx context.Context, c command) (int, error) {
	switch c.Do {
	case "start":
		return 0, d.hub.Pin(ctx, c.Browser)
	case "stop":
		_, err := d.hub.Stop(c.Browser)
		return 0, err
	case "allow", "disallow":
		_, _, err := d.hub.Dir.Allow(c.Origin, c.Do == "disallow")
		return 0, err
	case "open":
		b, err := d.hub.Running(c.Browser)
		if err != nil {
			b, err = d.hub.Wake(ctx, c.Browser)
		}
		if err != nil {
			return 0, err
		}
		return b.OpenForPerson(ctx)
	case "close":
		t, err := d.tab(ctx, c.Browser, c.Tab)
		if err != nil {
			return 0, err
		}
		return 0, t.Close(ctx)
	}
	return 0, d.hub.Obey(c.Browser, c.Command)
}

func (d *Dashboard) tab(ctx context.Context, browser string, number int) (*hub.Tab, error) {
	b, err := d.hub.Running(browser)
	if err != nil {
		return nil, err
	}
	t, err := b.Find(ctx, max(number, 1), false)
	if err != nil || t.Number != number {
		return nil, fault.New(fault.StaleTab, "the tab has closed")
	}
	return t, nil
}
