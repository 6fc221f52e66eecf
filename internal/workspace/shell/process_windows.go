package shell

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// linger is how long output may still come, once the shell has exited, from a
// child that holds its pipe.
const linger = 500 * time.Millisecond

// jobs has the job object of each command. The system kills its processes when our process ends.
var jobs sync.Map // of windows.Handle by *exec.Cmd

// StartGroup starts cmd as the leader of a new process group, away from the console: it cannot
// read the user's keys, and Ctrl+C does not reach it. The group ends with our process, or by [KillGroup].
func StartGroup(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
	job, err := newJob()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return errors.Join(err, windows.CloseHandle(job))
	}
	jobs.Store(cmd, job)
	_ = cmd.Process.WithHandle(func(process uintptr) {
		_ = windows.AssignProcessToJobObject(job, windows.Handle(process)) // fails if it has exited already
	})
	return nil
}

func newJob() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return 0, errors.Join(err, windows.CloseHandle(job))
	}
	return job, nil
}

// RunAtTerminal runs a command that may ask the user for a password.
func RunAtTerminal(cmd *exec.Cmd) error { return cmd.Run() }

// KillGroup kills a command that [StartGroup] started, and its descendants. The
// caller must still call cmd.Wait.
func KillGroup(cmd *exec.Cmd) {
	releaseGroup(cmd)
	_ = cmd.Process.Kill() // fails if that has done the work
}

// releaseGroup closes the job object, which kills whatever is in it.
func releaseGroup(cmd *exec.Cmd) {
	if job, open := jobs.LoadAndDelete(cmd); open {
		_ = windows.CloseHandle(job.(windows.Handle))
	}
}

// stopGroup kills at once: a process with no window and no console of ours cannot be asked to end.
func stopGroup(cmd *exec.Cmd) (ended bool) {
	KillGroup(cmd)
	return true
}

// watchGroup returns a test of whether any process of a command still runs.
func watchGroup(cmd *exec.Cmd) func() bool {
	return func() bool {
		job, open := jobs.Load(cmd)
		if !open {
			return false
		}
		var counts struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
			_            [4]int64
			_, _, active uint32
			_            uint32
		}
		err := windows.QueryInformationJobObject(job.(windows.Handle), windows.JobObjectBasicAccountingInformation, uintptr(unsafe.Pointer(&counts)), uint32(unsafe.Sizeof(counts)), nil)
		return err == nil && counts.active > 0
	}
}

// startWatchdog has nothing to start: job objects end the processes, and newer files push out those that a crash leaves.
func startWatchdog() error { return nil }

// usualShells puts Git's bash first, because the one in PATH is often WSL's,
// which sees other paths.
func usualShells() []string {
	return []string{filepath.Join(os.Getenv("ProgramFiles"), "Git", "bin", "bash.exe"), "bash.exe"}
}

// stopReadingSoon closes the pipe, which here takes no deadline.
func stopReadingSoon(pipe *os.File) {
	time.AfterFunc(linger, func() { pipe.Close() })
}

// release reports whether a child still holds a pipe that has not been read to its end.
func release(*os.File, io.Writer) (held bool) { return true }
