//go:build !unix

package server

// DefaultMaxSessions has no limit on open files to heed on this system.
func DefaultMaxSessions() int { return manySessions }
