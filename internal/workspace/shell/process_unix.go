//go:build unix

package shell

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	// linger is how long output may still come, once the shell has exited, from a
	// child that holds its pipe, such as the tee in `make > >(tee log)`.
	linger = 100 * time.Millisecond
	// maxPipeSize is the most that a pipe can be made to hold.
	maxPipeSize = 1 << 20
	// cleanUpTime is how long a cancelled command has, for instance to remove its lock files.
	cleanUpTime = time.Second
	// maxKillWait bounds the wait for processes that are stuck in the kernel.
	maxKillWait = time.Second
)

// StartGroup starts cmd as the leader of a new process group, away from the terminal: it cannot
// read the user's keys, and Ctrl+C does not reach it. The group ends with our process, or by [KillGroup].
func StartGroup(cmd *exec.Cmd) error {
	if err := startWatchdog(); err != nil {
		return err
	}
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Setsid = true
	if err := cmd.Start(); err != nil {
		return err
	}
	if err := guard(cmd.Process.Pid); err != nil {
		KillGroup(cmd)
		return errors.Join(err, cmd.Wait())
	}
	return nil
}

// RunAtTerminal runs a command that may ask the user for a password, and so can have no
// session of its own. If our process ends first, so do the command and, on Linux, its children.
func RunAtTerminal(cmd *exec.Cmd) error {
	if err := startWatchdog(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer unguard(cmd.Process.Pid)
	return errors.Join(guard(cmd.Process.Pid), cmd.Wait())
}

// KillGroup kills a command that [StartGroup] started, and its group. The
// caller must still call cmd.Wait.
func KillGroup(cmd *exec.Cmd) {
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // fails if they are gone already
	killSession(cmd.Process.Pid)
	releaseGroup(cmd)
}

// releaseGroup is for a group that has ended.
func releaseGroup(cmd *exec.Cmd) { unguard(cmd.Process.Pid) }

// stopGroup asks a command's processes to end, and kills those that have not within
// cleanUpTime. Another user's, as after sudo, may outlast both.
func stopGroup(cmd *exec.Cmd) (ended bool) {
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) // fails if they are gone already
	ended = terminateSession(cmd.Process.Pid, time.Now().Add(cleanUpTime))
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // in any case, for a child that was born unseen
	return ended || killSession(cmd.Process.Pid)
}

// poll waits for an end of which the system does not tell, and reports whether it came.
func poll(deadline time.Time, alive func() bool) (ended bool) {
	for ; time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if !alive() {
			return true
		}
	}
	return false
}

func usualShells() []string {
	return []string{"bash", "/bin/bash", "sh", "/bin/sh"}
}

func stopReadingSoon(pipe *os.File) {
	_ = pipe.SetReadDeadline(time.Now().Add(linger)) // fails if the pipe has ended already
}

// release reports whether a child still holds a pipe that has not been read to its end. If so, it lets go of it.
func release(pipe *os.File, out io.Writer) (held bool) {
	// If we were slow, the pipe still has the end of the command's own output.
	if conn, err := pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) {
			rest := make([]byte, maxPipeSize)
			for range 2 { // the second read finds the pipe's end, unless it is held
				n, _ := syscall.Read(int(fd), rest) // does not block
				_, _ = out.Write(rest[:max(n, 0)])
				held = n != 0
			}
		})
	}
	if held { // closing now would end the child with SIGPIPE when it next prints
		_ = pipe.SetReadDeadline(time.Time{})
		go func() {
			defer pipe.Close()
			_, _ = io.Copy(io.Discard, pipe)
		}()
	}
	return held
}
