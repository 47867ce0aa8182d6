package chrome

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// inherit gives Chrome its ends of the pipe as handles, which a flag names.
func inherit(cmd *exec.Cmd, in, out *os.File) error {
	handles := []syscall.Handle{syscall.Handle(in.Fd()), syscall.Handle(out.Fd())}
	for _, h := range handles {
		if err := syscall.SetHandleInformation(h, syscall.HANDLE_FLAG_INHERIT, syscall.HANDLE_FLAG_INHERIT); err != nil {
			return err
		}
	}
	cmd.Args = append(cmd.Args, fmt.Sprintf("--remote-debugging-io-pipes=%d,%d", handles[0], handles[1]))
	cmd.SysProcAttr = &syscall.SysProcAttr{AdditionalInheritedHandles: handles}
	return nil
}

// kill needs no group: Chrome keeps its helpers in job objects that end with it.
func kill(p *os.Process) { _ = p.Kill() }
