//go:build unix

package main

import (
	"errors"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// awaitTyping waits until standard input has something for this process. To read it from the background would
// stop the whole server with SIGTTIN, as would a read that is under way at Ctrl+Z and bg. To ignore the
// signal is no way out, since commands would inherit that.
func awaitTyping() bool {
	for {
		var readable unix.FdSet
		readable.Set(unix.Stdin)
		if _, err := unix.Select(unix.Stdin+1, &readable, nil, nil, nil); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return false
		}
		// It fails for a terminal that does not control this process, and so cannot stop it.
		if foreground, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP); err != nil || foreground == syscall.Getpgrp() {
			return true
		}
		time.Sleep(250 * time.Millisecond) // it is the shell's to read
	}
}
