package shell

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

// linger is how long output may still come, once the shell has exited, from a
// child that holds its pipe.
const linger = 500 * time.Millisecond

// StartGroup starts cmd as the leader of a new process group, away from the
// console: it cannot read the user's keys, and Ctrl+C does not reach it.
func StartGroup(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
	return cmd.Start()
}

// KillGroup kills a command that [StartGroup] started, and its descendants. The
// caller must still call cmd.Wait.
func KillGroup(cmd *exec.Cmd) {
	// The handle keeps the id from passing to another process meanwhile.
	_ = cmd.Process.WithHandle(func(uintptr) {
		taskkill := filepath.Join(os.Getenv("SystemRoot"), "System32", "taskkill.exe")
		_ = exec.Command(taskkill, "/F", "/T", "/PID", strconv.Itoa(cmd.Process.Pid)).Run()
	})
	_ = cmd.Process.Kill() // fails if taskkill did its work
}

// stopGroup kills at once: a process with no window and no console of ours cannot be asked to end.
func stopGroup(cmd *exec.Cmd) {
	KillGroup(cmd)
}

// usualShells puts Git's bash first, because the one in PATH is often WSL's,
// which sees other paths.
func usualShells() []string {
	return []string{filepath.Join(os.Getenv("ProgramFiles"), "Git", "bin", "bash.exe"), "bash.exe"}
}

// stopReadingSoon closes the pipe, which here takes no deadline.
func stopReadingSoon(pipe *os.File) {
	time.AfterFunc(linger, func() { pipe.Close() })
}

func release(pipe *os.File, _ io.Writer) {
	pipe.Close()
}
