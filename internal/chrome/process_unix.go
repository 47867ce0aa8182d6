//go:build unix

package chrome

import (
	"os"
	"os/exec"
	"syscall"
)

// inherit gives Chrome its ends of the pipe as descriptors 3 and 4, and a process group of its own.
func inherit(cmd *exec.Cmd, in, out *os.File) error {
	cmd.ExtraFiles = []*os.File{in, out}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return nil
}

func kill(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }
