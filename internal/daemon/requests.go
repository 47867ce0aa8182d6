package daemon

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"tabmux/internal/chrome"
	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/state"
	"tabmux/internal/vitals"
)

// Status is what `tabmux status` shows.
type Status struct {
	Running   bool   `json:"running"`
	PID       int    `json:"pid,omitzero"`
	Version   string `json:"version,omitempty"`
	Home      string `json:"home"`
	Port      int    `json:"port,omitzero"`
	PortError string `json:"portError,omitempty"`
	Memory    int64  `json:"memory,omitzero"`
	// Goroutines shows a leak before memory does.
	Goroutines int                 `json:"goroutines,omitzero"`
	Browsers   []hub.BrowserStatus `json:"browsers"`
}

// Start is the request of `tabmux start`.
type Start struct {
	hub.Start
	Port    *int  `json:"port,omitzero"` // 0 gives its own port up
	NoToken *bool `json:"noToken,omitzero"`
}

// Link is the request of `tabmux url`.
type Link struct {
	Browser string          `json:"browser"`
	AllTabs bool            `json:"allTabs"`
	Port    int             `json:"port"` // for the main port, should it not be open yet
	Chrome  chrome.Settings `json:"chrome"`
	// Grant is recorded for a session of /tool, or with MCP for one that gets a token of its own.
	Grant *state.Grant `json:"grant,omitzero"`
	MCP   bool         `json:"mcp,omitzero"`
}

// Order is one of the person's commands, for a browser.
type Order struct {
	Browser string `json:"browser"`
	hub.Command
}

// Hold is the session of a `tabmux run`, with the URL that reaches only that.
type Hold struct {
	Session string `json:"session"`
	URL     string `json:"url"`
}

// Progress is how much of a profile has been copied.
type Progress struct {
	Done  int64 `json:"done"`
	Total int64 `json:"total"`
}

// with decodes a request's arguments for its handler.
func with[Args, Value any](req request, handle func(Args) (Value, error)) (any, error) {
	var args Args
	if err := json.Unmarshal(req.Args, &args, anyText); err != nil {
		return nil, err
	}
	return handle(args)
}

// manage answers the requests that are the person's, not an agent's.
func (c *connection) manage(ctx context.Context, req request) (any, error) {
	switch req.Kind {
	case "status":
		return c.status(ctx), nil
	case "wake":
		return true, nil
	case "shutdown":
		c.shutdown()
		return true, nil
	case "stop":
		return with(req, c.hub.Stop)
	case "remove":
		return with(req, func(name string) (bool, error) {
			err := c.hub.Remove(ctx, name)
			if err == nil {
				c.ports.close(name)
				_, err = c.ports.grants.revoke(func(g state.Grant) bool { return g.Browser == name })
			}
			return err == nil, err
		})
	case "start":
		return with(req, func(want Start) (state.Browser, error) { return c.start(ctx, req.ID, want) })
	case "url":
		return with(req, func(want Link) (string, error) { return c.url(ctx, want) })
	case "view":
		return with(req, func(want Link) (string, error) {
			base, err := c.base("", want.Port, false)
			return base + c.ports.dashboard.Link(), cmp.Or(err, c.hub.Prefer(ctx, hub.DefaultBrowser, want.Chrome))
		})
	case "obey":
		return with(req, func(o Order) (bool, error) { return true, c.hub.Obey(cmp.Or(o.Browser, c.hub.Default()), o.Command) })
	case "revoke":
		return with(req, func(which string) ([]state.Grant, error) {
			return c.ports.grants.revoke(func(g state.Grant) bool {
				return g.Session == which || g.Token != "" && strings.Contains(which, g.Token)
			})
		})
	case "hold":
		return with(req, func(port int) (Hold, error) {
			base, err := c.base("", port, false)
			if err != nil {
				return Hold{}, err
			}
			name := c.call.Session.Name()
			return Hold{name, base + prefix(c.ports.mint(c.ctx, name), "", false)}, nil
		})
	}
	return nil, otherRelease()
}

func otherRelease() error {
	return fault.New(fault.BadRequest, "the running daemon is of another release (%s); run `tabmux shutdown`, and call again", Version)
}

