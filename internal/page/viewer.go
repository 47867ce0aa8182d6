package page

import (
	"context"
	"maps"

	proto "github.com/chromedp/cdproto/cdp"
	cdppage "github.com/chromedp/cdproto/page"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
)

// Viewer is who uses a tab. Several may, one at a time.
type Viewer struct {
	Refs *Refs
	// Gate is asked before anything is read or done. The owner has none.
	Gate func(Showing) error
	// Name and Color are those of its cursor. Without them it has none.
	Name, Color string
	// Aimed is the name of the element that its last action was on.
	Aimed string
}

// Trace is what an action did, for programs.
type Trace struct {
	Events   []any // as they were sent
	Pressed  any   // where a button went down
	Pointer  any   // where they left it
	Frame    int
	Document string
	// The element that was aimed at last, and the point on it.
	Selector string
	Tag      string
	Text     string
	X, Y     float64
}

// StartTrace has the actions traced until the turn ends.
func (t *Tab) StartTrace() *Trace {
	t.trace = new(Trace)
	if main := locked(t, func() *document { return t.documents[t.mainFrame()] }); main != nil {
		t.trace.Document = main.id
	}
	return t.trace
}

// traced reports whether the page script is to describe what it aims at, and has it able to.
func (d *document) traced() bool {
	if d.tab.trace != nil {
		d.need(programs)
	}
	return d.tab.trace != nil
}

// traceHit notes a spot that the page script has described.
func (t *Tab) traceHit(s spot) {
	if trace := t.trace; trace != nil && s.Hit != nil {
		trace.Selector, trace.Tag, trace.Text = s.Hit.Selector, s.Hit.Tag, s.Hit.Text
		trace.Frame, trace.Document, trace.X, trace.Y = t.frameNumber(s.doc), s.doc.id, s.X, s.Y
	}
}

// Showing is what the guard needs to know of a page.
type Showing struct {
	URL    string
	Frames []string // their addresses
	Secret string   // the kind of secret field that it shows, if any
}

func (v *Viewer) guarded() bool { return v.Gate != nil }

// Enter waits for the tab's turn, which lasts until Leave. Any goroutine may call it.
func (t *Tab) Enter(ctx context.Context, v *Viewer) error {
	select {
	case t.turn <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if t.Viewer != nil && t.Refs != v.Refs {
		if t.seen != nil {
			t.seenBy[t.Refs] = t.seen
		}
		t.seen = t.seenBy[v.Refs]
		maps.DeleteFunc(t.seenBy, func(by *Refs, s *sight) bool { return by == v.Refs || s.main.gone.Load() })
	}
	t.Viewer, t.trace = v, nil
	return nil
}

// Leave ends the turn.
func (t *Tab) Leave() { <-t.turn }

// Aside runs a wait during which others may have the tab.
func (t *Tab) Aside(wait func()) {
	v, trace := t.Viewer, t.trace
	t.Leave()
	wait()
	_ = t.Enter(context.Background(), v) // the caller is going to leave
	t.trace = trace
}

// Awake reports whether the tab is attached. Any goroutine may call it.
func (t *Tab) Awake() bool { return locked(t, func() bool { return t.awake }) }

// Rest detaches from the page and leaves it as it is. Refs last, if the page does. It reports whether it did:
// a dialog would be lost.
func (t *Tab) Rest() (rests bool) {
	t.update(func() {
		if rests = t.dialog == nil; rests && t.awake {
			t.session().Detach()
			t.rest()
		}
	})
	return rests
}

// Revive reloads a page that has crashed, and reports whether it had. The tab is then to rest, as Chrome does not
// always send the old session its events again. Any goroutine may call it.
func (t *Tab) Revive(ctx context.Context) bool {
	if !t.Crashed() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, commitLimit)
	defer cancel()
	_, _ = cdp.Do(ctx, t.session(), cdppage.Reload, cdppage.ReloadParams{}) // what follows finds out how that went
	t.update(func() { t.ended, t.crashTold = nil, false })
	return true
}

// Crashed reports whether its page has. Any goroutine may call it.
func (t *Tab) Crashed() bool {
	return fault.Is(locked(t, func() error { return t.ended }), fault.BrowserLost)
}

// CutOff tells the tab that it has been detached, though its page is still there. Any goroutine may call it.
func (t *Tab) CutOff(cause error) {
	t.update(func() {
		t.cutOff = cause
		t.stop(cause)
		t.dropDialog()
		t.rest()
	})
}

// rest needs t.mu.
func (t *Tab) rest() {
	t.session().Handle(nil)
	maps.Copy(t.dormant, t.documents)
	clear(t.documents)
	clear(t.frames)
	t.awake, t.chooser, t.load, t.recording = false, nil, load{commits: t.load.commits, parsed: true, loaded: true}, recording{}
}

// recognise returns the document from before a rest in place of the new one, if they are of the same page.
func (t *Tab) recognise(ctx context.Context, d *document) (*document, error) {
	old := locked(t, func() *document { return t.dormant[d.frame] })
	if old == nil {
		return d, nil
	}
	var born float64
	if err := d.call(ctx, "born", nil, &born); err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if delete(t.dormant, d.frame); born != old.info.Born {
		if old.gone.Store(true); d.parent == nil {
			t.dropDormant()
		}
		return d, nil
	}
	old.session, old.parent, old.object, old.context = d.session, d.parent, d.object, d.context
	old.pageDocument, old.pageWindow, old.listeners = d.pageDocument, d.pageWindow, map[proto.BackendNodeID]int{}
	return old, nil
}

// dropDormant needs t.mu.
func (t *Tab) dropDormant() {
	for _, d := range t.dormant {
		d.gone.Store(true)
	}
	clear(t.dormant)
}
