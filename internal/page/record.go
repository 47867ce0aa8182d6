package page

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"strings"
	"unicode/utf8"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
	"tabmux/internal/observe"
)

// How much Chrome keeps of a tab's response bodies, and of one.
const (
	maxBodies = 32 << 20
	maxBody   = 16 << 20
)

// recording is what an attached tab reports beyond what driving it takes.
type recording struct {
	on       bool
	contexts map[proto.FrameID]runtime.ExecutionContextID // the pages' own worlds
	inputs   map[*cdp.Session]cdppage.ScriptIdentifier    // what switches the input recorder on in new documents
}

func (t *Tab) openLog() { t.log.CompareAndSwap(nil, t.NewLog()) }

// Log returns the tab's log, or nil if it has never been recorded. Any goroutine may call it.
func (t *Tab) Log() *observe.Log { return t.log.Load() }

// Record has the tab's events logged from now on. Chrome repeats the console of the present page.
func (t *Tab) Record() {
	if t.Log() == nil {
		t.openLog()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.recording.on {
		t.recording.on = true
		for _, s := range t.sessions() {
			t.listen(s)
		}
	}
}

// Recording reports whether its events are being logged. Any goroutine may call it.
func (t *Tab) Recording() bool { return locked(t, func() bool { return t.recording.on }) }

// listen needs t.mu.
func (t *Tab) listen(s *cdp.Session) {
	if !t.recording.on {
		cdp.Start(s, network.Enable, network.EnableParams{MaxTotalBufferSize: new(int64(0)), MaxPostDataSize: new(int64(1))})
		return
	}
	cdp.Start(s, network.Enable, network.EnableParams{
		MaxTotalBufferSize: new(int64(maxBodies)), MaxResourceBufferSize: new(int64(maxBody)), MaxPostDataSize: new(int64(observe.MaxPost)),
	})
	keepBodies(s)
	cdp.Start(s, runtime.AddBinding, runtime.AddBindingParams{Name: binding, ExecutionContextName: world})
	cdp.Start(s, runtime.Enable, proto.Empty{})
	cdp.Start(s, log.Enable, proto.Empty{})
}

// keepBodies has Chrome keep them outside the page, which drops them when it is left, and never has those that
// it does not read.
func keepBodies(s *cdp.Session) {
	cdp.Start(s, network.ConfigureDurableMessages, network.ConfigureDurableMessagesParams{
		MaxTotalBufferSize: new(int64(maxBodies)), MaxResourceBufferSize: new(int64(maxBody)),
	})
}

// KeepBodies is due after another session has detached from the page, as Chrome then stops keeping them. Any
// goroutine may call it.
func (t *Tab) KeepBodies() {
	if t.Recording() {
		keepBodies(t.session())
	}
}

// logEvent leaves out what only tabmux's own doings cause.
func (t *Tab) logEvent(e cdp.Event) {
	t.mu.Lock()
	on, shown, sensitive := t.recording.on, t.load.surveyed, t.load.sensitive
	t.mu.Unlock()
	if !on || strings.HasPrefix(e.Method, "Page.screencast") || e.Method == runtime.BindingCalled.Method && strings.Contains(string(e.Params[:min(40, len(e.Params))]), binding) {
		return
	}
	cdp.On(e, runtime.ExecutionContextCreated, func(e *runtime.EventExecutionContextCreated) {
		var about struct {
			Default bool          `json:"isDefault"`
			Frame   proto.FrameID `json:"frameId"`
		}
		if cdp.Decode(e.Context.AuxData, &about) == nil && about.Default {
			t.update(func() {
				if t.recording.contexts == nil {
					t.recording.contexts = map[proto.FrameID]runtime.ExecutionContextID{}
				}
				t.recording.contexts[about.Frame] = e.Context.ID
			})
		}
	})
	private := ""
	if shown.Secret != "" || sensitive {
		private = shown.URL
	}
	t.Log().Add(e, private)
}

// Body returns the body of a response, as Network.getResponseBody does. Any goroutine may call it.
func (t *Tab) Body(ctx context.Context, row observe.Row) (body Body, err error) {
	if !row.HasResponseBody {
		return body, fault.New(fault.NotFound, "that request has no body: it was redirected, has failed, or has no answer yet")
	}
	ctx, cancel := t.patience(ctx)
	defer cancel()
	get := proto.Command[network.GetResponseBodyParams, Body]{Method: network.GetResponseBody.Method}
	for _, s := range locked(t, t.sessions) {
		if body, err = cdp.Do(ctx, s, get, network.GetResponseBodyParams{RequestID: network.RequestID(row.RequestID)}); err == nil || ctx.Err() != nil {
			return body, err
		}
	}
	if errors.Is(err, cdp.ErrClosed) {
		return body, err
	}
	return body, fault.New(fault.NotFound, "Chrome does not have that body: it is still arriving, or is over %d MB, or later ones have taken its place; make the request again", maxBody>>20)
}

// Body is a response's body.
type Body struct {
	Body   string `json:"body"`
	Base64 bool   `json:"base64Encoded"`
}

// Text decodes the body, and reports whether it is text.
func (b Body) Text() (string, bool) {
	if !b.Base64 {
		return b.Body, true
	}
	data, _ := base64.StdEncoding.DecodeString(b.Body)
	return string(data), utf8.Valid(data) && !bytes.Contains(data, []byte{0})
}

// RecordInputs switches the input recorder on or off, in every frame and in the pages to come.
func (t *Tab) RecordInputs(ctx context.Context, on bool) error {
	t.update(func() {
		for s, id := range t.recording.inputs {
			cdp.Start(s, cdppage.RemoveScriptToEvaluateOnNewDocument, cdppage.RemoveScriptToEvaluateOnNewDocumentParams{Identifier: id})
		}
		if t.recording.inputs = nil; on {
			t.recording.inputs = map[*cdp.Session]cdppage.ScriptIdentifier{}
			for _, s := range t.sessions() {
				t.recordInputs(s)
			}
		}
	})
	_, err := t.Ask(ctx, "record", Scope{AllFrames: true}, map[string]any{"on": on})
	return err
}

// RecordsInputs reports whether the input recorder is on. Any goroutine may call it.
func (t *Tab) RecordsInputs() bool {
	return locked(t, func() bool { return t.recording.inputs != nil })
}

// recordInputs needs t.mu.
func (t *Tab) recordInputs(s *cdp.Session) {
	inputs := t.recording.inputs
	if inputs == nil {
		return
	}
	added := cdp.Start(s, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{
		Source: scripts()[programs] + `;tabmux.call("record",{on:true})`, WorldName: world,
	})
	go func() {
		if r, err := added.Wait(context.Background()); err == nil {
			t.update(func() { inputs[s] = r.Identifier })
		}
	}()
}
