//go:build !unix

package serve

// DefaultMaxSessions has no limit on open files to heed on this system.
func DefaultMaxSessions() int { return manySessions }
