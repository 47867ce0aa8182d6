package page

import (
	"context"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	cdppage "github.com/chromedp/cdproto/page"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
)

// stallLimit is how long no viewer may take a picture before Chrome is no longer asked for more.
const stallLimit = 500 * time.Millisecond

// Picture is one frame of a live view.
type Picture struct {
	JPEG          []byte
	Width, Height float64 // in CSS pixels
}

// audience is who watches a tab. It needs Tab.mu.
type audience struct {
	viewers map[*Live]bool
	casting bool // at full size
	stalled bool // Chrome's last frames have not been acknowledged
}

// Live is one viewer. It gets only the newest picture, so a slow one holds nobody up.
type Live struct {
	tab     *Tab
	next    *Picture
	waiting time.Time // since when next has
	scene   Scene
}

// Scene is what a live view shows beside the picture.
type Scene struct {
	URL     string `json:"url"`
	Loading bool   `json:"loading"`
	Dialog  string `json:"dialog"` // its kind
	Message string `json:"message"`
	Prompt  string `json:"prompt"`
	Ended   string `json:"ended"` // why there is no more to see
}

// Live starts a live view, until Close. Any goroutine may call it and its methods.
func (t *Tab) Live() *Live {
	l := &Live{tab: t}
	t.update(func() {
		if t.audience.viewers == nil {
			t.audience.viewers = map[*Live]bool{}
		}
		t.audience.viewers[l] = true
		t.recast()
	})
	return l
}

// Close ends it.
func (l *Live) Close() {
	t := l.tab
	t.update(func() {
		if delete(t.audience.viewers, l); len(t.audience.viewers) == 0 && t.awake {
			t.recast()
		}
	})
}

// recast starts the screencast anew, which also gives a picture of a page that stands still. It needs t.mu.
func (t *Tab) recast() {
	s, a := t.session(), &t.audience
	if a.casting || len(a.viewers) > 0 {
		cdp.Start(s, cdppage.StopScreencast, proto.Empty{})
	}
	if a.casting, a.stalled = len(a.viewers) > 0, false; a.casting {
		cdp.Start(s, cdppage.StartScreencast, cdppage.StartScreencastParams{Format: "jpeg", Quality: new(int64(75)), MaxWidth: 1920, MaxHeight: 1200})
	} else {
		keepDrawing(s)
	}
}

func (t *Tab) frameCame(e *cdppage.EventScreencastFrame) {
	t.update(func() {
		a := &t.audience
		if !a.casting || len(e.Data) < 1000 { // one of the small ones that only keep the page drawn
			return
		}
		picture := &Picture{e.Data, e.Metadata.DeviceWidth, e.Metadata.DeviceHeight}
		a.stalled = true
		for l := range a.viewers {
			if l.next == nil {
				l.waiting = time.Now()
			}
			l.next, a.stalled = picture, a.stalled && time.Since(l.waiting) > stallLimit
		}
		if !a.stalled {
			cdp.Start(t.session(), cdppage.ScreencastFrameAck, cdppage.ScreencastFrameAckParams{SessionID: e.SessionID})
		}
	})
}

// scene needs t.mu.
func (t *Tab) scene() Scene {
	s := Scene{URL: t.load.address, Loading: t.navigating()}
	if d := t.dialog; d != nil {
		s.Dialog, s.Message, s.Prompt = d.kind, d.message, d.suggestion
	}
	if t.ended != nil || !t.awake {
		s.Ended = map[bool]string{true: "The page has crashed.", false: "The tab has closed."}[fault.Is(t.ended, fault.BrowserLost)]
		if t.ended == nil {
			s.Ended = "Chrome has taken the tab from tabmux."
		}
	}
	return s
}

// NextScene waits until the scene is another than it last gave.
func (l *Live) NextScene(ctx context.Context) (scene Scene, err error) {
	for changed := false; !changed && err == nil; {
		changed, err = l.tab.await(ctx, timeIn(time.Hour), func() bool { scene = l.tab.scene(); return scene != l.scene })
	}
	l.scene = scene
	return scene, err
}

// NextPicture waits for one.
func (l *Live) NextPicture(ctx context.Context) (picture *Picture, err error) {
	t := l.tab
	for picture == nil && err == nil {
		_, err = t.await(ctx, timeIn(time.Hour), func() bool {
			if picture, l.next = l.next, nil; t.audience.stalled && t.awake {
				t.recast()
			}
			return picture != nil
		})
	}
	return picture, err
}

// Where is the tab's address, as it was last heard of. Any goroutine may call it.
func (t *Tab) Where() string { return locked(t, func() string { return t.load.address }) }

// AwaitMove waits until the tab has another address than the one given. Any goroutine may call it.
func (t *Tab) AwaitMove(ctx context.Context, from string) (to string, err error) {
	for moved := false; !moved && err == nil; {
		moved, err = t.await(ctx, timeIn(time.Hour), func() bool { to = t.load.address; return to != from })
	}
	return to, err
}
