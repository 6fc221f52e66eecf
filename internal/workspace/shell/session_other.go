//go:build unix && !linux

package shell

import (
	"syscall"
	"time"
)

// terminateSession waits for the leader's group, which is all that can be found here.
func terminateSession(leader int, deadline time.Time) (ended bool) {
	return poll(deadline, func() bool { return syscall.Kill(-leader, 0) == nil })
}

// killSession has no list of a session's processes to go by here. [Shell.Run]
// learns that the group is dead from the end of its pipe.
func killSession(int) {}
