//go:build !unix

package pool

// DefaultMaxSessions has no limit on open files to heed on this system.
func DefaultMaxSessions() int { return mostSessions }
