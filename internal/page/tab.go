// Package page drives one tab: it looks, acts, waits and reports. It speaks only CDP, so it works on any kind
// of browser. What must touch the DOM is in script/.
package page

import (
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
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
)

// Options are what a tab needs from its owner.
type Options struct {
	ID       string
	Target   target.ID
	Refs     *Refs
	Headless bool
	// Gate is asked before anything is read or done. secret is the kind of secret field that the page shows.
	Gate func(url, secret string) error
	// Open is asked for a background tab, and Dialog is told that one opened. Neither may wait.
	Open   func(Opening)
	Dialog func()
}

// Tab is one page with its frames. One goroutine at a time calls its methods, apart from those that say otherwise.
type Tab struct {
	Options
	session  *cdp.Session
	prepared cdp.Pending[proto.Empty]
	seen     *sight // what the session last looked at
	pointer  point
	away     atomic.Bool // the session has worked in another tab since

	mu        sync.Mutex
	changed   chan struct{}                  // closed and replaced whenever a field below changes
	frames    map[proto.FrameID]*cdp.Session // all but the main one; nil for one in its parent's process
	documents map[proto.FrameID]*document
	dialog    *Dialog
	blocker   *Dialog // of another tab in the same process
	chooser   *chooser
	opening   *Opening        // whose request is still to be made a post
	dragData  *input.DragData // of the HTML5 drag that the page has started
	ended     error           // why no call can work
	crashTold bool            // so the next call starts afresh
	interrupt context.CancelCauseFunc
	load      load
	activity  activity
	notes     []string // for the next report
	secrets   []string // what its secret fields have held
	typedIn   bool     // by the person
}

// Attach takes charge of the page behind s, and lets it run if it waits for a debugger. It does not wait.
func Attach(s *cdp.Session, options Options) *Tab {
	t := &Tab{
		Options: options, session: s, changed: make(chan struct{}),
		frames: map[proto.FrameID]*cdp.Session{}, documents: map[proto.FrameID]*document{},
		activity: activity{awaited: map[string]*awaited{}, polled: map[string]int{}},
	}
	if t.Headless {
		cdp.Start(s, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: 1280, Height: 720, DeviceScaleFactor: 1})
	}
	t.prepared = t.prepare(s)
	keepDrawing(s)
	return t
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
	cdp.Start(s, network.Enable, network.EnableParams{MaxTotalBufferSize: new(int64(0)), MaxPostDataSize: new(int64(1))})
	cdp.Start(s, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	cdp.Start(s, cdppage.SetInterceptFileChooserDialog, cdppage.SetInterceptFileChooserDialogParams{Enabled: true})
	// Running first puts the script's listeners ahead of the page's.
	cdp.Start(s, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: script(), WorldName: world})
	if !t.Headless {
		cdp.Start(s, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: openWrapper})
	}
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

func (t *Tab) mainFrame() proto.FrameID { return proto.FrameID(t.Target) }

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
	err := locked(t, func() error {
		t.interrupt = cancel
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
		t.update(func() { t.crashTold = true })
	}
	if errors.Is(err, cdp.ErrDetached) {
		return t.closedError()
	}
	return err
}

// stop needs t.mu.
func (t *Tab) stop(cause error) {
	if t.interrupt != nil {
		t.interrupt(cause)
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
	})
}

// Release leaves the page to the person.
func (t *Tab) Release() {
	t.End()
	t.session.Detach()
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

func (t *Tab) note(text string) { t.update(func() { t.notes = append(t.notes, text) }) }

// ShowedSecret reports whether the page showed a secret field when it was last surveyed. Any goroutine may call it.
func (t *Tab) ShowedSecret() bool {
	return locked(t, func() bool { return t.load.surveyed.Secret != "" })
}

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

// Redact masks the tab's secrets in text that the page script has not: a dialog's, the browser's, a later
// page's. Any goroutine may call it.
func (t *Tab) Redact(text string) string { return locked(t, func() string { return t.redact(text) }) }

// redact needs t.mu.
func (t *Tab) redact(text string) string {
	for _, secret := range t.secrets {
		text = strings.ReplaceAll(text, secret, "•••")
	}
	return text
}
