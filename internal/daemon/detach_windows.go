package daemon

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// detached keeps the daemon out of reach of its starter's console.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}
