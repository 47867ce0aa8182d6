package page

import (
	"strings"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/inspector"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
)

// handle gets the events of the tab's session and of its frames' sessions.
func (t *Tab) handle(s *cdp.Session, e cdp.Event) {
	t.logEvent(e)
	if strings.HasPrefix(e.Method, "Network.") {
		t.handleNetwork(e)
		return
	}
	cdp.On(e, cdppage.ScreencastFrame, t.frameCame)
	t.handleLoad(e)
	if s == t.session() {
		t.handleMainLoad(e)
	}
	t.handleDialog(e)
	cdp.On(e, target.AttachedToTarget, func(e *target.EventAttachedToTarget) { t.attached(s.Child(e.SessionID), e.TargetInfo) })
	cdp.On(e, target.DetachedFromTarget, func(e *target.EventDetachedFromTarget) { t.detached(e.SessionID) })
	cdp.On(e, runtime.BindingCalled, func(e *runtime.EventBindingCalled) {
		if e.Name == binding {
			t.told(e.Payload)
		}
	})
	cdp.On(e, cdppage.FrameAttached, func(e *cdppage.EventFrameAttached) {
		t.update(func() {
			if _, ok := t.frames[e.FrameID]; !ok {
				t.frames[e.FrameID] = nil
			}
		})
	})
	cdp.On(e, cdppage.FrameDetached, func(e *cdppage.EventFrameDetached) {
		t.update(func() {
			if e.Reason == "remove" {
				delete(t.frames, e.FrameID)
				delete(t.numbers, e.FrameID)
				delete(t.recording.contexts, e.FrameID)
				t.dropDocument(e.FrameID)
			}
		})
	})
	cdp.On(e, fetch.RequestPaused, t.paused)
	cdp.On(e, input.DragIntercepted, func(e *input.EventDragIntercepted) { t.update(func() { t.dragData = e.Data }) })
	cdp.On(e, cdppage.WindowOpen, func(*cdppage.EventWindowOpen) { t.Expect(Popup, time.Second) })
	cdp.On(e, cdppage.FileChooserOpened, func(e *cdppage.EventFileChooserOpened) {
		t.update(func() {
			if e.BackendNodeID == 0 {
				t.addNote("the page asked for a file picker that agents cannot answer; ask the person")
				return
			}
			t.chooser = &chooser{s, e.BackendNodeID, e.Mode == "selectMultiple"}
			t.addNote(chooserNote)
		})
	})
	if e.Method == inspector.TargetCrashed.Method && s == t.session() {
		t.update(func() {
			t.dropDialog()
			t.ended, t.load.pending = fault.New(fault.BrowserLost, "the page in %s crashed, and the outcome of its last input is unknown; navigate to start afresh in a new tab", t.ID), ""
			t.stop(t.ended)
			t.dropDocument(t.mainFrame())
		})
	}
}

func (t *Tab) attached(child *cdp.Session, info *target.Info) {
	if info.Type != "iframe" {
		t.Done(string(info.TargetID)) // the request for a worker's script, which ends in the worker
		child.Release()
		return
	}
	t.update(func() {
		t.frames[proto.FrameID(info.TargetID)] = child
		t.dropDocument(proto.FrameID(info.TargetID))
	})
	t.prepare(child)
}

func (t *Tab) detached(id target.SessionID) {
	t.update(func() {
		for frame, s := range t.frames {
			if s != nil && s.ID() == id {
				t.frames[frame] = nil
				t.dropDocument(frame)
			}
		}
	})
}

// told gets a message from the page script.
func (t *Tab) told(payload string) {
	var m struct {
		Type  string `json:"type"`
		Event string `json:"event"`
		Kind  string `json:"kind"`
		Name  string `json:"name"`
		Opening
	}
	if cdp.Decode([]byte(payload), &m) != nil {
		return
	}
	switch m.Type {
	case "landed":
		t.update(func() { t.activity.landed = true })
	case "person":
		t.update(func() {
			// An agent's wheel cannot be told from the person's, nor a key that has missed its frame.
			if typed := m.Kind == "keydown" || m.Kind == "beforeinput"; !t.activity.acting || m.Kind != "wheel" {
				t.person, t.typedIn = time.Now(), t.typedIn || typed && !t.activity.acting
			}
		})
	case "answer":
		t.Told(m.Type, m.Kind)
	case "together":
		t.Told(m.Type, m.Event)
	case "input":
		if log := t.Log(); log != nil {
			log.Inputs.Add([]byte(m.Event))
		}
	case "secret":
		t.update(func() { t.load.surveyed.Secret, t.secrets.names = m.Kind, remember(t.secrets.names, m.Name) })
	case "download":
		t.Expect(Download, time.Second)
	case "open":
		// Chrome allows one popup for each input, and so do we.
		if locked(t, func() bool { was := t.activity.opened; t.activity.opened = true; return was }) {
			return
		}
		t.Expect(Popup, settleLimit)
		t.Open(m.Opening)
	}
}
