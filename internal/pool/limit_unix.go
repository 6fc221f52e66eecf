//go:build unix

package pool

import "syscall"

// DefaultMaxSessions leaves each session three open files: its own, and connections
// to its model and a client. A server with none left could not even refuse.
func DefaultMaxSessions() int {
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return mostSessions
	}
	return int(min(files.Cur/3, mostSessions))
}
