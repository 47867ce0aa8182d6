package op

import (
	"cmp"
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/fault"
)

const (
	batchName = "browser_batch"
	maxBatch  = 50
)

type batchAction struct {
	Tool string         `arg:"tool,required"`
	Args jsontext.Value `arg:"args" alias:"arguments"`
}

var _ = define(Op{
	Name: batchName, Command: "batch", Positional: "actions",
	Example: `'[{"tool":"type","args":{"target":"e4","text":"socks"}},{"tool":"click","args":{"target":"e5"}}]'`,
	Summary: "Run up to 50 of these tools in order, with one change report. Use it to fill forms.",
}, func(c *Call, in struct {
	Actions     []batchAction `arg:"actions,required"`
	StopOnError *bool         `arg:"stopOnError" doc:"default true"`
},
) (Step, error) {
	if len(in.Actions) == 0 || len(in.Actions) > maxBatch {
		return nil, fault.New(fault.BadRequest, "a batch takes 1 to %d actions, not %d; nothing was run", maxBatch, len(in.Actions))
	}
	steps := make([]Step, len(in.Actions))
	for i, action := range in.Actions {
		var err error
		if o, _ := Find(action.Tool); o != nil && o.Name == batchName {
			err = fault.New(fault.BadRequest, "a batch cannot hold a batch")
		} else {
			steps[i], err = c.Prepare(action.Tool, action.Args)
		}
		if e := fault.From(err); e == nil {
			o, _ := Find(action.Tool)
			steps[i] = c.audited(o.Command, steps[i])
		} else {
			return nil, fault.New(e.Code, "action %d: %s. Nothing was run", i+1, e.Message)
		}
	}
	return func(ctx context.Context) (Result, error) {
		return c.runBatch(ctx, steps, in.StopOnError == nil || *in.StopOnError)
	}, nil
})

// audited gives a step of a batch its own line in the audit log.
func (c *Call) audited(operation string, run Step) Step {
	return func(ctx context.Context) (result Result, err error) {
		defer func(start time.Time) { c.Session.Audit(operation, start, err, true) }(time.Now())
		return run(ctx)
	}
}

func (c *Call) runBatch(ctx context.Context, steps []Step, stopOnError bool) (all Result, failure error) {
	stopped := false
	for i, run := range steps {
		if stopped = stopped || ctx.Err() != nil; stopped {
			all.Steps = append(all.Steps, Result{Skipped: true})
			continue
		}
		result, err := run(ctx)
		if e := fault.From(c.Session.Explain(err)); e != nil {
			result = Result{Error: e}
			failure = cmp.Or(failure, fault.New(e.Code, "action %d of %d failed", i+1, len(steps)))
			// What follows a lost browser would run on a blank page.
			stopped = stopOnError || e.Code == fault.BrowserLost
		} else if result.Text() == "" {
			result.Did = "ok"
		}
		all.acted = all.acted || result.acted
		all.Images, result.Images = append(all.Images, result.Images...), nil
		all.Steps = append(all.Steps, result)
	}
	return all, cmp.Or(failure, context.Cause(ctx))
}
