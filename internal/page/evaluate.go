package page

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
)

const evaluateLimit = 30 * time.Second

// toJSON calls a value if that is a function, and spells out what JSON has no form for.
const toJSON = `async function (value, element) {
  if (typeof value === "function") value = value(element);
  value = await value;
  return JSON.stringify(value, (_, v) =>
    typeof v === "bigint" || v instanceof Error ? String(v) : v?.nodeType && v.nodeName ? "<" + v.nodeName.toLowerCase() + ">"
    : v instanceof Set || v instanceof NodeList ? [...v] : v instanceof Map ? Object.fromEntries(v) : v) ?? String(value);
}`

// Evaluate runs a function or an expression in the page's own world, and returns its value as JSON. A function
// gets the target's element.
func (t *Tab) Evaluate(ctx context.Context, source string, target Target) (value string, err error) {
	err = t.act(ctx, target, func(ctx context.Context, a *action) error {
		var e identity
		err := t.patiently(ctx, func(main *document) (err error) {
			if e.doc = main; !target.IsZero() {
				e, err = t.identify(ctx, main, target)
			}
			return err
		})
		if err != nil {
			return err
		}
		a.begin(e.doc.chain())
		limited, cancel := context.WithTimeout(ctx, evaluateLimit)
		defer cancel()
		if value, err = t.runScript(limited, e.doc.session, 0, source, e.node); err != nil {
			return err
		}
		a.delivered = true
		return a.settle(ctx, false)
	})
	if value = strings.Map(visible, value); len(value) > PageChars {
		value = fmt.Sprintf("%s\n(cut from %d bytes: return a part at a time)", clip(value, PageChars), len(value))
	}
	return lookalike().ReplaceAllString(value, `\u005b$1`), err
}

// Run runs a script for a program, in the page's own world or in one apart, and does not wait for what it sets
// off. Each answer is {ok, value}, or {ok: false, error} with the first failure returned too.
func (t *Tab) Run(ctx context.Context, source string, isolated bool, scope Scope) (answers []Answer, failure error) {
	t.Record() // for the worlds of frames
	worlds := map[*document]runtime.ExecutionContextID{}
	answers, failure = t.inScope(ctx, scope, func(ctx context.Context, d *document, _ args) (jsontext.Value, error) {
		if isolated {
			made, err := cdp.Do(ctx, d.session, cdppage.CreateIsolatedWorld, cdppage.CreateIsolatedWorldParams{FrameID: d.frame, WorldName: world + "-scripts"})
			worlds[d] = made.ExecutionContextID
			return nil, d.failure(err)
		}
		if d.parent != nil && d.session == d.parent.session {
			if worlds[d] = locked(t, func() runtime.ExecutionContextID { return t.recording.contexts[d.frame] }); worlds[d] == 0 {
				return nil, errGone // it may run no scripts
			}
		}
		return nil, nil
	})
	for i, a := range answers {
		var value string
		var err error
		s := a.doc.session
		t.Aside(func() {
			err = t.work(ctx, func(ctx context.Context) (err error) {
				value, err = t.runScript(ctx, s, worlds[a.doc], source, 0)
				return err
			})
		})
		result := args{"ok": err == nil}
		if failure = cmp.Or(failure, err); err != nil {
			result["error"] = fault.From(err).Message
		} else if jsontext.Value(value).IsValid(jsontext.AllowInvalidUTF8(true)) {
			result["value"] = jsontext.Value(value)
		} else if value != "undefined" {
			result["value"] = value // NaN, a BigInt or a symbol
		}
		answers[i].Result, _ = cdp.Encode(result)
	}
	return answers, failure
}

