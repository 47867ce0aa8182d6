package hub

import (
	"cmp"
	"context"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/target"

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
	failure  error    // of the last launch
	failed   time.Time
	failures int // in a row

	feed         *observe.Feed
	window       []time.Time // of the rate control
	downloads    []*download
	lastDownload int
}

func (b *browser) profile(config state.Browser) chrome.Profile {
	p := chrome.Profile{Dir: cmp.Or(config.UserDataDir, b.hub.Dir.Profile(b.name)), Borrowed: config.UserDataDir != ""}
	if b.name != DefaultBrowser {
		p.Name = b.name
	}
	return p
}

// start returns the running instance, launching it if need be. Without settings it launches as it last did.
func (b *browser) start(ctx context.Context, settings *chrome.Settings) (*Instance, error) {
	if err := b.turn.take(ctx); err != nil {
		return nil, err
	}
	defer b.turn.give()
	b.hub.mu.Lock()
	config := b.config
	b.hub.mu.Unlock()
	return b.startWith(config, settings)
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
			r.Stop() // its profile is free only once it has exited
		default:
			return r, nil
		}
	}
	settings.Binary = cmp.Or(config.ChromePath, settings.Binary)
	switch {
	case removed:
		return nil, fault.New(fault.NotFound, "the browser %q has been removed; start this session again on another", b.name)
	case h.ctx.Err() != nil:
		return nil, fault.New(fault.BrowserLost, "tabmux is shutting down; call again")
	case b.failures > 1 && time.Since(b.failed) < failureHold && reflect.DeepEqual(settings, b.launch):
		return nil, b.failure
	}
	// A cancelled call must not kill a Chrome that the next call wants.
	process, err := chrome.Launch(h.ctx, settings, b.profile(config))
	if b.launch = settings; err != nil {
		if fault.Is(err, fault.LaunchFailed) {
			b.failure, b.failed, b.failures = err, time.Now(), b.failures+1
		}
		return nil, err
	}
	b.failures = 0
	slog.Info("browser started", "name", b.name, "pid", process.PID(), "product", process.Product)
	r = b.newInstance(process, settings.Headless)
	h.mu.Lock()
	b.running = r
	h.mu.Unlock()
	h.jobs.Go(func() { b.watch(r) })
	return r, nil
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
	r.Stop()
	return true
}

// sleepIfIdle stops a browser that nobody needs, and reports whether somebody does. A private one is not needed
// once its lease has ended.
func (b *browser) sleepIfIdle() bool {
	h := b.hub
	h.mu.Lock()
	r, pinned := b.running, b.pinned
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
		busy := persons || b.pinned || len(r.raw)+len(r.downloads)+len(r.accesses) > 0
		for _, t := range r.tabs {
			busy = busy || t.owner != nil || t.session != ""
		}
		if busy {
			r.lastUsed = time.Now()
		}
		return time.Since(r.lastUsed) > h.Idle || !busy && b.config.PrivateTo != "" && b.lessee == nil
	})
}
