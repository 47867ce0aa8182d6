// Package guard decides what a guarded session may do. It does no I/O.
package guard

import (
	"slices"
	"strings"

	"tabmux/internal/fault"
)

// Capability is something that a session has only if the person gave it with --allow.
type Capability string

// Eval lets a session run script in its pages.
const Eval Capability = "eval"

// Capabilities is a set of them.
type Capabilities []Capability

var known = Capabilities{Eval}

// ParseCapabilities reads the values of --allow.
func ParseCapabilities(names []string) (Capabilities, error) {
	var set Capabilities
	for name := range strings.FieldsSeq(strings.ToLower(strings.ReplaceAll(strings.Join(names, " "), ",", " "))) {
		if !known.Has(Capability(name)) {
			return nil, fault.New(fault.BadRequest, "--allow does not know %q; it takes %v", name, known)
		}
		set = append(set, Capability(name))
	}
	return set, nil
}

// Has reports whether the set holds c. Everyone has the empty capability.
func (set Capabilities) Has(c Capability) bool { return c == "" || slices.Contains(set, c) }

// Check refuses what needs a capability that the set lacks.
func (set Capabilities) Check(c Capability, what string) error {
	if set.Has(c) {
		return nil
	}
	return fault.New(fault.Forbidden, "%s needs the capability %q, which the person gives with --allow %s", what, c, c)
}
