package testkit

import (
	"cmp"
	"os/exec"
	"syscall"
)

// dieWithParent covers a test binary that panics or is killed, and so runs no cleanup.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
}
