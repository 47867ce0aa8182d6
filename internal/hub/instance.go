package hub

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"tabmux/internal/cdp"
	"tabmux/internal/chrome"
	"tabmux/internal/extension"
	"tabmux/internal/fault"
	"tabmux/internal/grid"
	"tabmux/internal/vitals"
)

// Instance is one run of a browser.
type Instance struct {
	Conn     *cdp.Conn
	Desktop  *chrome.Desktop // if it has one
	product  string
	process  *chrome.Process  // if tabmux has launched it
	relay    *extension.Relay // if it comes through the extension
	slot     *grid.Slot       // if it is on a Grid
	proxy    string
	noPaths  bool
	hub      *Hub
	browser  *browser
	headless bool
	incoming string     // where downloads lie, under names of Chrome's own, until they are whole
	keeping  sync.Mutex // held while the keeper or the census is made

	keeper         target.ID // a blank tab that keeps the window open
	tabs           map[target.ID]*Tab
	raw            map[target.ID]*rawTab
	contexts       map[proto.BrowserContextID]*Session
	accesses       map[*Access]bool
	census         *census
	opening        int                        // Target.createTarget calls that are on their way
	unclaimed      map[target.ID]*cdp.Session // new pages that may be theirs
	clicker        *Session                   // the last to click in a way that opens a tab without an opener
	clicked        time.Time
	downloads      map[string]*download
	desktopViewers atomic.Int32
	viewed         []*Tab // live; the last is the one that the person turned to last
	selection      selection
	lastUsed       time.Time
	stopping       bool
}

// run takes charge of a browser, of which r has the connection and what is known. It needs hub.mu.
func (b *browser) run(r *Instance) *Instance {
	r.hub, r.browser, r.incoming, r.lastUsed = b.hub, b, b.hub.Dir.Path("incoming", b.name), time.Now()
	r.tabs, r.raw, r.contexts = map[target.ID]*Tab{}, map[target.ID]*rawTab{}, map[proto.BrowserContextID]*Session{}
	r.accesses, r.unclaimed, r.downloads = map[*Access]bool{}, map[target.ID]*cdp.Session{}, map[string]*download{}
	_ = os.RemoveAll(r.incoming)
	root := r.Conn.Root()
	root.Handle(func(e cdp.Event) {
		cdp.On(e, target.AttachedToTarget, r.attached)
		cdp.On(e, detachment, r.detached)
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
	b.running = r
	b.hub.jobs.Go(func() { b.watch(r) })
	b.hub.touch()
	return r
}

// PID is that of a browser that tabmux has launched, and else 0.
func (r *Instance) PID() int {
	if r.process == nil {
		return 0
	}
	return r.process.PID()
}

// stop ends a browser that tabmux has launched or ordered, and only lets go of any other.
func (r *Instance) stop() {
	if r.process != nil {
		r.process.Stop()
		r.Desktop.Stop()
	}
	if r.slot != nil {
		r.slot.Delete()
		// Its driver may have died before it, and it holds logins.
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, _ = cdp.Do(ctx, r.Conn.Root(), cdpbrowser.Close, proto.Empty{})
	}
	r.Conn.Close()
}

// Protocol returns the description of the browser's CDP.
func (r *Instance) Protocol() ([]byte, error) {
	if r.process == nil {
		return nil, fault.New(fault.NotFound, "only a launched browser's protocol is known; have the client use its own copy")
	}
	return r.process.Protocol()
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
			switch {
			case r.process != nil && pulse.Frozen(r.Conn.Heard()):
				slog.Warn("browser frozen", "name", b.name, "pid", r.PID())
				r.process.Kill()
			case r.relay != nil:
				r.endIfChromeHas()
			}
			cdp.Start(r.Conn.Root(), cdpbrowser.GetVersion, proto.Empty{})
		}
	}
	r.forgetTabs()
	r.stop()
	b.hub.mu.Lock()
	defer b.hub.mu.Unlock()
	slog.Info("browser ended", "name", b.name, "asked", r.stopping)
	if b.running == r {
		b.running = nil
	}
	b.hub.touch()
}

func (r *Instance) forgetTabs() {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	for _, s := range r.hub.sessions {
		// A browser that quits closes its tabs first.
		bereft := s.running() == r && strings.HasSuffix(s.orphaned, hasClosed)
		if bereft || len(s.tabs) > 0 && s.tabs[0].in == r || s.current != nil && s.current.in == r {
			s.notices = slices.DeleteFunc(s.notices, closingNotice.MatchString)
			s.tabs, s.current, s.locked, s.confined, s.orphaned, s.news = nil, nil, false, false, "", nil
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
