package sandbox

import "golang.org/x/sys/unix"

// A mark is kept in two limits that Linux hands down to every child, and has long stopped enforcing.
const (
	markLimit  = unix.RLIMIT_LOCKS
	checkLimit = unix.RLIMIT_RSS
)

// MarkOf returns the mark of a process that is confined, or 0 if that cannot be read, as once it has exited.
func MarkOf(pid int) (_ Mark, confined bool) {
	var ours, mark, check unix.Rlimit
	_ = unix.Getrlimit(markLimit, &ours) // which cannot fail
	if unix.Prlimit(pid, markLimit, nil, &mark) != nil || unix.Prlimit(pid, checkLimit, nil, &check) != nil {
		return 0, true
	}
	if mark.Max+check.Max != markSum {
		return 0, mark.Max < ours.Max
	}
	return Mark(mark.Max), mark.Max != ours.Max // else we are in that sandbox ourselves
}

// limit returns the value for markLimit. Where ours is too low for a mark, a command still counts as confined, and as nobody's.
func (m Mark) limit() uint64 {
	var ours unix.Rlimit
	_ = unix.Getrlimit(markLimit, &ours) // which cannot fail
	return min(uint64(m), ours.Max-1)
}

func (m Mark) isOn(pid int) bool {
	var limit unix.Rlimit
	if unix.Prlimit(pid, markLimit, nil, &limit) != nil || Mark(limit.Max) != m { // as for nearly all
		return false
	}
	mark, confined := MarkOf(pid)
	return confined && mark == m
}
