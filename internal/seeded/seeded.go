// Package seeded runs property tests on the same inputs every time, unless -rapid.seed names others.
package seeded

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Check is rapid.Check with a fixed seed.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
	_ = flag.Set("rapid.nofailfile", "true")
	rapid.Check(t, property)
}
