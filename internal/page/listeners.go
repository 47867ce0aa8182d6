package page

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/domdebugger"
	"github.com/chromedp/cdproto/runtime"

	"tabmux/internal/cdp"
)

const maxNewListened = 3000 // elements in one look

// listenerKinds has the bits of CLICKS, DRAGS and DROPS in script/index.js.
var listenerKinds = map[string]int{
	"click": 1, "dblclick": 1, "mousedown": 1, "mouseup": 1, "pointerdown": 1, "pointerup": 1,
	"dragstart": 2, "dragover": 4, "drop": 4,
}

// pageHandles gets handles to the document and its window in the page's own world. Asking for listeners
// through a handle of an isolated world crashes the renderer at a later garbage collection (Chromium 156). The
// handles have no group, or Chrome would describe every handler.
func (d *document) pageHandles(ctx context.Context) error {
	if d.pageDocument != "" {
		return nil
	}
	ctx, cancel := d.tab.patience(ctx)
	defer cancel()
	nodes, err := d.nodes(ctx, "document")
	if err != nil {
		return err
	}
	found, err := cdp.Do(ctx, d.session, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: nodes[0].Value.Backend})
	if err != nil {
		return unlessRefused(err)
	}
	view, err := cdp.Do(ctx, d.session, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
		ObjectID: found.Object.ObjectID, FunctionDeclaration: "function(){return window}",
	})
	if err == nil {
		d.pageDocument, d.pageWindow = found.Object.ObjectID, view.Result.ObjectID
	}
	return unlessRefused(err)
}

// unlessRefused drops Chrome's refusals. A frame that may not run scripts has no world of its own, and if a
// document is gone, the next call finds out.
func unlessRefused(err error) error {
	if _, refused := errors.AsType[*cdp.Error](err); refused || errors.Is(err, cdp.ErrDetached) {
		return nil
	}
	return err
}

// pageListeners returns those of everything in the document, and of the window.
func (d *document) pageListeners(ctx context.Context) ([]*domdebugger.EventListener, error) {
	if err := d.pageHandles(ctx); err != nil || d.pageDocument == "" {
		return nil, err
	}
	ctx, cancel := d.tab.patience(ctx)
	defer cancel()
	onWindow := cdp.Start(d.session, domdebugger.GetEventListeners, domdebugger.GetEventListenersParams{ObjectID: d.pageWindow})
	inDocument := cdp.Start(d.session, domdebugger.GetEventListeners, domdebugger.GetEventListenersParams{
		ObjectID: d.pageDocument, Depth: new(int64(-1)), Pierce: new(true),
	})
	a, errA := onWindow.Wait(ctx)
	b, errB := inDocument.Wait(ctx)
	return append(a.Listeners, b.Listeners...), unlessRefused(cmp.Or(errA, errB))
}

// findListeners tells the page script which elements the page listens on.
func (d *document) findListeners(ctx context.Context) error {
	listeners, err := d.pageListeners(ctx)
	if err != nil {
		return err
	}
	now := map[proto.BackendNodeID]int{}
	var news []proto.BackendNodeID
	for _, l := range listeners {
		if kind := listenerKinds[l.Type]; kind != 0 && l.BackendNodeID != 0 {
			if now[l.BackendNodeID] == 0 {
				news = append(news, l.BackendNodeID)
			}
			now[l.BackendNodeID] |= kind
		}
	}
	news = slices.DeleteFunc(news, func(id proto.BackendNodeID) bool { return now[id] == d.listeners[id] })
	for _, id := range news[min(len(news), maxNewListened):] {
		delete(now, id) // for the next look
	}
	news = news[:min(len(news), maxNewListened)]
	defer d.release()
	news = d.own(ctx, news)
	kinds := []int{}
	var handles []runtime.RemoteObjectID
	for i, handle := range d.resolve(ctx, news) {
		if handle != "" {
			kinds, handles = append(kinds, now[news[i]]), append(handles, handle)
		}
	}
	d.listeners = now
	d.start("hear", kinds, handles...) // calls run in order, so the look that follows need not wait
	return nil
}

// own leaves out the nodes of frames, whose listeners Chrome lists too. A node that the page script first met here
// would have this window's classes for good, and its own document's script would not know it for an element.
func (d *document) own(ctx context.Context, nodes []proto.BackendNodeID) (own []proto.BackendNodeID) {
	if !d.info.Framed {
		return nodes
	}
	// Without a context, a node comes in that of its own page. A handle is "isolate.context.number".
	here := string(d.pageDocument[:strings.LastIndex(string(d.pageDocument), ".")+1])
	for i, handle := range d.resolveIn(ctx, 0, nodes) {
		if handle != "" && strings.HasPrefix(string(handle), here) {
			own = append(own, nodes[i])
		}
	}
	return own
}

// listensForKeys reports whether the page could tell typed keys from inserted text. In doubt, it could.
func (d *document) listensForKeys(ctx context.Context) bool {
	if !d.hearsKeys {
		listeners, err := d.pageListeners(ctx)
		d.hearsKeys = err != nil || slices.ContainsFunc(listeners, func(l *domdebugger.EventListener) bool {
			return l.Type == "keydown" || l.Type == "keypress" || l.Type == "keyup"
		})
	}
	return d.hearsKeys
}
