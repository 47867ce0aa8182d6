package rest

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/op"
	"tabmux/internal/page"
)

// DefaultSession is that of /tool, unless X-Tabmux-Session names another.
const DefaultSession = "http"

// toolLimit is how long one of Specter's tools may take, with its wait in the queue.
const toolLimit = 35 * time.Second

// tool is one of Specter's: other names and shapes for what a guarded session can do.
type tool struct {
	Name, Summary, Reply string
	Batch                bool // it may be in a batch

	params  func() []op.Param
	prepare func(*op.Call, []byte) (job, error)
}

// job is a tool whose arguments have been checked. It runs in the session's turn.
type job func(context.Context) (fields, error)

var tools = map[string]*tool{}

func defineTool[Args any](t tool, prepare func(*op.Call, Args) (job, error)) *tool {
	t.params = op.ParamsOf[Args]
	t.prepare = func(c *op.Call, raw []byte) (job, error) {
		var args Args
		if err := op.Decode(t.Name, raw, &args); err != nil {
			return nil, err
		}
		return prepare(c, args)
	}
	tools[t.Name] = &t
	return &t
}

func (q *request) caller() (op.Caller, error) {
	name := cmp.Or(strings.TrimSpace(q.r.Header.Get("X-Tabmux-Session")), DefaultSession)
	if len(name) > 200 {
		return op.Caller{}, fault.New(fault.BadRequest, "X-Tabmux-Session is over 200 bytes; give a short name")
	}
	caller := q.Caller(q.Browser, name)
	caller.AllSets = true
	return caller, nil
}

var toolRoute *route

func init() {
	toolRoute = define(route{
		Endpoint: "POST /tool", Example: `{"tool":"browser_navigate","args":{"url":"example.com"}}`, Reply: "the tool's",
		Summary: "Run one of tabmux's or Specter's tools, as a guarded session on its own background tabs. X-Tabmux-Session names it.",
	}, runTool)
}

func runTool(q *request, in struct {
	Tool string         `arg:"tool,required"`
	Args jsontext.Value `arg:"args" alias:"arguments"`
},
) (fields, error) {
	theirs := tools[strings.ToLower(strings.TrimSpace(in.Tool))]
	if _, err := op.Find(in.Tool); err != nil && theirs == nil {
		return nil, fault.New(fault.NotFound, "there is no tool %s; GET /tools lists them", page.Quote(in.Tool, 60))
	}
	caller, err := q.caller()
	if err != nil {
		return nil, err
	}
	leave, err := q.load.queue(q.Browser, caller.Session)
	if err != nil {
		return nil, err
	}
	defer leave()
	session, err := q.Hub.Join(caller.Guest)
	if err != nil {
		return nil, err
	}
	defer session.Leave()
	call := &op.Call{Caller: caller, Session: session, Dir: q.Hub.Dir}
	if theirs == nil {
		return outcome(call.Run(q.ctx, op.Request{Name: in.Tool, Args: in.Args}), nil)
	}
	q.wording = forSpecter
	run, err := theirs.prepare(call, in.Args)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(q.ctx, toolLimit, fault.New(fault.Timeout, "%s did not finish within %s, and what it had sent to the page stays done", theirs.Name, toolLimit))
	defer cancel()
	out := fields{}
	result := call.Do(ctx, theirs.Name, func(ctx context.Context) (op.Result, error) {
		more, err := run(ctx)
		maps.Copy(out, more)
		return op.Result{}, err
	}, hub.Seen{})
	return outcome(result, out)
}

// outcome gives a result as the CLI's --json does, or adds its news to the reply of one of Specter's tools.
func outcome(result op.Result, out fields) (fields, error) {
	if result.LastRef = 0; out == nil {
		data, err := cdp.Encode(op.Public{Text: result.Text(), Result: result})
		if err = cmp.Or(err, cdp.Decode(data, &out)); err != nil {
			return nil, err
		}
	} else if len(result.Notes) > 0 {
		out["notes"] = result.Notes
	}
	switch {
	case result.Warning != nil && result.Warning.Blocked:
		return out, result.Warning
	case result.Error != nil:
		return out, result.Error
	}
	return out, nil
}

