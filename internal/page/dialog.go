package page

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	cdppage "github.com/chromedp/cdproto/page"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
)

// Dialog is an alert, confirm, prompt or beforeunload dialog. The page stands still while it is open.
type Dialog struct {
	tab, kind, message, suggestion string
	closed                         atomic.Bool
}

func (d *Dialog) String() string {
	text := fmt.Sprintf("%s %s", d.kind, Quote(d.message, 1000))
	if d.kind == "beforeunload" {
		text = "beforeunload (the page warns of unsaved changes; accept to leave)"
	}
	if d.suggestion != "" {
		text += " value=" + Quote(d.suggestion, 200)
	}
	return fmt.Sprintf("a dialog is open in %s: %s; answer it with browser_handle_dialog", d.tab, text)
}

func (d *Dialog) refusal() error { return fault.New(fault.DialogOpen, "%s", d) }

// OpenDialog returns the tab's open dialog, or nil. Any goroutine may call it.
func (t *Tab) OpenDialog() *Dialog { return locked(t, func() *Dialog { return t.dialog }) }

// Block fails the tab's calls for as long as d is open: a dialog of another tab has stopped the process that they share.
// Any goroutine may call it.
func (t *Tab) Block(d *Dialog) {
	t.update(func() {
		t.blocker = d
		t.stop(d.refusal())
	})
}

func (t *Tab) handleDialog(e cdp.Event) {
	cdp.On(e, cdppage.JavascriptDialogOpening, func(e *cdppage.EventJavascriptDialogOpening) {
		t.update(func() {
			t.dialog = &Dialog{tab: t.ID, kind: string(e.Type), message: t.redact(e.Message), suggestion: t.redact(e.DefaultPrompt)}
			t.stop(t.dialog.refusal())
		})
		t.Dialog()
	})
	cdp.On(e, cdppage.JavascriptDialogClosed, func(e *cdppage.EventJavascriptDialogClosed) {
		t.update(func() {
			if t.dialog != nil && t.dialog.kind == "beforeunload" && !e.Result {
				t.load.pending = ""
			}
			t.dropDialog()
		})
	})
}

// dropDialog needs t.mu.
func (t *Tab) dropDialog() {
	if t.dialog != nil {
		t.dialog.closed.Store(true)
		t.dialog = nil
	}
}

// Answer accepts or dismisses the open dialog. Without text, a prompt keeps what it suggests.
func (t *Tab) Answer(ctx context.Context, accept bool, text *string) (string, error) {
	d := t.OpenDialog()
	if d == nil {
		return "", fault.New(fault.BadRequest, "no dialog is open in %s; one that the page draws itself is answered by clicking its buttons", t.ID)
	}
	if _, err := t.giveWay(ctx); err != nil {
		return "", err
	}
	if text == nil {
		text = &d.suggestion
	}
	// Getting rid of a dialog always works, but agreeing to one is input.
	if last := locked(t, func() info { return t.load.surveyed }); accept && t.guarded() && (d.kind == "confirm" || d.kind == "prompt") && last.URL != "" {
		if err := t.Gate(Showing{URL: last.URL, Secret: last.Secret}); err != nil {
			return "", err
		}
	}
	defer t.track()()
	a := t.newAction()
	a.documents = t.liveDocuments()
	if accept && d.kind == "beforeunload" && !locked(t, t.navigating) {
		t.Expect(navigation, navigationStart)
	}
	if err := t.closeDialog(ctx, d, accept, *text); err != nil {
		return "", err
	}
	err := t.work(ctx, func(ctx context.Context) error {
		return a.settle(ctx, false)
	})
	if accept {
		return "accepted the " + d.kind, afterDelivery(err)
	}
	return "dismissed the " + d.kind, afterDelivery(err)
}

func (t *Tab) closeDialog(ctx context.Context, d *Dialog, accept bool, text string) error {
	_, err := cdp.Do(ctx, t.session(), cdppage.HandleJavaScriptDialog, cdppage.HandleJavaScriptDialogParams{Accept: accept, PromptText: text})
	t.update(func() {
		if t.dialog == d {
			t.dropDialog()
		}
	})
	if _, refused := errors.AsType[*cdp.Error](err); refused {
		return fault.New(fault.NotAccepted, "someone else has just answered the dialog; take a snapshot")
	}
	return err
}
