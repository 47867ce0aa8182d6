package hub

import (
	"cmp"
	"context"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"tabmux/internal/cdp"
	"tabmux/internal/chrome"
	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/observe"
	"tabmux/internal/state"
)

// failureHold keeps clients that retry from restarting a broken Chrome in a loop.
const failureHold = 3 * time.Second

// browser is a named profile, on which a Chrome may be running.
type browser struct {
	hub  *Hub
	name string
	turn turn // held while Chrome starts or stops

	config   state.Browser
	launch   chrome.Settings // of the last launch
	running  *Instance
	pinned   bool     // by `tabmux start`, until it is stopped
	lessee   *Session // of a private browser
	order    *order   // for a slot on a Grid
	failure  error    // of the last launch
	failed   time.Time
	failures int // in a row

	paused       atomic.Bool // by the person
	problem      error       // why its extension cannot be used
	together     together
	feed         *observe.Feed
	window       []time.Time // of the rate control
	downloads    []*download
	lastDownload int
}

func (b *browser) profile(config state.Browser) chrome.Profile {
	p := chrome.Profile{Dir: cmp.Or(config.UserDataDir, b.hub.Dir.Profile(b.name)), Borrowed: config.UserDataDir != ""}
	p.PIDFile = b.hub.Dir.Path("browser-" + b.name + ".pid")
	if b.name != DefaultBrowser {
		p.Name = b.name
	}
	return p
}

func (b *browser) settings() state.Browser {
	b.hub.mu.Lock()
	defer b.hub.mu.Unlock()
	return b.config
}

// start returns the running instance, launching it if need be. Without settings it launches as it last did.
func (b *browser) start(ctx context.Context, settings *chrome.Settings) (*Instance, error) {
	if config := b.settings(); config.Kind() != "launched" && settings != nil && settings.Proxy != "" {
		return nil, errForeignProxy
	} else if config.Extension != "" {
		return b.awaitExtension(ctx)
	}
	if err := b.turn.take(ctx); err != nil {
		return nil, err
	}
	defer b.turn.give()
	return b.startWith(b.settings(), settings)
}

// startWith needs b.turn.
func (b *browser) startWith(config state.Browser, given *chrome.Settings) (*Instance, error) {
	h := b.hub
	h.mu.Lock()
	r, settings, removed := b.running, *cmp.Or(given, &b.launch), h.browsers[b.name] != b
	if r != nil {
		r.lastUsed = time.Now()
	}
	h.mu.Unlock()
	if r != nil {
		select {
		case <-r.Conn.Done():
			r.forgetTabs()
			r.stop() // its profile is free only once it has exited
		default:
			return r, r.checkProxy(given)
		}
	}
	if given != nil && given.Proxy != "" && cmp.Or(config.Proxy, given.Proxy) != given.Proxy {
		return nil, fault.New(fault.BadRequest, "%s has the proxy %s; use another browser, or change it with `tabmux start %[1]s --proxy`", b.name, config.Proxy)
	}
	settings.Binary = cmp.Or(config.ChromePath, settings.Binary)
	switch {
	case removed:
		return nil, fault.New(fault.NotFound, "the browser %q has been removed; start this session again on another", b.name)
	case h.ctx.Err() != nil:
		return nil, fault.New(fault.BrowserLost, "tabmux is shutting down; call again")
	case b.failures > 1 && time.Since(b.failed) < failureHold && reflect.DeepEqual(settings, b.launch):
		return nil, b.failure
	case fault.Is(b.failure, fault.Forbidden):
		return nil, b.failure // the person has said no, and is not asked again until they start it
	}
	// A cancelled call must not kill a Chrome that the next call wants.
	r, err := b.reach(config, settings)
	if b.launch = settings; err != nil {
		if fault.Is(err, fault.LaunchFailed) || fault.Is(err, fault.Forbidden) {
			b.failure, b.failed, b.failures = err, time.Now(), b.failures+1
		}
		return nil, err
	}
	b.failure, b.failures = nil, 0
	slog.Info("browser started", "name", b.name, "pid", r.PID(), "product", r.product)
	h.mu.Lock()
	defer h.mu.Unlock()
	return b.run(r), nil
}

