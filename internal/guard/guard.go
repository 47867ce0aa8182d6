// Package guard decides what a guarded session may do. It does no I/O.
package guard

import (
	"slices"
	"strings"

	"golang.org/x/text/width"

	"tabmux/internal/fault"
)

// Capability is something that a session has only if the person gave it with --allow.
type Capability string

// The capabilities. docs/security.md says what each opens.
const (
	Eval    Capability = "eval"
	Cookies Capability = "cookies"
	Storage Capability = "storage"
	History Capability = "history"
	CDP     Capability = "cdp"
	AnyFile Capability = "files"
	AllTabs Capability = "all-tabs"
)

// Capabilities is a set of them.
type Capabilities []Capability

// Known has them all.
var Known = Capabilities{Eval, Cookies, Storage, History, CDP, AnyFile, AllTabs}

// ParseSet reads a list of known words. what names it in an error.
func ParseSet[Word ~string](what, list string, known []Word) (set []Word, err error) {
	for name := range strings.FieldsSeq(strings.NewReplacer(",", " ", "_", "-").Replace(strings.ToLower(width.Fold.String(list)))) {
		if !slices.Contains(known, Word(name)) {
			return nil, fault.New(fault.BadRequest, "%s does not know %q; it takes %v", what, name, known)
		}
		set = append(set, Word(name))
	}
	slices.Sort(set)
	return slices.Compact(set), nil
}

// BrowserWide reports whether a CDP command reaches beyond the page that it is sent to.
func BrowserWide(method string) bool {
	domain, _, _ := strings.Cut(method, ".")
	return among(" Browser Target Storage Extensions SystemInfo Tethering PWA Cast BluetoothEmulation ", domain)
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
