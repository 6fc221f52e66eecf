//go:build unix && !linux

package shell

// killSession has no list of a session's processes to go by here. [Shell.Run]
// learns that the group is dead from the end of its pipe.
func killSession(int) {}
