package page

import (
	"context"
	"errors"
	"slices"
	"strings"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
)

// kept are commands that would undo what driving the tab takes, or raise its window. Scripts send them in passing.
var kept = strings.Fields("Page.disable Network.disable Runtime.disable Log.disable Page.stopScreencast Target.setAutoAttach " +
	"Page.bringToFront Target.activateTarget")

// Send gives the page a CDP command, and returns Chrome's answer. note says if it was not applied. Any goroutine
// may call it.
func (t *Tab) Send(ctx context.Context, method string, params any) (result jsontext.Value, note string, err error) {
	if slices.Contains(kept, method) {
		return jsontext.Value("{}"), method + " was not applied: the tab stays attached and recorded, and behaves as if it were in front", nil
	}
	send := func(ctx context.Context) (err error) {
		result, err = cdp.Do(ctx, t.session(), proto.Command[any, jsontext.Value]{Method: method}, params)
		return err
	}
	// What answers a dialog, or gets away from one, must not be refused for it.
	if strings.HasPrefix(method, "Input.") || strings.HasPrefix(method, "Runtime.") || strings.HasPrefix(method, "DOM") || method == "Page.captureScreenshot" {
		open := t.OpenDialog() != nil
		if err = t.work(ctx, send); fault.Is(err, fault.DialogOpen) && !open && strings.HasPrefix(method, "Input.") {
			return jsontext.Value("{}"), fault.From(err).Message, nil // the input has opened it
		}
	} else {
		alive, stop := t.until(ctx, func() bool { return t.ended != nil })
		defer stop()
		if err = t.whyDetached(send(alive)); errors.Is(err, errOvertaken) {
			err = locked(t, func() error { return t.ended })
		}
	}
	if refused, ok := errors.AsType[*cdp.Error](err); ok {
		err = fault.New(fault.BadRequest, "Chrome refused %s: %s", Plain(method, 100), Plain(strings.TrimSpace(refused.Message+" "+refused.Data), 300))
	}
	return result, "", err
}
