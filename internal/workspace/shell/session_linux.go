package shell

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/midturn/midturn/internal/workspace/sandbox"
)

// watchGroup returns a test of whether any process of a command still runs. It looks through all processes only when the last that it found is gone.
func watchGroup(cmd *exec.Cmd) func() bool {
	leader := cmd.Process.Pid
	isLive := func(pid int) bool { return inSession(pid, leader) && runs(pid) }
	var members []int
	return func() bool {
		if !slices.ContainsFunc(members, isLive) {
			members = sessionMembers(leader)
			return slices.ContainsFunc(members, isLive)
		}
		return true
	}
}

func terminateSession(leader int, deadline time.Time) (ended bool) {
	return endSession(leader, unix.SIGTERM, deadline)
}

func killSession(leader int) (ended bool) {
	return endSession(leader, unix.SIGKILL, time.Now().Add(maxKillWait))
}

// endSession sends the signal that the leader's group has had to the session's
// other groups, such as timeout(1) makes, and waits until every member is dead.
// No group gets it twice, which would end the processes that clean up.
func endSession(leader int, signal unix.Signal, deadline time.Time) (ended bool) {
	signalled, awaited := map[int]bool{leader: true}, map[int]bool{}
	for time.Now().Before(deadline) { // until they died, members could start others
		members := slices.DeleteFunc(sessionMembers(leader), func(pid int) bool { return awaited[pid] })
		if len(members) == 0 {
			return true
		}
		for _, pid := range members {
			if group, err := unix.Getpgid(pid); err == nil && group > 1 && !signalled[group] {
				_ = unix.Kill(-group, signal) // fails if they are gone already
				signalled[group] = true
			}
		}
		for _, pid := range members {
			if !awaitExit(pid, deadline) {
				return false
			}
			awaited[pid] = true // it is listed until its parent has waited for it
		}
	}
	return false
}

func sessionMembers(leader int) []int {
	return sandbox.Processes(func(pid int) bool { return inSession(pid, leader) })
}

func inSession(pid, leader int) bool {
	session, err := unix.Getsid(pid)
	return err == nil && session == leader
}

// awaitExit waits for a process that need not be our child.
func awaitExit(pid int, deadline time.Time) (ended bool) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil { // it is gone, or the kernel is old
		return poll(deadline, func() bool { return runs(pid) })
	}
	defer unix.Close(fd)
	for {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(max(time.Until(deadline).Milliseconds(), 0)))
		if !errors.Is(err, unix.EINTR) {
			return ready > 0
		}
	}
}

func runs(pid int) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return err == nil && !bytes.Contains(stat, []byte(") Z "))
}
