//go:build unix

package keyboard

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// readable uses select, since poll does not work on macOS's terminals.
func readable(f *os.File, within time.Duration) bool {
	fd := int(f.Fd())
	for deadline := time.Now().Add(within); ; {
		var set unix.FdSet
		set.Set(fd)
		timeout := unix.NsecToTimeval(max(time.Until(deadline), 0).Nanoseconds())
		if n, err := unix.Select(fd+1, &set, nil, nil, &timeout); !errors.Is(err, unix.EINTR) {
			return err == nil && n > 0
		}
	}
}
