package daemon

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"tabmux/internal/connect"
	"tabmux/internal/fault"
	"tabmux/internal/serve/dashboard"
	"tabmux/internal/serve/mux"
	"tabmux/internal/serve/rest"
)

// ports are the daemon's loopback listeners: the main one, and one for each browser that has its own.
type ports struct {
	ctx       context.Context
	endpoint  *mux.Endpoint
	dashboard *dashboard.Dashboard
	api       *rest.API
	grants    *grants
	token     string
	requests  sync.WaitGroup

	mu     sync.Mutex
	open   map[string]*port // by browser; "" is the main one
	failed map[string]error
	runs   map[string]*run // by token
}

type port struct {
	*http.Server
	number  int
	browser string
	noToken bool
}

// run is the token of one `tabmux run`.
type run struct {
	session string
	ctx     context.Context // ends with the command
}

// listen binds a port, and returns what serves it in place of the browser's last one, or else closes it.
func (p *ports) listen(browser string, number int, noToken bool) (bound int, settle func(keep bool), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if old := p.open[browser]; old != nil && old.number == number {
		return number, func(keep bool) {
			p.mu.Lock()
			defer p.mu.Unlock()
			old.noToken = keep && noToken || !keep && old.noToken
		}, nil
	}
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(number)))
	if err != nil {
		return 0, nil, fault.New(fault.Busy, "port %d is taken (%v); choose another", number, err)
	}
	bound = listener.Addr().(*net.TCPAddr).Port
	return bound, func(keep bool) {
		if !keep {
			_ = listener.Close()
			return
		}
		p.close(browser)
		own := &port{number: bound, browser: browser, noToken: noToken}
		own.Server = &http.Server{
			Handler:           http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { p.serve(w, r, own) }),
			BaseContext:       func(net.Listener) context.Context { return p.ctx },
			ReadHeaderTimeout: 10 * time.Second, IdleTimeout: connect.Idle, Protocols: new(http.Protocols), HTTP2: connect.Tuning(),
			ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
		}
		own.Protocols.SetHTTP1(true)
		own.Protocols.SetUnencryptedHTTP2(true)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.open[browser] = own
		p.requests.Go(func() { _ = own.Serve(listener) })
	}, nil
}

// ensure has a port served, or remembers why it is not. The socket works either way.
func (p *ports) ensure(browser string, number int, noToken bool) error {
	_, settle, err := p.listen(browser, number, noToken)
	if err == nil {
		settle(true)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failed[browser] = err
	return err
}

func (p *ports) close(browser string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if old := p.open[browser]; old != nil {
		_ = old.Close()
	}
	delete(p.open, browser)
	delete(p.failed, browser)
}

func (p *ports) closeAll() {
	p.mu.Lock()
	for _, own := range p.open {
		_ = own.Close()
	}
	p.mu.Unlock()
	p.requests.Wait()
}

// state returns a port's number, or 0 and what is wrong.
func (p *ports) state(browser string) (number int, problem string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if own := p.open[browser]; own != nil {
		return own.number, ""
	}
	if err := p.failed[browser]; err != nil {
		return 0, fault.From(err).Message
	}
	return 0, ""
}

func (p *ports) has(number int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, own := range p.open {
		if own.number == number {
			return true
		}
	}
	return false
}
