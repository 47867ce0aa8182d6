package hub

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/target"

	"tabmux/internal/cdp"
	"tabmux/internal/chrome"
	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/page"
)

// browser is a named profile, on which a Chrome may be running.
type browser struct {
	hub     *Hub
	name    string
	turn    turn // held while Chrome starts or stops
	running *instance
}

// instance is one run of a browser.
type instance struct {
	*chrome.Process
	hub      *Hub
	headless bool
	keeping  sync.Mutex // guards keeper
	keeper   target.ID  // a blank tab that keeps the window open

	tabs      map[target.ID]*Tab
	opening   int                        // our own Target.createTarget calls that are on their way
	unclaimed map[target.ID]*cdp.Session // new pages that may be theirs
	downloads map[string]*download
	lastUsed  time.Time
	stopping  bool
}

// start returns the running instance, launching it if need be.
func (b *browser) start(ctx context.Context, settings chrome.Settings) (*instance, error) {
	h := b.hub
	if err := b.turn.take(ctx); err != nil {
		return nil, err
	}
	defer b.turn.give()
	h.mu.Lock()
	r := b.running
	if r != nil {
		r.lastUsed = time.Now()
	}
	h.mu.Unlock()
	if r != nil {
		select {
		case <-r.Conn.Done():
			r.Stop() // its profile is free only once it has exited
		default:
			return r, nil
		}
	}
	if h.ctx.Err() != nil {
		return nil, fault.New(fault.BrowserLost, "tabmux is shutting down; call again")
	}
	h.jobs.Go(page.Warm)
	if err := os.RemoveAll(h.incoming(b.name)); err != nil {
		return nil, err
	}
	// A cancelled call must not kill a Chrome that the next call wants.
	process, err := chrome.Launch(h.ctx, settings, h.dir.Profile(b.name))
	if err != nil {
		return nil, err
	}
	slog.Info("browser started", "name", b.name, "pid", process.PID(), "product", process.Product)
	r = &instance{
		Process: process, hub: h, headless: settings.Headless, lastUsed: time.Now(),
		tabs: map[target.ID]*Tab{}, unclaimed: map[target.ID]*cdp.Session{}, downloads: map[string]*download{},
	}
	root := r.Conn.Root()
	root.Handle(func(e cdp.Event) {
		cdp.On(e, target.AttachedToTarget, r.attached)
		cdp.On(e, target.DetachedFromTarget, r.detached)
		cdp.On(e, cdpbrowser.DownloadWillBegin, r.downloadBegan)
		cdp.On(e, cdpbrowser.DownloadProgress, func(e *cdpbrowser.EventDownloadProgress) { r.downloadProgressed(h.incoming(b.name), e) })
	})
	// New pages wait, so that a popup is ours before its first script runs.
	cdp.Start(root, target.SetAutoAttach, target.SetAutoAttachParams{
		AutoAttach: true, WaitForDebuggerOnStart: true, Flatten: new(true), Filter: target.Filter{{Type: "page"}},
	})
	cdp.Start(root, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: "allowAndName", DownloadPath: h.incoming(b.name), EventsEnabled: new(true),
	})
	h.mu.Lock()
	b.running = r
	h.mu.Unlock()
	h.jobs.Go(func() { b.watch(r) })
	return r, nil
}

// watch waits for the instance's end, and tells the sessions that had tabs in it.
func (b *browser) watch(r *instance) {
	<-r.Conn.Done()
	r.forgetTabs()
	r.Stop()
	b.hub.mu.Lock()
	defer b.hub.mu.Unlock()
	slog.Info("browser ended", "name", b.name, "asked", r.stopping)
	if b.running == r {
		b.running = nil
	}
}

func (r *instance) forgetTabs() {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	for _, t := range r.tabs {
		s := t.owner
		s.tabs, s.current, s.locked, s.orphaned = nil, nil, false, nil
		s.lost = !r.stopping
		t.End()
	}
	clear(r.tabs)
}

// stop reports whether Chrome was running.
func (b *browser) stop() bool { return b.stopIf(func(*instance) bool { return true }) }

func (b *browser) stopIf(cond func(*instance) bool) bool {
	_ = b.turn.take(context.Background())
	defer b.turn.give()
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

// sleepIfIdle reports whether the browser goes on running.
func (b *browser) sleepIfIdle() bool {
	h := b.hub
	h.mu.Lock()
	r := b.running
	h.mu.Unlock()
	if r == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(h.ctx, time.Second)
	defer cancel()
	pages, _ := r.pages(ctx)
	inUse := !r.headless && slices.ContainsFunc(pages, func(p *target.Info) bool {
		return p.URL != guard.Blank && !strings.HasPrefix(p.URL, "chrome://new")
	})
	return !b.stopIf(func(r *instance) bool {
		if inUse || len(r.tabs)+len(r.downloads) > 0 {
			r.lastUsed = time.Now()
		}
		return time.Since(r.lastUsed) > h.idle
	})
}

func (r *instance) pages(ctx context.Context) ([]*target.Info, error) {
	all, err := cdp.Do(ctx, r.Conn.Root(), target.GetTargets, target.GetTargetsParams{Filter: target.Filter{{Type: "page"}}})
	return all.TargetInfos, err
}
