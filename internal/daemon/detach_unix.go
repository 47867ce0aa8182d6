//go:build unix

package daemon

import "syscall"

// detached keeps the daemon out of reach of its starter's terminal and process group.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
