// Package page drives one tab: it looks, acts, waits and reports. It speaks only CDP, so it works on any kind
// of browser. What must touch the DOM is in script/.
package page

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
	"tabmux/internal/observe"
)

// Options are what a tab needs from its owner.
type Options struct {
	ID       string
	Target   target.ID
	Headless bool
	// Borrowed says that someone else has opened the page, and decides on its size.
	Borrowed bool
	// NoPaths says that the browser cannot be given this machine's files by their paths.
	NoPaths bool
	// Open is asked for a background tab, and Dialog is told that one opened. Neither may wait.
	Open   func(Opening)
	Dialog func()
	// Told gets what the person does with our overlay, and what browsing together sees. It must not wait.
	Told func(kind, what string)
	// NewLog makes the log, when the recording begins.
	NewLog func() *observe.Log
}

// Tab is one page with its frames. Its methods are for whoever has entered it, apart from those that say otherwise.
type Tab struct {
	Options
	*Viewer
	turn         chan struct{}
	link         atomic.Pointer[cdp.Session]
	top          atomic.Pointer[proto.FrameID]
	log          atomic.Pointer[observe.Log]
	prepared     cdp.Pending[proto.Empty]
	seen         *sight           // what the viewer last looked at
	seenBy       map[*Refs]*sight // and what the others did
	trace        *Trace
	pointer      point
	hiddenFrames bool        // surveys take them in
	away         atomic.Bool // the session has worked in another tab since

	mu         sync.Mutex
	changed    chan struct{}                  // closed and replaced whenever a field below changes
	awake      bool                           // link is attached
	frames     map[proto.FrameID]*cdp.Session // all but the main one; nil for one in its parent's process
	numbers    map[proto.FrameID]int          // of frames, for programs
	lastNumber int
	documents  map[proto.FrameID]*document
	dormant    map[proto.FrameID]*document // those from before a rest
	dialog     *Dialog
	blocker    *Dialog // of another tab in the same process
	chooser    *chooser
	choosing   *time.Timer     // ends the catching of file choosers
	rewrite    *Request        // what the next navigation's request is to be made
	dragData   *input.DragData // of the HTML5 drag that the page has started
	ended      error           // why no call can work
	cutOff     error           // why it rests, if that was not asked for
	crashTold  bool            // so the next call starts afresh
	interrupts map[*context.CancelCauseFunc]bool
	load       load
	activity   activity
	recording  recording
	notes      []string // for the next report
	secrets    secrets
	standing   map[string]*standing
	audience   audience
	person     time.Time // when they last used the tab
	handedBack time.Time // when they last said that they were done
	typedIn    bool      // by the person
}

// New returns a tab that rests until Attach.
func New(options Options) *Tab {
	t := &Tab{
		Options: options, turn: make(chan struct{}, 1), changed: make(chan struct{}), seenBy: map[*Refs]*sight{},
		frames: map[proto.FrameID]*cdp.Session{}, numbers: map[proto.FrameID]int{},
		documents: map[proto.FrameID]*document{}, dormant: map[proto.FrameID]*document{},
		standing:   map[string]*standing{},
		interrupts: map[*context.CancelCauseFunc]bool{},
		activity:   activity{awaited: map[string]*awaited{}, polled: map[string]int{}},
	}
	t.SetMainFrame(proto.FrameID(t.Target))
	return t
}

// SetMainFrame is for a page that Chrome has discarded and made anew, whose frame no longer has the target's id.
func (t *Tab) SetMainFrame(id proto.FrameID) { t.top.Store(&id) }

// Attach takes charge of the page behind s, and lets it run if it waits for a debugger. It does not wait.
func (t *Tab) Attach(s *cdp.Session, record bool) {
	t.link.Store(s)
	if record {
		t.openLog()
	}
	t.update(func() { t.awake, t.cutOff, t.recording.on = true, nil, record })
	if t.Headless && !t.Borrowed {
		giveSize(s)
	}
	t.prepared = t.prepare(s)
	t.update(t.recast)
}

func giveSize(s *cdp.Session) cdp.Pending[proto.Empty] {
	return cdp.Start(s, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: 1280, Height: 720, DeviceScaleFactor: 1})
}

func (t *Tab) session() *cdp.Session { return t.link.Load() }

// sessions lists those of the tab and its frames. It needs t.mu.
func (t *Tab) sessions() []*cdp.Session {
	all := []*cdp.Session{t.session()}
	for _, s := range t.frames {
		if s != nil {
			all = append(all, s)
		}
	}
	return all
}

// keepDrawing has a background tab get frames, which it does only while something records it. The recording is
// never acknowledged, so it stops sending after three.
func keepDrawing(s *cdp.Session) {
	cdp.Start(s, cdppage.StartScreencast, cdppage.StartScreencastParams{Format: "jpeg", MaxWidth: 16, MaxHeight: 16})
}

// KeepAwake makes a page that someone else drives behave as if it were in front, and lets it run.
func KeepAwake(s *cdp.Session) {
	cdp.Start(s, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	keepDrawing(s)
	cdp.Start(s, runtime.RunIfWaitingForDebugger, proto.Empty{})
}

// prepare sets up the session of the tab or of one of its frames.
func (t *Tab) prepare(s *cdp.Session) cdp.Pending[proto.Empty] {
	s.Handle(func(e cdp.Event) { t.handle(s, e) })
	cdp.Start(s, cdppage.Enable, cdppage.EnableParams{})
	t.update(func() { t.listen(s) })
	cdp.Start(s, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	if locked(t, func() bool { return t.alone() || t.choosing != nil }) {
		catchChoosers(s, true)
	}
	// Running first puts the script's listeners ahead of the page's.
	cdp.Start(s, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: script(), WorldName: world})
	if !t.Headless {
		cdp.Start(s, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: openWrapper, RunImmediately: new(true)})
	}
	t.update(func() {
		for _, call := range t.standing {
			t.install(call, s)
		}
	})
	cdp.Start(s, target.SetAutoAttach, target.SetAutoAttachParams{AutoAttach: true, WaitForDebuggerOnStart: true, Flatten: new(true)})
	return cdp.Start(s, runtime.RunIfWaitingForDebugger, proto.Empty{})
}

