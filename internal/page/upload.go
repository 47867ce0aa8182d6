package page

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	cdppage "github.com/chromedp/cdproto/page"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
)

// chooser is a file input that waits for files.
type chooser struct {
	session  *cdp.Session
	node     proto.BackendNodeID
	multiple bool
}

const chooserNote = "a file chooser is open; answer it with browser_file_upload"

// alone reports whether nobody but tabmux could open a file chooser.
func (t *Tab) alone() bool { return t.Headless && !t.Borrowed }

func catchChoosers(s *cdp.Session, on bool) {
	cdp.Start(s, cdppage.SetInterceptFileChooserDialog, cdppage.SetInterceptFileChooserDialogParams{Enabled: on})
}

// catchChoosersAwhile covers an action and its user activation. Later choosers are the person's. It needs t.mu.
func (t *Tab) catchChoosersAwhile() {
	const awhile = 5*time.Second + settleLimit
	set := func(on bool) {
		for _, s := range t.sessions() {
			catchChoosers(s, on)
		}
	}
	if t.alone() {
		return
	}
	if set(true); t.choosing != nil {
		t.choosing.Reset(awhile)
		return
	}
	t.choosing = time.AfterFunc(awhile, func() {
		t.update(func() {
			if t.choosing != nil && t.activity.acting {
				t.choosing.Reset(awhile)
				return
			}
			t.choosing = nil
			set(false)
		})
	})
}

// Upload gives files to the open chooser, or to the target: a file input, or what opens a chooser when clicked.
// The paths have passed the guard.
func (t *Tab) Upload(ctx context.Context, target Target, paths []string) (string, error) {
	did := fmt.Sprintf("attached %d files", len(paths))
	if len(paths) == 1 {
		did = "attached 1 file"
	}
	// Chrome would attach an empty file in the place of one that has gone since it was checked.
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return "", fault.New(fault.NotFound, "%s is no longer there; upload it in a call of its own", Quote(filepath.Base(path), 200))
		}
	}
	return did, t.act(ctx, target, func(ctx context.Context, a *action) error {
		err := t.patiently(ctx, func(main *document) error {
			if target.IsZero() {
				a.begin(main.tree())
				return nil
			}
			return a.openChooser(ctx, main, target)
		})
		if err != nil {
			return err
		}
		c := locked(t, func() *chooser { return t.chooser })
		switch {
		case c == nil:
			return fault.New(fault.BadRequest, "no file chooser is open in %s; give the file input, or the button that opens a chooser, as target", t.ID)
		case len(paths) > 1 && !c.multiple:
			return fault.New(fault.BadRequest, "this chooser takes one file, not %d; it is still open", len(paths))
		}
		if input, _ := cdp.Do(ctx, c.session, dom.DescribeNode, dom.DescribeNodeParams{BackendNodeID: c.node}); input.Node != nil && slices.Contains(input.Node.Attributes, "webkitdirectory") {
			return fault.New(fault.NotAccepted, "this chooser takes a folder, which agents cannot give; look for one that takes files")
		}
		t.update(func() {
			t.chooser = nil
			t.notes = slices.DeleteFunc(t.notes, func(note string) bool { return note == chooserNote })
		})
		for _, d := range a.documents {
			d.start("expectLateWork", nil)
		}
		if t.NoPaths {
			err = c.sendFiles(ctx, paths)
		} else {
			_, err = cdp.Do(ctx, c.session, dom.SetFileInputFiles, dom.SetFileInputFilesParams{Files: paths, BackendNodeID: c.node})
		}
		if _, refused := errors.AsType[*cdp.Error](err); refused {
			return fault.New(fault.NotAccepted, "the file input is gone; open the chooser again")
		}
		if a.delivered = err == nil || !t.NoPaths; err != nil {
			return err
		}
		return a.settle(ctx, true)
	})
}

func (a *action) openChooser(ctx context.Context, main *document, target Target) error {
	e, err := a.identify(ctx, main, target)
	if err != nil {
		return err
	}
	a.begin(e.doc.chain())
	if e.Files {
		a.update(func() { a.chooser = &chooser{e.doc.session, e.node, e.Multiple} })
		return nil
	}
	a.update(func() { a.chooser = nil })
	s, err := a.aim(ctx, main, target, "click")
	if err == nil {
		_, err = a.click(ctx, s, Click{Button: "left"})
	}
	if err != nil {
		return err
	}
	opened, err := a.await(ctx, timeIn(settleLimit), func() bool { return a.chooser != nil })
	if !opened && err == nil {
		return fault.New(fault.NotAccepted, "%s was clicked, but opened no file chooser; take a snapshot to see what it did", target)
	}
	return err
}

type identity struct {
	ID       int  `json:"id"`
	Files    bool `json:"files"`
	Multiple bool `json:"multiple"`
	doc      *document
	node     proto.BackendNodeID
}

// identify finds the target's node, for commands that take one.
func (t *Tab) identify(ctx context.Context, main *document, target Target) (e identity, err error) {
	var which args
	if e.doc, which, err = t.locate(ctx, main, target); err != nil {
		return e, err
	}
	if err := e.doc.call(ctx, "identify", args{"target": which}, &e); err != nil {
		return e, err
	}
	nodes, err := e.doc.nodes(ctx, "elements", e.ID)
	if err == nil {
		e.node = nodes[0].Value.Backend
	}
	return e, err
}
