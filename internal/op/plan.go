package op

import (
	"cmp"

	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/state"
)

// Plan is what a call that is to run on another machine does with the files of this one. The guard has passed it.
type Plan struct {
	Uploads map[string]string // real paths, by those that the caller gave

	savers    map[string]saver
	downloads string
	anyFile   bool
}

// NewPlan checks a call's arguments and paths. Whether the caller has the tool is for the other machine to say.
func NewPlan(caller Caller, dir state.Dir, downloads string, req Request) (*Plan, error) {
	p := &Plan{map[string]string{}, map[string]saver{}, downloads, caller.Allow.Has(guard.AnyFile)}
	caller.Allow, caller.AllSets = guard.Known, true
	_, err := (&Call{Caller: caller, Dir: dir, Sent: map[string]string{}, plan: p}).Prepare(req.Name, req.Args)
	return p, err
}

// Save writes the pictures that a result has brought, at no path that the caller did not give.
func (p *Plan) Save(result *Result) {
	for i := range result.Steps {
		p.Save(&result.Steps[i])
		result.Error = cmp.Or(result.Error, result.Steps[i].Error)
	}
	if save := p.savers[result.Path]; result.Unsaved != nil && save != nil {
		saved, err := save(result.Did, result.Unsaved)
		result.Did, result.Path, result.Error = saved.Did, saved.Path, fault.From(err)
	}
	result.Unsaved = nil
}