// AwaitReady must be called once before a new tab is navigated: a navigation that overtakes the set-up crashes
// the renderer.
func (t *Tab) AwaitReady(ctx context.Context) error {
	return t.work(ctx, func(ctx context.Context) error {
		_, err := t.prepared.Wait(ctx)
		return err
	})
}

func (t *Tab) mainFrame() proto.FrameID { return *t.top.Load() }

// update changes the tab's state and wakes whoever waits on it.
func (t *Tab) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	close(t.changed)
	t.changed = make(chan struct{})
}

// locked reads the tab's state.
func locked[T any](t *Tab, read func() T) T {
	t.mu.Lock()
	defer t.mu.Unlock()
	return read()
}

// await reports whether cond, which runs under the lock, came to hold before the deadline.
func (t *Tab) await(ctx context.Context, deadline time.Time, cond func() bool) (bool, error) {
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	for {
		t.mu.Lock()
		ok, changed := cond(), t.changed
		t.mu.Unlock()
		if ok {
			return true, nil
		}
		select {
		case <-changed:
		case <-timer.C:
			return false, nil
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}

var errOvertaken = errors.New("overtaken")

// until returns a context that ends with errOvertaken once cond holds.
func (t *Tab) until(ctx context.Context, cond func() bool) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		if ok, _ := t.await(ctx, time.Now().Add(time.Hour), cond); ok {
			cancel(errOvertaken)
		}
	}()
	return ctx, func() { cancel(nil) }
}

// work runs one call's dealings with the page. A dialog, a crash or the tab's end cuts them short, as the page
// would never answer.
func (t *Tab) work(ctx context.Context, run func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer t.update(func() { delete(t.interrupts, &cancel) })
	err := locked(t, func() error {
		t.interrupts[&cancel] = true
		for _, d := range []*Dialog{t.dialog, t.blocker} {
			if t.ended == nil && d != nil && !d.closed.Load() {
				return d.refusal()
			}
		}
		return t.ended
	})
	if err == nil {
		err = run(ctx)
	}
	if fault.Is(err, fault.BrowserLost) {
		t.update(func() { t.crashTold = t.cutOff == nil })
	}
	return t.whyDetached(err)
}

// whyDetached words the error of a call whose session has ended. The news of the cause comes just after it.
func (t *Tab) whyDetached(err error) error {
	if !errors.Is(err, cdp.ErrDetached) {
		return err
	}
	_, _ = t.await(context.Background(), timeIn(100*time.Millisecond), func() bool { return t.ended != nil || !t.awake })
	return cmp.Or(locked(t, func() error { return t.cutOff }), t.closedError())
}

// stop needs t.mu.
func (t *Tab) stop(cause error) {
	for interrupt := range t.interrupts {
		(*interrupt)(cause)
	}
}

func (t *Tab) closedError() error {
	return fault.New(fault.StaleTab, "%s has closed; browser_tabs lists the others", t.ID)
}

// End tells the tab that its page is gone. Any goroutine may call it.
func (t *Tab) End() {
	t.update(func() {
		t.ended = t.closedError()
		t.stop(t.ended)
		t.dropDialog()
		for id := range t.documents {
			t.dropDocument(id)
		}
		t.dropDormant()
	})
}

// Spent reports whether the page has crashed, and a call has said so. Such a tab is to be replaced: Chrome does
// not always send its events again.
func (t *Tab) Spent() bool { return locked(t, func() bool { return t.crashTold }) }

// TypedIn reports whether the person has typed in the tab. Any goroutine may call it.
func (t *Tab) TypedIn() bool { return locked(t, func() bool { return t.typedIn }) }

// HasFrame reports whether the frame is one of the tab's. Any goroutine may call it.
func (t *Tab) HasFrame(id proto.FrameID) bool {
	return locked(t, func() bool { _, ok := t.frames[id]; return ok || id == t.mainFrame() })
}

// Loading reports whether the page is loading, and the address that it waits for, if any. Any goroutine may call it.
func (t *Tab) Loading() (loading bool, pending string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.navigating() || t.load.commits > 0 && !t.load.loaded, t.load.pending
}

func (t *Tab) note(text string) { t.update(func() { t.addNote(text) }) }

// addNote needs t.mu.
func (t *Tab) addNote(text string) { t.notes = append(observe.Newest(t.notes, 20), text) }

// SameSite reports whether two tabs may be in one process, going by the end of their host names. Any goroutine
// may call it.
func (t *Tab) SameSite(other *Tab) bool {
	site := func(t *Tab) string {
		u, err := url.Parse(locked(t, func() string { return t.load.surveyed.URL }))
		if err != nil {
			return ""
		}
		labels := strings.Split(u.Hostname(), ".")
		return strings.Join(labels[max(0, len(labels)-2):], ".")
	}
	a, b := site(t), site(other)
	return a == b || a == "" || b == ""
}
