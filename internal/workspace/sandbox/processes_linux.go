package sandbox

import (
	"os"
	"strconv"
)

// Processes returns the ids of the machine's processes that are wanted, as far as /proc shows them.
func Processes(wanted func(pid int) bool) (pids []int) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(0) // a part of the list is better than none
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil && wanted(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}
