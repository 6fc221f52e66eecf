//go:build unix && !linux

package shell

import (
	"os/exec"
	"syscall"
	"time"
)

// There is no list of a session's processes to go by here, so all of these know only the leader's group.

func watchGroup(cmd *exec.Cmd) func() bool {
	return func() bool { return groupRuns(cmd.Process.Pid) }
}

func terminateSession(leader int, deadline time.Time) (ended bool) {
	return poll(deadline, func() bool { return groupRuns(leader) })
}

func killSession(leader int) (ended bool) {
	return terminateSession(leader, time.Now().Add(maxKillWait))
}

func groupRuns(leader int) bool { return syscall.Kill(-leader, 0) == nil }
