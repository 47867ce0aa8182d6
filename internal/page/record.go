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
	"github.com/chromedp/cdproto/runtime"

	"github.com/go-json-experiment/json/jsontext"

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
	bind(s)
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
	if private != "" && e.Method == network.RequestWillBeSent.Method && t.TypedIn() {
		e.Params = withoutPost(e.Params)
	}
	t.Log().Add(e, private)
}

// withoutPost keeps what the person has typed on a sensitive page out of every log, the owner's too.
func withoutPost(params []byte) []byte {
	var event, request map[string]jsontext.Value
	if cdp.Decode(params, &event) != nil || cdp.Decode(event["request"], &request) != nil || request["hasPostData"] == nil {
		return params
	}
	delete(request, "postDataEntries")
	request["postData"] = []byte(`"(withheld: the person typed on a sensitive page)"`)
	event["request"], _ = cdp.Encode(request)
	params, _ = cdp.Encode(event)
	return params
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
	t.stand("recorder", standing{part: programs, call: "record", arguments: args{"on": on}, lasts: on, inFrames: true})
	return t.Admit(ctx) // by then the pages have had it
}

// RecordsInputs reports whether the input recorder is on. Any goroutine may call it.
func (t *Tab) RecordsInputs() bool {
	return locked(t, func() bool { return t.standing["recorder"] != nil })
}
