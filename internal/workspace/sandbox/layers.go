package sandbox

import (
	"slices"
	"strings"
	"sync"
)

// Layers is what this system can enforce for commands. The zero value is nothing.
type Layers struct {
	// Landlock is its version, or 0. Nothing is confined without it, and Why then says why.
	Landlock int
	Why      string
	// Seccomp says that the network can be narrowed.
	Seccomp bool
	// namespaces has the flags with which a command gets mounts of its own, or is 0.
	namespaces uintptr
	// ownNetwork says that a command with a narrowed network gets a namespace for that too.
	ownNetwork bool
}

// The versions of Landlock from which it has these.
const (
	landlockMoves    = 2
	landlockTruncate = 3
	landlockSignals  = 6
	landlockSockets  = 9
)

// Probe returns the system's layers. The first call starts a process, which takes a few milliseconds.
var Probe = sync.OnceValue(probe)

// Confines reports whether commands can be confined at all.
func (l Layers) Confines() bool { return l.Landlock > 0 }

// String says what holds for commands, and what does not.
func (l Layers) String() string {
	if !l.Confines() {
		return "commands are not confined: " + l.Why
	}
	holds := []string{"writes", "credentials"}
	var open []string
	sort := func(does bool, what string) {
		if does {
			holds = append(holds, what)
		} else {
			open = append(open, what)
		}
	}
	sort(l.namespaces != 0, "Git's hooks and agents' settings")
	if l.namespaces == 0 {
		open = append(open, "credentials in writable folders", "your terminals")
	}
	sort(l.Landlock >= landlockSockets, "Unix sockets")
	sort(l.Landlock >= landlockSignals && l.Seccomp, "signals")
	if l.Landlock < landlockTruncate {
		open = append(open, "emptying a file")
	}
	if !l.Seccomp {
		open = append(open, "the network")
	}
	text := "guards " + strings.Join(holds, ", ")
	if len(open) > 0 {
		text += "; this system cannot guard " + strings.Join(open, ", ")
	}
	return text
}

// The words in which programs tell that they were refused something, or found no other host.
var (
	refused = []string{
		"permission denied", "read-only file system", "operation not permitted", "device or resource busy", "cross-device link", "access denied", "no new privileges",
		"readonly database", "unable to open database", "eacces", "erofs", "eperm", "ebusy", "exdev",
	}
	unreached = []string{
		"could not resolve", "name resolution", "service not known", "no such host", "network is unreachable", "connection refused", "failed to connect",
		"dial tcp", "dial udp", "enotfound", "eai_again", "econnrefused", "enetunreach", "connection timed out", "etimedout",
	}
)

// MayHaveCaused reports whether a command's output tells of a failure that the policy may have caused.
// If it has not failed as a whole, only an error as a program ends a line with it counts, and no source code that names one.
func (p *Policy) MayHaveCaused(output string, failed bool) bool {
	output = strings.ToLower(output)
	says := func(words string) bool {
		return failed && strings.Contains(output, words) || strings.Contains(output, ": "+words+"\n")
	}
	return slices.ContainsFunc(refused, says) || p.Loopback && slices.ContainsFunc(unreached, says)
}
