package daemon

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"tabmux/internal/extension"
	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/op"
	"tabmux/internal/page"
	"tabmux/internal/state"
)

// The daemon's end of a connection from the extension's host.

func encode(message map[string]any) []byte {
	data, _ := json.Marshal(message, anyText)
	return data
}

func mismatch(hello extension.Hello, protocolOfHost int) error {
	switch {
	case protocolOfHost != protocol:
		return otherRelease()
	case hello.Version != extension.Numeric(Version):
		return fault.New(fault.Unsupported, "the extension is of release %s, and tabmux of %s; run `tabmux setup extension`, and then reload the extension in its popup", page.Plain(hello.Version, 30), Version)
	case hello.Profile == "":
		return fault.New(fault.BadRequest, "the extension did not name its profile")
	}
	return nil
}

func (c *connection) serveExtension(req request) {
	var hello extension.Hello
	var plug *hub.Plug
	err := json.Unmarshal(req.Args, &hello, anyText)
	if err == nil {
		plug, err = c.hub.Plug(hello, mismatch(hello, req.Protocol))
	}
	if errors.Is(err, hub.ErrCopy) {
		_ = c.send(map[string]bool{"renew": true})
		return
	} else if err != nil {
		_ = c.send(response{ID: req.ID, Result: op.Result{Error: fault.From(err)}})
		return
	}
	ctx, cancel := context.WithCancel(c.ctx)
	var watched atomic.Bool
	again := make(chan struct{}, 1)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer cancel()
	plug.Serve(&extension.Wire{Lines: c.lines, WriteCloser: c.link}, extension.Person{
		Ready: func() {
			plug.Ready()
			c.inform(ctx, plug, &watched, again)
		},
		CloseBar: func() { _ = c.hub.Obey(plug.Browser, hub.Command{Do: "pause"}) },
		Watch: func(on bool) {
			watched.Store(on)
			select {
			case again <- struct{}{}:
			default:
			}
		},
		Ask: func(id int, command []byte) {
			helpers.Go(func() {
				answer := map[string]any{"answer": id}
				if err := c.obey(plug, command); err != nil {
					answer["error"] = fault.From(err).Message
				}
				plug.Tell(encode(answer))
			})
		},
	})
	plug.Lost()
}

// inform keeps the extension told of the sessions, for its tab groups, and of their actions while its popup is open.
func (s *server) inform(ctx context.Context, plug *hub.Plug, watched *atomic.Bool, again <-chan struct{}) {
	var told []byte
	for pace := time.Tick(30 * time.Millisecond); ctx.Err() == nil; <-pace {
		changed := s.hub.Changed()
		overview, err := s.hub.Overview(plug.Browser)
		if err != nil {
			return
		}
		_, overview.PortError = s.ports.state(plug.Browser)
		for i := range overview.Sessions {
			session := &overview.Sessions[i]
			if !watched.Load() {
				session.Action, session.At = "", time.Time{}
			}
			for j, tab := range session.Tabs {
				session.Tabs[j].TabID = plug.TabID(tab.Target)
			}
		}
		if now := encode(map[string]any{"state": overview}); !bytes.Equal(now, told) {
			told = now
			plug.Tell(now)
		}
		select {
		case <-changed:
		case <-again:
		case <-ctx.Done():
		}
	}
}

// obey carries out what the person has asked for in the popup.
func (s *server) obey(plug *hub.Plug, data []byte) error {
	var c struct {
		hub.Command
		hub.Tuning
		TabID int  `json:"tabId"`
		Port  *int `json:"port"`
	}
	if err := json.Unmarshal(data, &c, anyText); err != nil {
		return fault.New(fault.BadRequest, "the port and the limit are whole numbers")
	}
	if c.Target = plug.Target(c.TabID); c.Do != "settings" {
		return s.hub.Obey(plug.Browser, c.Command)
	}
	if _, err := ParsePort(strconv.Itoa(*cmp.Or(c.Port, new(0)))); err != nil {
		return err
	}
	return s.withPort(plug.Browser, c.Port, nil, func(finish func(*state.Browser) error) error { return s.hub.Tune(plug.Browser, c.Tuning, finish) })
}
