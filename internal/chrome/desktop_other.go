//go:build !linux

package chrome

import (
	"context"
	"io"

	"tabmux/internal/fault"
)

// Desktop exists only on Linux.
type Desktop struct{}

// StartDesktop refuses.
func StartDesktop(context.Context, *Settings) (*Desktop, error) {
	return nil, fault.New(fault.Unsupported, "--desktop is for Linux servers; here the browser has a window already, and `tabmux view` shows its tabs")
}

// Stop does nothing.
func (*Desktop) Stop() {}

// Serve does nothing.
func (*Desktop) Serve(context.Context, io.ReadWriter) error { return nil }