var _ = define(route{Endpoint: "GET /tools", Summary: "List the tools of /tool.", Reply: "[name, description, inputSchema]"},
	func(q *request, _ none) (fields, error) {
		caller, err := q.caller()
		if err != nil {
			return nil, err
		}
		var all []fields
		for _, name := range slices.Sorted(maps.Keys(tools)) {
			all = append(all, fields{"name": name, "description": tools[name].Summary, "inputSchema": op.SchemaOf(tools[name].params(), true)})
		}
		for _, o := range op.All() {
			if caller.Offers(o) {
				all = append(all, fields{"name": o.Name, "description": o.Summary, "inputSchema": o.Schema()})
			}
		}
		q.send(http.StatusOK, all)
		return nil, nil
	})

const maxBatch = 50

// batchEntry reads {tool, args}, where action or type may stand for tool, and the arguments may be inline.
func batchEntry(c *op.Call, raw jsontext.Value) (name string, _ job, _ error) {
	var entry map[string]jsontext.Value
	_ = cdp.Decode(raw, &entry) // it is an object
	for _, key := range []string{"tool", "action", "type"} {
		if name == "" && cdp.Decode(entry[key], &name) == nil {
			delete(entry, key)
		}
	}
	t := tools[strings.ToLower(strings.TrimSpace(name))]
	if t == nil || !t.Batch {
		return name, nil, fault.New(fault.BadRequest, "tool must be one that works on the page, such as click or tab_snapshot, not %s", page.Quote(name, 60))
	}
	if args, nested := entry["args"]; nested {
		if delete(entry, "args"); cdp.Decode(args, &entry) != nil {
			return name, nil, fault.New(fault.BadRequest, "args must be a JSON object")
		}
	}
	args, _ := cdp.Encode(entry)
	run, err := t.prepare(c, args)
	return t.Name, run, err
}

var _ = defineTool(tool{
	Name: "batch_actions", Summary: "Run up to 50 page tools in order, with nothing between them. All are checked first.",
	Reply: "stopped, stoppedAt, firstFailureAt, results[index, action, ok, result]",
}, func(c *op.Call, in struct {
	Actions         []jsontext.Value `arg:"actions,required" doc:"each {tool, args}"`
	StopOnError     *bool            `arg:"stopOnError" doc:"true, unless it is given"`
	ContinueOnError *bool            `arg:"continueOnError" doc:"its inverse"`
},
) (job, error) {
	stop := *cmp.Or(in.StopOnError, new(in.ContinueOnError == nil || !*in.ContinueOnError))
	if in.ContinueOnError != nil && *in.ContinueOnError == stop {
		return nil, fault.New(fault.BadRequest, "stopOnError and continueOnError contradict each other; give one")
	}
	if len(in.Actions) == 0 || len(in.Actions) > maxBatch {
		return nil, fault.New(fault.BadRequest, "actions takes 1 to %d, not %d; nothing was run", maxBatch, len(in.Actions))
	}
	names, jobs := make([]string, len(in.Actions)), make([]job, len(in.Actions))
	for i, raw := range in.Actions {
		var err error
		if names[i], jobs[i], err = batchEntry(c, raw); err != nil {
			return nil, fault.New(fault.From(err).Code, "actions[%d]: %s. Nothing was run", i, fault.From(err).Message)
		}
	}
	return func(ctx context.Context) (out fields, failure error) {
		out = fields{"stopped": false, "stoppedAt": nil, "firstFailureAt": nil}
		var rows []fields
		for i, run := range jobs {
			row := fields{"index": i, "action": names[i], "ok": false}
			if rows = append(rows, row); out["stopped"] == true {
				row["skipped"], row["result"] = true, nil
				continue
			}
			result := fields{}
			start := time.Now()
			more, err := run(ctx)
			c.Session.Audit(names[i], start, err, true)
			maps.Copy(result, more)
			e := fault.From(c.Session.Explain(err))
			if row["result"], row["ok"], result["ok"] = result, e == nil, e == nil; e == nil {
				continue
			}
			if result["code"], result["error"] = e.Code, e.Error(); failure == nil {
				out["firstFailureAt"], failure = i, fault.New(e.Code, "actions[%d] failed: %s", i, e.Message)
			}
			if stop || e.Code == fault.BrowserLost || ctx.Err() != nil {
				out["stopped"], out["stoppedAt"] = true, i
			}
		}
		out["results"] = rows
		return out, failure
	}, nil
})
