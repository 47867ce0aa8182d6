package page

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
)

// answerLimit is how long a page may stay silent before it counts as hung.
const answerLimit = 12 * time.Second

var errGone = errors.New("the document is gone")

// document is the page script in one frame, until that frame navigates.
type document struct {
	tab     *Tab
	id      string // for programs
	frame   proto.FrameID
	session *cdp.Session
	parent  *document
	owner   int // the id of the frame's element in parent
	// Calls go to object and not to context: a context's number comes again in another process.
	object  runtime.RemoteObjectID
	context runtime.ExecutionContextID
	gone    atomic.Bool
	parts   sync.Map // of the page script, that it has

	info                     info
	frameIDs                 map[int]proto.FrameID
	children                 map[int]*document // by owner; nil for a frame that did not answer
	listeners                map[proto.BackendNodeID]int
	hearsKeys                bool
	pageDocument, pageWindow runtime.RemoteObjectID
}

// refusal is the page script's reason for not doing something.
type refusal struct {
	Code     fault.Code `json:"code"`
	Why      string     `json:"why"`
	Patience int        `json:"patience"`
	doc      *document
}

func (r *refusal) Error() string { return string(r.Code) + ": " + r.Why }

type args map[string]any

// dropDocument needs t.mu.
func (t *Tab) dropDocument(frame proto.FrameID) {
	d := t.documents[frame]
	if d == nil {
		return
	}
	d.gone.Store(true)
	delete(t.documents, frame)
	for id, other := range t.documents {
		if other.parent == d {
			t.dropDocument(id)
		}
	}
}

func (t *Tab) liveDocuments() []*document {
	return locked(t, func() []*document { return slices.Collect(maps.Values(t.documents)) })
}

// document returns the frame's document. parent is nil for the main frame.
func (t *Tab) document(ctx context.Context, frame proto.FrameID, parent *document) (*document, error) {
	t.mu.Lock()
	d, s := t.documents[frame], t.frames[frame]
	t.mu.Unlock()
	switch {
	case d != nil:
		return d, nil
	case parent == nil:
		s = t.session()
	case s == nil:
		s = parent.session
	}
	d = &document{
		tab: t, id: rand.Text(), frame: frame, session: s, parent: parent,
		frameIDs: map[int]proto.FrameID{}, listeners: map[proto.BackendNodeID]int{},
	}
	ctx, cancel := t.patience(ctx)
	defer cancel()
	commits := locked(t, func() int { return t.load.commits })
	making := cdp.Start(s, cdppage.CreateIsolatedWorld, cdppage.CreateIsolatedWorldParams{FrameID: frame, WorldName: world})
	if parent == nil {
		// Just after a navigation the browser is busy and each round trip slow, so these go along.
		inDocument := cdp.Start(s, runtime.Evaluate, runtime.EvaluateParams{Expression: "document"})
		inWindow := cdp.Start(s, runtime.Evaluate, runtime.EvaluateParams{Expression: "window"})
		a, errA := inDocument.Wait(ctx)
		if b, errB := inWindow.Wait(ctx); errA == nil && errB == nil {
			d.pageDocument, d.pageWindow = a.Result.ObjectID, b.Result.ObjectID
		}
	}
	made, err := making.Wait(ctx)
	if err != nil {
		return nil, d.failure(err)
	}
	d.context = made.ExecutionContextID
	bind(s)
	for _, source := range []string{`Object.hasOwn(globalThis,"tabmux")&&tabmux`, script()} {
		if locked(t, func() bool { return commits != t.load.commits }) {
			return nil, errGone
		}
		r, err := cdp.Do(ctx, s, runtime.Evaluate, runtime.EvaluateParams{Expression: source, ContextID: d.context})
		if err != nil {
			return nil, d.failure(err)
		}
		if r.ExceptionDetails != nil {
			return nil, fmt.Errorf("the page script did not load: %s", thrown(r.ExceptionDetails))
		}
		if d.object = r.Result.ObjectID; d.object != "" {
			break
		}
	}
	if d, err = t.recognise(ctx, d); err == nil {
		t.update(func() { t.documents[frame] = d })
	}
	return d, err
}

func (t *Tab) patience(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, answerLimit, &fault.Error{
		Code: fault.Timeout, Message: "the page in " + t.ID + " does not answer, and may be in an endless loop; try again, or close the tab",
	})
}

