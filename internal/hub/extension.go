package hub

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strconv"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
	"tabmux/internal/extension"
	"tabmux/internal/fault"
	"tabmux/internal/vitals"
)

// firstExtension names the first profile that connects through the extension.
const firstExtension = "chrome"

// ErrCopy refuses a profile that has the id of one that is connected. It is a copy, and is to make its own.
var ErrCopy = errors.New("this profile is a copy of one that is connected")

// Plug is an extension that has said hello.
type Plug struct {
	*extension.Relay
	Browser string
	browser *browser
}

// Plug finds or makes the browser of an extension's profile. Its relay is the old one if only the extension's
// worker has been restarted. With a problem, the browser is only noted, so that calls can name that.
func (h *Hub) Plug(hello extension.Hello, problem error) (*Plug, error) {
	h.mu.Lock()
	b := h.profileOf(hello.Profile)
	r, config, known := b.running, b.config, b.config.Extension != ""
	b.problem, b.config.Extension, config.Extension = problem, hello.Profile, hello.Profile
	h.touch()
	h.mu.Unlock()
	if !known {
		problem = errors.Join(problem, b.remember(config))
	}
	switch {
	case problem != nil:
		return nil, problem
	case r != nil && r.relay.Run == hello.Run:
		return &Plug{r.relay, b.name, b}, nil
	case r != nil && r.relay.Connected():
		return nil, ErrCopy
	case r != nil:
		r.Conn.Close()
		r.forgetTabs()
	}
	b.paused.CompareAndSwap(false, hello.Paused)
	return &Plug{extension.NewRelay(hello), b.name, b}, nil
}

// profileOf needs h.mu.
func (h *Hub) profileOf(id string) *browser {
	for _, b := range h.browsers {
		if b.config.Extension == id {
			return b
		}
	}
	for name, n := firstExtension, 2; ; name, n = firstExtension+"-"+strconv.Itoa(n), n+1 {
		if _, unknown := h.browser(name); unknown != nil {
			return h.add(name)
		}
	}
}

// Ready is called when the relay can be used.
func (p *Plug) Ready() {
	b := p.browser
	b.hub.mu.Lock()
	defer b.hub.mu.Unlock()
	if b.hub.ctx.Err() == nil && (b.running == nil || b.running.relay != p.Relay) {
		slog.Info("extension connected", "name", b.name, "product", p.Product())
		b.run(&Instance{Conn: cdp.NewConn(p.Relay), product: p.Product(), relay: p.Relay, noPaths: !p.FileAccess})
	}
	b.hub.touch()
}

// Lost is called when the relay's wire has ended.
func (p *Plug) Lost() {
	h := p.browser.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	h.touch()
}

// endIfChromeHas tells a browser that has ended from a worker that will be back.
func (r *Instance) endIfChromeHas() {
	if !r.relay.Connected() && (vitals.Born(r.relay.PID) == 0 || time.Since(r.relay.Unplugged()) > 2*time.Minute) {
		r.Conn.Close()
	}
}

// connected needs hub.mu.
func (b *browser) connected() bool {
	return b.running != nil && (b.running.relay == nil || b.running.relay.Connected())
}

// awaitExtension gives the extension the time that it takes to come back after a restart of the daemon or its worker.
func (b *browser) awaitExtension(ctx context.Context) (r *Instance, err error) {
	h := b.hub
	there := func() bool {
		r, err = b.running, b.problem
		h.lastUsed = time.Now()
		return b.connected() || err != nil
	}
	if h.until(ctx, max(time.Second, 5*time.Second-time.Since(h.started)), there) ||
		r != nil && h.until(ctx, 35*time.Second, func() bool { return there() || r == nil }) && r != nil {
		return r, err
	}
	return nil, cmp.Or(context.Cause(ctx), fault.New(fault.BrowserLost,
		"the browser %s is not connected; ask the person to open it, and to check that the tabmux extension is on at chrome://extensions", b.name))
}

// call calls the extension's API.
func (r *Instance) call(ctx context.Context, params extension.CallParams) (jsontext.Value, error) {
	result, err := cdp.Do(ctx, r.Conn.Root(), proto.Command[extension.CallParams, struct {
		Value jsontext.Value `json:"value"`
	}]{Method: extension.Call}, params)
	if refused, ok := errors.AsType[*cdp.Error](err); ok {
		err = fault.New(fault.BadRequest, "Chrome refused: %s", refused.Message)
	}
	return result.Value, err
}
