// Package op is the operation table. Every door derives its tools, commands and reference from it.
package op

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/hub"
	"tabmux/internal/page"
	"tabmux/internal/state"
)

// Op is one thing that a caller can ask for.
type Op struct {
	Name       string // of the MCP tool
	Command    string // of the CLI
	Summary    string
	Example    string // the CLI's arguments
	Positional string // the arguments that the CLI takes without a flag, in order
	Needs      guard.Capability
	Set        string // of --tools, if it is not listed by default
	ReadOnly   bool

	Params  func() []Param
	prepare func(*Call, []byte) (Step, error)
}

// Step is an operation whose arguments have been checked.
type Step func(context.Context) (Result, error)

// Caller is who asks, as established at the door.
type Caller struct {
	hub.Guest
	Allow guard.Capabilities `json:"allow,omitempty"`
	Tools []string           `json:"tools,omitempty"`
	// AllSets offers every set. Sets keep a model's tool list short, and a terminal or a script has no such list.
	AllSets bool   `json:"allSets,omitzero"`
	Home    string `json:"home,omitempty"`
	// NoWake leaves starting the browser to browser_lifecycle.
	NoWake bool `json:"noWake,omitzero"`
}

// Request is one call of an operation.
type Request struct {
	Name string         `json:"name,omitempty"`
	Args jsontext.Value `json:"args,omitzero"`
	hub.Seen
}

// Debug is the set of tools for looking into a page. A session that has it records its tabs.
const Debug = "debug"

// Sets are what --tools takes.
var Sets = []string{Debug, together, socialSet, Lifecycle}

// Offers reports whether the caller has an operation.
func (c Caller) Offers(o *Op) bool {
	return c.Allow.Has(o.Needs) && (o.Set == "" || c.AllSets || slices.Contains(c.Tools, o.Set))
}

// Call is the setting that operations run in.
type Call struct {
	Caller  Caller
	Session *hub.Session
	Dir     state.Dir
	// Sent is not nil if the caller is on another machine. No path here is then theirs, and it says where the
	// files that they sent lie, by the paths that they gave.
	Sent map[string]string
	plan *Plan
}

var table []*Op

// define adds an operation to the table. prepare checks the arguments and touches no browser.
func define[Args any](o Op, prepare func(*Call, Args) (Step, error)) *Op {
	o.Params = ParamsOf[Args]
	o.prepare = func(c *Call, raw []byte) (Step, error) {
		var args Args
		if err := Decode(o.Name, raw, &args); err != nil {
			return nil, err
		}
		return prepare(c, args)
	}
	table = append(table, &o)
	return &o
}

// All returns the table, by name.
func All() []*Op {
	return slices.SortedFunc(slices.Values(table), func(a, b *Op) int { return strings.Compare(a.Name, b.Name) })
}

// Find returns the operation with that tool or command name.
func Find(name string) (*Op, error) {
	wanted := plainName(name)
	for _, o := range table {
		if wanted == plainName(o.Name) || "browser"+wanted == plainName(o.Name) || wanted == o.Command {
			return o, nil
		}
	}
	return nil, fault.New(fault.BadRequest, "there is no tool %q; use one from the tool list", page.Plain(name, 60))
}

// Prepare is the one gate: every call passes it, in a batch too.
func (c *Call) Prepare(name string, args []byte) (Step, error) {
	o, err := Find(name)
	if err != nil {
		return nil, err
	}
	if err := c.Caller.Allow.Check(o.Needs, o.Name); err != nil {
		return nil, err
	}
	if !c.Caller.Offers(o) {
		return nil, fault.New(fault.Forbidden, "%s is not among this session's tools; the person adds it with --tools %s", o.Name, o.Set)
	}
	return o.prepare(c, args)
}

// Run runs one operation to its reply.
func (c *Call) Run(ctx context.Context, req Request) (result Result) {
	run, err := c.Prepare(req.Name, req.Args)
	operation := "unknown"
	if o, _ := Find(req.Name); o != nil {
		operation = o.Command
	}
	if err != nil {
		c.Session.Audit(operation, time.Now(), err, false)
		return Result{Error: fault.From(err), Refused: fault.Is(err, fault.BadRequest), LastRef: req.LastRef}
	}
	return c.Do(ctx, operation, run, req.Seen)
}

// Do runs a step in the session's turn. operation names it for the person, and in the audit log.
func (c *Call) Do(ctx context.Context, operation string, run Step, seen hub.Seen) (result Result) {
	rights := hub.Rights{AllTabs: c.Caller.Allow.Has(guard.AllTabs), KeepRecording: slices.Contains(c.Caller.Tools, Debug), Chrome: c.Caller.Chrome, NoWake: c.Caller.NoWake}
	rights.Record = rights.KeepRecording || c.Caller.AllSets
	if c.opensFiles() {
		rights.File = func(path string) error { _, err := c.guarded(path); return err }
	}
	start, ran := time.Now(), false
	lastRef, err := c.Session.Do(ctx, rights, seen, func() (err error) {
		ran = true
		c.Session.Begin(operation)
		defer func() { c.Session.Audit(operation, start, err, true) }()
		if result, err = run(ctx); result.acted && ctx.Err() == nil {
			err = c.report(ctx, &result, err)
		}
		if err = c.Session.Explain(err); ctx.Err() == nil {
			result.Notes = slices.DeleteFunc(append(result.Notes, c.Session.Notices(ctx)...), func(note string) bool {
				return err != nil && strings.Contains(err.Error(), note)
			})
		}
		return err
	})
	if !ran {
		c.Session.Audit(operation, start, err, false)
	}
	if result.Error, result.LastRef = fault.From(err), lastRef; err != nil && result.Steps == nil {
		result.Did = ""
	}
	if blocked, ok := errors.AsType[*hub.RateWarning](err); ok {
		result.Warning = blocked
	}
	return result
}

// report adds what has changed to the result of an action. That the page cannot be shown does not undo the action.
func (c *Call) report(ctx context.Context, result *Result, failure error) error {
	for range 2 {
		tab := c.Session.Current()
		if tab == nil {
			break
		}
		var view page.View
		err := c.Session.Use(ctx, tab)
		if err == nil {
			view, err = tab.Report(ctx)
		}
		switch {
		case err == nil:
			if !result.quiet || view.Text != page.NoChange {
				result.View = &view
			}
		case fault.Is(err, fault.StaleTab):
			tab.AwaitClosed(ctx)
			continue // on to the tab that takes its place
		case fault.Is(err, fault.DialogOpen): // among the notices
		case failure == nil && (result.Did == "" && result.Steps == nil || errors.Is(err, cdp.ErrClosed)):
			return err
		case failure == nil || !fault.Is(failure, fault.From(err).Code):
			result.Notes = append(result.Notes, fault.From(err).Error())
		}
		break
	}
	return failure
}

// onTab makes a step that works in the target's tab, or in the current one.
func (c *Call) onTab(target page.Target, run func(context.Context, *hub.Tab) (Result, error)) Step {
	return func(ctx context.Context) (Result, error) {
		tab, err := c.Session.Tab(ctx, target, false)
		if err != nil {
			return Result{}, err
		}
		return run(ctx, tab)
	}
}

// input makes a step that acts on a page, and whose reply says what changed.
func (c *Call) input(target page.Target, run func(context.Context, *hub.Tab) (string, error)) Step {
	return func(ctx context.Context) (Result, error) {
		tab, err := c.Session.Tab(ctx, target, true)
		if err != nil {
			return Result{}, err
		}
		did, err := run(ctx, tab)
		return Result{Did: did, acted: err == nil}, err
	}
}