// failure tells a document that has gone from other errors. Chrome has many ways of saying so, and no code for it.
func (d *document) failure(err error) error {
	_, refused := errors.AsType[*cdp.Error](err)
	if !refused && (d.parent == nil || !errors.Is(err, cdp.ErrDetached)) {
		return err
	}
	d.gone.Store(true)
	d.tab.update(func() {
		if d.tab.documents[d.frame] == d {
			d.tab.dropDocument(d.frame)
		}
	})
	return fmt.Errorf("%w: %s", errGone, err.Error())
}

func thrown(e *runtime.ExceptionDetails) string {
	switch {
	case e.Exception == nil:
		return e.Text
	case e.Exception.Description != "":
		return e.Exception.Description
	}
	return string(e.Exception.Value)
}

// pendingCall is a call to the page script that is on its way.
type pendingCall struct {
	doc *document
	cdp.Pending[runtime.CallFunctionOnResult]
}

// start calls one of the functions in script/main.js.
func (d *document) start(name string, arg any, nodes ...runtime.RemoteObjectID) pendingCall {
	value, _ := cdp.Encode(arg) // strings, numbers and lists of them
	if arg == nil || len(value) <= len("{}") {
		value = []byte("0") // cdproto leaves out an empty value, and undefined cannot be destructured
	}
	arguments := []*runtime.CallArgument{{Value: jsontext.Value(`"` + name + `"`)}, {Value: value}}
	for _, node := range nodes {
		arguments = append(arguments, &runtime.CallArgument{ObjectID: node})
	}
	return pendingCall{d, cdp.Start(d.session, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
		FunctionDeclaration: "function(...a){return this.call(...a)}", ObjectID: d.object, Arguments: arguments,
		ReturnByValue: new(true), AwaitPromise: new(true),
	})}
}

// into waits for the call and decodes its answer into out, unless that is nil.
func (p pendingCall) into(ctx context.Context, out any) error {
	ctx, cancel := p.doc.tab.patience(ctx)
	defer cancel()
	r, err := p.Wait(ctx)
	if err != nil {
		return p.doc.failure(err)
	}
	if r.ExceptionDetails != nil {
		return fmt.Errorf("the page script failed: %s", Plain(strings.Join(strings.Fields(thrown(r.ExceptionDetails)), " "), 300))
	}
	answer := struct {
		Value   any      `json:"value"`
		Refusal *refusal `json:"refusal"`
	}{Value: out}
	if err := cdp.Decode(r.Result.Value, &answer); err != nil {
		return err
	}
	if answer.Refusal != nil {
		answer.Refusal.doc = p.doc
		return answer.Refusal
	}
	return nil
}

func (d *document) call(ctx context.Context, name string, arg, out any) error {
	return d.start(name, arg).into(ctx, out)
}

// node is what Chrome knows of an element and a script cannot learn.
type node struct {
	Value struct {
		Backend proto.BackendNodeID `json:"backendNodeId"`
		Frame   proto.FrameID       `json:"frameId"`
		Mode    string              `json:"mode"`
		Root    *node               `json:"shadowRoot"`
	} `json:"value"`
}

const scratch = "tabmux-scratch" // the group of the handles that one step makes

// nodes describes, in one round trip, the elements that a method of the page script returns.
func (d *document) nodes(ctx context.Context, method string, ids ...int) (nodes []node, err error) {
	ctx, cancel := d.tab.patience(ctx)
	defer cancel()
	defer d.release()
	value, _ := cdp.Encode(ids)
	r, err := cdp.Do(ctx, d.session, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
		FunctionDeclaration: "function(a){return this." + method + "(a)}", ObjectID: d.object, ObjectGroup: scratch + string(d.frame),
		Arguments: []*runtime.CallArgument{{Value: value}},
		SerializationOptions: &runtime.SerializationOptions{
			Serialization: "deep", AdditionalParameters: jsontext.Value(`{"maxNodeDepth":0,"includeShadowTree":"none"}`),
		},
	})
	if err != nil {
		return nil, d.failure(err)
	}
	if r.Result.DeepSerializedValue == nil {
		return nil, errGone
	}
	return nodes, cdp.Decode(r.Result.DeepSerializedValue.Value, &nodes)
}

func (d *document) release() {
	cdp.Start(d.session, runtime.ReleaseObjectGroup, runtime.ReleaseObjectGroupParams{ObjectGroup: scratch + string(d.frame)})
}

// chain lists the document and its ancestors, innermost first.
func (d *document) chain() (docs []*document) {
	for ; d != nil; d = d.parent {
		docs = append(docs, d)
	}
	return docs
}

// tree lists the document and the frames in it that answered the last survey.
func (d *document) tree() []*document {
	docs := []*document{d}
	for _, owner := range d.info.Frames {
		if child := d.children[owner]; child != nil {
			docs = append(docs, child.tree()...)
		}
	}
	return docs
}