func (s *server) status(ctx context.Context) Status {
	status := Status{Running: true, PID: os.Getpid(), Version: Version, Home: string(s.dir), Memory: vitals.Memory(os.Getpid()), Browsers: s.hub.Status(ctx)}
	status.Goroutines = runtime.NumGoroutine()
	status.Port, status.PortError = s.ports.state("")
	for i, b := range status.Browsers {
		_, status.Browsers[i].PortError = s.ports.state(b.Name)
	}
	return status
}

func (c *connection) start(ctx context.Context, id int, want Start) (state.Browser, error) {
	var told time.Time
	progress := func(done, total int64) {
		if done == total || time.Since(told) > 50*time.Millisecond {
			told = time.Now()
			_ = c.send(response{ID: id, Progress: &Progress{done, total}})
		}
	}
	want.Name = c.resolve(want.Name)
	err := c.withPort(want.Name, want.Port, want.NoToken, func(finish func(*state.Browser) error) error {
		return c.hub.Start(ctx, want.Start, progress, finish)
	})
	if err != nil {
		return state.Browser{}, err
	}
	config, err := c.hub.Config(want.Name)
	config.Remote = chrome.Public(config.Remote)
	return config, err
}

// resolve takes a browser's label for its name, and leaves a new name as it is.
func (s *server) resolve(name string) string {
	own, _ := s.hub.Resolve(name)
	return cmp.Or(own, name)
}

// withPort changes a browser's own port along with its other settings. The old one stays if those fail.
func (s *server) withPort(name string, port *int, noToken *bool, change func(finish func(*state.Browser) error) error) error {
	settle := func(bool) {}
	err := change(func(config *state.Browser) error {
		if port != nil {
			config.Port, config.NoToken = *port, config.NoToken && *port != 0
		}
		if noToken != nil {
			config.NoToken = *noToken
		}
		if config.Port == 0 && !config.NoToken {
			settle = func(keep bool) {
				if keep {
					s.ports.close(name)
				}
			}
			return nil
		}
		bound, settled, err := s.ports.listen(name, config.Port, config.NoToken)
		if err == nil {
			config.Port, settle = bound, settled
		}
		return err
	})
	settle(err == nil)
	return err
}

// base is a port's address. One that could not be opened before is tried again.
func (s *server) base(browser string, number int, noToken bool) (string, error) {
	if open, _ := s.ports.state(browser); open == 0 {
		if err := s.ports.ensure(browser, number, noToken); err != nil {
			return "", fault.New(fault.Busy, "%s, with TABMUX_PORT or `tabmux start --port`", fault.From(err).Message)
		}
	}
	number, _ = s.ports.state(browser)
	return fmt.Sprintf("http://127.0.0.1:%d", number), nil
}

func (s *server) url(ctx context.Context, want Link) (string, error) {
	if want.Browser = s.resolve(cmp.Or(want.Browser, s.hub.Default())); want.Grant != nil {
		want.Grant.Browser = want.Browser
	}
	config, err := s.hub.Config(want.Browser)
	if err == nil && config.PrivateTo != "" {
		err = fault.New(fault.Forbidden, "%s is a private browser; `tabmux run --private` gives a command its URL", want.Browser)
	}
	if err == nil {
		err = s.hub.Prefer(ctx, want.Browser, want.Chrome)
	}
	if err != nil {
		return "", err
	}
	owner, number := "", want.Port
	if config.Port != 0 {
		owner, number = want.Browser, config.Port
	}
	base, err := s.base(owner, number, config.NoToken)
	var given state.Grant
	if err == nil && want.Grant != nil {
		given, err = s.ports.grants.give(*want.Grant, want.MCP)
	}
	switch {
	case want.MCP:
		return base + prefix(given.Token, "", false) + mcpPath, err
	case config.Port == 0:
		return base + prefix(s.ports.token, want.Browser, want.AllTabs), err
	case config.NoToken && !want.AllTabs:
		return base, err
	}
	return base + prefix(s.ports.token, "", want.AllTabs), err
}
