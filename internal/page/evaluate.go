package page

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/runtime"
	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
)

const (
	evaluateLimit = 30 * time.Second
	evaluateGroup = "tabmux-evaluate"
)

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
		s := e.doc.session
		defer cdp.Start(s, runtime.ReleaseObjectGroup, runtime.ReleaseObjectGroupParams{ObjectGroup: evaluateGroup})
		limited, cancel := context.WithTimeout(ctx, evaluateLimit)
		defer cancel()
		value, err = evaluate(limited, s, source, e.node)
		if err != nil && limited.Err() != nil && t.OpenDialog() == nil {
			cdp.Start(s, runtime.TerminateExecution, proto.Empty{})
		}
		if errors.Is(err, context.DeadlineExceeded) {
			return fault.New(fault.Timeout, "the script did not finish within %s, and was stopped", evaluateLimit)
		}
		if refused, ok := errors.AsType[*cdp.Error](err); ok {
			return fault.New(fault.ScriptError, "the script gave no value (%s); take a snapshot to see what it did", refused)
		}
		if err != nil {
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

func evaluate(ctx context.Context, s *cdp.Session, source string, node proto.BackendNodeID) (string, error) {
	call := runtime.CallFunctionOnParams{AwaitPromise: new(true), ReturnByValue: new(true), ObjectGroup: evaluateGroup}
	source = strings.TrimSpace(source)
	expression := "(" + strings.TrimRight(source, ";") + "\n)"
	if node != 0 {
		element, err := cdp.Do(ctx, s, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: node, ObjectGroup: evaluateGroup})
		if err != nil {
			return "", err
		}
		call.ObjectID, call.FunctionDeclaration = element.Object.ObjectID, "function(){return("+toJSON+")("+expression+",this)}"
	} else {
		if strings.HasPrefix(source, "function") || strings.HasPrefix(source, "async function") {
			source = expression
		}
		// REPL mode takes statements and a top-level await.
		r, err := cdp.Do(ctx, s, runtime.Evaluate, runtime.EvaluateParams{Expression: source, ReplMode: new(true), ObjectGroup: evaluateGroup})
		switch {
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

func scriptError(e *runtime.ExceptionDetails, err error) error {
	if err != nil {
		return err
	}
	message, _, _ := strings.Cut(thrown(e), "\n    at ")
	return fault.New(fault.ScriptError, "%s", Plain(message, 500))
}
