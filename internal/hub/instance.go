package hub

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"tabmux/internal/cdp"
	"tabmux/internal/chrome"
	"tabmux/internal/vitals"
)

// Instance is one run of a browser.
type Instance struct {
	*chrome.Process
	hub      *Hub
	browser  *browser
	headless bool
	incoming string     // where downloads lie, under names of Chrome's own, until they are whole
	keeping  sync.Mutex // held while the keeper or the census is made

	keeper    target.ID // a blank tab that keeps the window open
	tabs      map[target.ID]*Tab
	raw       map[target.ID]*rawTab
	contexts  map[proto.BrowserContextID]*Session
	accesses  map[*Access]bool
	census    *census
	opening   int                        // Target.createTarget calls that are on their way
	unclaimed map[target.ID]*cdp.Session // new pages that may be theirs
	clicker   *Session                   // the last to click in a way that opens a tab without an opener
	clicked   time.Time
	downloads map[string]*download
	selection selection
	lastUsed  time.Time
	stopping  bool
}

func (b *browser) newInstance(process *chrome.Process, headless bool) *Instance {
	r := &Instance{
		Process: process, hub: b.hub, browser: b, headless: headless, incoming: b.hub.Dir.Path("incoming", b.name), lastUsed: time.Now(),
		tabs: map[target.ID]*Tab{}, raw: map[target.ID]*rawTab{}, contexts: map[proto.BrowserContextID]*Session{},
		accesses: map[*Access]bool{}, unclaimed: map[target.ID]*cdp.Session{}, downloads: map[string]*download{},
	}
	_ = os.RemoveAll(r.incoming)
	root := r.Conn.Root()
	root.Handle(func(e cdp.Event) {
		cdp.On(e, target.AttachedToTarget, r.attached)
		cdp.On(e, target.DetachedFromTarget, r.detached)
		cdp.On(e, target.TargetDestroyed, r.destroyed)
		cdp.On(e, cdpbrowser.DownloadWillBegin, r.downloadBegan)
		cdp.On(e, cdpbrowser.DownloadProgress, r.downloadProgressed)
	})
	// New pages wait, so that a popup is ours before its first script runs.
	cdp.Start(root, target.SetAutoAttach, target.SetAutoAttachParams{
		AutoAttach: true, WaitForDebuggerOnStart: true, Flatten: new(true), Filter: target.Filter{{Type: "page"}},
	})
	// Only this tells of the end of a tab that rests.
	cdp.Start(root, target.SetDiscoverTargets, target.SetDiscoverTargetsParams{Discover: true, Filter: target.Filter{{Type: "page"}}})
	r.catchDownloads("")
	return r
}

// watch waits for the instance's end, brings that about if it freezes, and tells the sessions that had tabs in it.
func (b *browser) watch(r *Instance) {
	beats := time.NewTicker(vitals.Beat)
	defer beats.Stop()
	for pulse, alive := (vitals.Pulse{PID: r.PID()}), true; alive; {
		select {
		case <-r.Conn.Done():
			alive = false
		case <-beats.C:
			if pulse.Frozen(r.Conn.Heard()) {
				slog.Warn("browser frozen", "name", b.name, "pid", r.PID())
				r.Kill()
			}
			cdp.Start(r.Conn.Root(), cdpbrowser.GetVersion, proto.Empty{})
		}
	}
	r.forgetTabs()
	r.Stop()
	b.hub.mu.Lock()
	defer b.hub.mu.Unlock()
	slog.Info("browser ended", "name", b.name, "asked", r.stopping)
	if b.running == r {
		b.running = nil
	}
}

func (r *Instance) forgetTabs() {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	for _, s := range r.hub.sessions {
		if len(s.tabs) > 0 && s.tabs[0].in == r || s.current != nil && s.current.in == r {
			s.tabs, s.current, s.locked, s.orphaned, s.news = nil, nil, false, nil, nil
			s.lost = !r.stopping
		}
	}
	for _, t := range r.tabs {
		t.End()
	}
	for _, d := range r.downloads {
		d.fail("the browser ended")
	}
	clear(r.tabs)
	clear(r.raw)
}

func (r *Instance) pages(ctx context.Context) ([]*target.Info, error) {
	all, err := cdp.Do(ctx, r.Conn.Root(), target.GetTargets, target.GetTargetsParams{Filter: target.Filter{{Type: "page"}}})
	return all.TargetInfos, err
}