// reach launches the browser, or connects to it.
func (b *browser) reach(config state.Browser, settings chrome.Settings) (*Instance, error) {
	if config.Remote == "" {
		var desktop *chrome.Desktop
		var process *chrome.Process
		var err error
		if settings.Proxy = cmp.Or(config.Proxy, settings.Proxy); config.Desktop {
			desktop, err = chrome.StartDesktop(b.hub.ctx, &settings)
		}
		if err == nil {
			process, err = chrome.Launch(b.hub.ctx, settings, b.profile(config))
		}
		if err != nil {
			desktop.Stop()
			return nil, err
		}
		if desktop != nil {
			cdp.Start(process.Conn.Root(), target.CreateTarget, target.CreateTargetParams{URL: guard.Blank}) // a window for the person
		}
		return &Instance{Desktop: desktop, Conn: process.Conn, product: process.Product, process: process, headless: settings.Headless, proxy: settings.Proxy}, nil
	}
	return b.attach(config.Remote, config.UserDataDir)
}

// attach connects to a browser that tabmux has not launched.
func (b *browser) attach(remote, userDataDir string) (*Instance, error) {
	conn, err := chrome.Dial(b.hub.ctx, remote, userDataDir)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(b.hub.ctx, 30*time.Second)
	defer cancel()
	version, err := cdp.Do(ctx, conn.Root(), cdpbrowser.GetVersion, proto.Empty{})
	if err != nil {
		conn.Close()
		return nil, fault.New(fault.LaunchFailed, "%s does not answer as a browser (%v); give the browser's endpoint, not a page's", chrome.Public(remote), err)
	}
	// A port on this machine may be a tunnel to another.
	return &Instance{Conn: conn, product: version.Product, headless: strings.Contains(version.UserAgent, "Headless"), noPaths: remote != chrome.Auto}, nil
}

var errForeignProxy = fault.New(fault.BadRequest, "only a browser that tabmux launches can be given a proxy; leave --proxy and TABMUX_PROXY out, or use another browser")

// checkProxy refuses a running browser whose pages would not leave through the proxy that was asked for.
func (r *Instance) checkProxy(wanted *chrome.Settings) error {
	switch {
	case r == nil || wanted == nil || wanted.Proxy == "" || wanted.Proxy == r.proxy:
		return nil
	case r.process == nil && r.slot == nil:
		return errForeignProxy
	}
	return fault.New(fault.Busy, "%s is running without the proxy %s; run `tabmux stop %[1]s` first, or use another browser", r.browser.name, wanted.Proxy)
}

// stop reports whether Chrome was running.
func (b *browser) stop() bool {
	return b.stopIf(func(*Instance) bool { return true })
}

func (b *browser) stopIf(cond func(*Instance) bool) bool {
	_ = b.turn.take(context.Background())
	defer b.turn.give()
	return b.halt(cond)
}

// halt needs b.turn. cond runs under the hub's lock.
func (b *browser) halt(cond func(*Instance) bool) bool {
	b.hub.mu.Lock()
	r := b.running
	if r == nil || !cond(r) {
		b.hub.mu.Unlock()
		return false
	}
	r.stopping, b.running = true, nil
	b.hub.mu.Unlock()
	r.forgetTabs()
	r.stop()
	return true
}

// sleepIfIdle stops a browser that nobody needs, and reports whether somebody does. A private one is not needed
// once its lease has ended.
func (b *browser) sleepIfIdle() bool {
	h := b.hub
	h.mu.Lock()
	r := b.running
	// To connect again, the person might have to be asked again.
	pinned := b.pinned || r != nil && r.process == nil
	h.mu.Unlock()
	if r != nil {
		r.restIdle()
	}
	if r == nil || pinned {
		return pinned
	}
	var pages []*target.Info
	if !r.headless {
		ctx, cancel := context.WithTimeout(h.ctx, time.Second)
		defer cancel()
		var err error
		if pages, err = r.pages(ctx); err != nil {
			return true
		}
	}
	persons := slices.ContainsFunc(pages, func(p *target.Info) bool {
		return p.URL != guard.Blank && !strings.HasPrefix(p.URL, "chrome://new")
	})
	return !b.stopIf(func(r *Instance) bool {
		busy := persons || b.pinned || r.desktopViewers.Load() > 0 || len(r.raw)+len(r.downloads)+len(r.accesses) > 0
		for _, t := range r.tabs {
			busy = busy || t.owner != nil || t.session != ""
		}
		if busy {
			r.lastUsed = time.Now()
		}
		return time.Since(r.lastUsed) > h.Idle || !busy && b.config.PrivateTo != "" && b.lessee == nil
	})
}
