//go:build !linux

package chrome

import (
	"context"
	"io"

	"tabmux/internal/fault"
)

// Desktop exists only on Linux.
type Desktop struct{}

// CheckDesktop says that there is none.
func CheckDesktop() error {
	return fault.New(fault.Unsupported, "--desktop is for Linux servers; here the browser has a window already, and `tabmux view` shows its tabs")
}

// StartDesktop refuses.
func StartDesktop(context.Context, *Settings) (*Desktop, error) { return nil, CheckDesktop() }

// Stop does nothing.
func (*Desktop) Stop() {}

// Serve does nothing.
func (*Desktop) Serve(context.Context, io.ReadWriter) error { return nil }