// runScript evaluates, and stops a script that is still running when ctx ends.
func (t *Tab) runScript(ctx context.Context, s *cdp.Session, in runtime.ExecutionContextID, source string, node proto.BackendNodeID) (string, error) {
	value, err := evaluate(ctx, s, in, source, node)
	if err != nil && ctx.Err() != nil && t.OpenDialog() == nil {
		stopIfStuck(s)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "", fault.New(fault.Timeout, "the script did not finish in its time, and was given up")
	}
	if refused, ok := errors.AsType[*cdp.Error](err); ok {
		return "", fault.New(fault.ScriptError, "the script gave no value (%s); take a snapshot to see what it did", refused)
	}
	return value, err
}

// stopIfStuck ends an endless loop. With a script that only waits, the page's own next script would be ended.
func stopIfStuck(s *cdp.Session) {
	ctx, cancel := context.WithTimeout(context.Background(), 250*time.Millisecond)
	defer cancel()
	if _, err := cdp.Do(ctx, s, runtime.Evaluate, runtime.EvaluateParams{Expression: "0"}); errors.Is(err, context.DeadlineExceeded) {
		cdp.Start(s, runtime.TerminateExecution, proto.Empty{})
	}
}

func evaluate(ctx context.Context, s *cdp.Session, in runtime.ExecutionContextID, source string, node proto.BackendNodeID) (string, error) {
	group := "tabmux-" + rand.Text() // scripts may run side by side
	defer cdp.Start(s, runtime.ReleaseObjectGroup, runtime.ReleaseObjectGroupParams{ObjectGroup: group})
	call := runtime.CallFunctionOnParams{AwaitPromise: new(true), ReturnByValue: new(true), ObjectGroup: group}
	source = strings.TrimSpace(source)
	expression := "(" + strings.TrimRight(source, ";") + "\n)"
	if node != 0 {
		element, err := cdp.Do(ctx, s, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: node, ObjectGroup: group})
		if err != nil {
			return "", err
		}
		call.ObjectID, call.FunctionDeclaration = element.Object.ObjectID, "function(){return("+toJSON+")("+expression+",this)}"
	} else {
		if strings.HasPrefix(source, "function") || strings.HasPrefix(source, "async function") {
			source = expression
		}
		// REPL mode takes statements and a top-level await.
		r, err := cdp.Do(ctx, s, runtime.Evaluate, runtime.EvaluateParams{Expression: source, ContextID: in, ReplMode: new(true), ObjectGroup: group})
		switch {
		case err == nil && r.ExceptionDetails != nil && r.ExceptionDetails.StackTrace == nil && strings.HasPrefix(thrown(r.ExceptionDetails), "SyntaxError: Illegal return"):
			return evaluate(ctx, s, in, "async () => {"+source+"\n}", 0) // nothing has run
		case err != nil || r.ExceptionDetails != nil:
			return "", scriptError(r.ExceptionDetails, err)
		case r.Result.ObjectID == "" && r.Result.Value != nil:
			_ = r.Result.Value.Canonicalize(jsontext.AllowInvalidUTF8(true)) // Chrome escapes all but ASCII
			return string(r.Result.Value), nil
		case r.Result.ObjectID == "":
			return cmp.Or(r.Result.Description, "undefined"), nil
		}
		call.ObjectID, call.FunctionDeclaration = r.Result.ObjectID, "function(){return("+toJSON+")(this)}"
	}
	r, err := cdp.Do(ctx, s, runtime.CallFunctionOn, call)
	if err != nil || r.ExceptionDetails != nil {
		return "", scriptError(r.ExceptionDetails, err)
	}
	var value string
	return value, cdp.Decode(r.Result.Value, &value)
}

// Thrown returns the error that a result of Runtime.evaluate tells of, if any.
func Thrown(result []byte) error {
	var r runtime.EvaluateResult
	if cdp.Decode(result, &r) != nil || r.ExceptionDetails == nil {
		return nil
	}
	return scriptError(r.ExceptionDetails, nil)
}

func scriptError(e *runtime.ExceptionDetails, err error) error {
	if err != nil {
		return err
	}
	message, _, _ := strings.Cut(thrown(e), "\n    at ")
	return fault.New(fault.ScriptError, "%s", Plain(message, 500))
}
