package shell

import (
	"errors"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// maxKillWait bounds the wait for processes that are stuck in the kernel.
const maxKillWait = time.Second

// killSession kills what is left of a session, and waits until it is dead.
// That includes children with groups of their own, as timeout(1) makes.
func killSession(leader int) {
	deadline := time.Now().Add(maxKillWait)
	killed := map[int]bool{leader: true}
	for again := true; again && time.Now().Before(deadline); {
		again = false
		members := sessionMembers(leader)
		for _, pid := range members {
			if group, err := unix.Getpgid(pid); err == nil && group > 1 && !killed[group] {
				_ = unix.Kill(-group, unix.SIGKILL) // fails if they are gone already
				// Until now that group could start others.
				killed[group], again = true, true
			}
		}
		for _, pid := range members {
			awaitExit(pid, deadline)
		}
	}
}

func sessionMembers(leader int) (members []int) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(0) // a part of the list is better than none
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			if session, err := unix.Getsid(pid); err == nil && session == leader {
				members = append(members, pid)
			}
		}
	}
	return members
}

// awaitExit waits for a process that need not be our child.
func awaitExit(pid int, deadline time.Time) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(max(time.Until(deadline).Milliseconds(), 0)))
	}
}
