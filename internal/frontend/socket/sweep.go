package socket

import (
	"context"
	"errors"
	"net"
	"os"
	"time"
)

// startingUp is how long a socket may refuse callers because its agent is only about to listen.
const startingUp = time.Minute

// leftBehind reports whether a socket is a killed agent's. It does not go by the
// process id alone, which may be used again, or be that of another container.
func leftBehind(ctx context.Context, path string, pid int) bool {
	info, err := os.Lstat(path)
	if err != nil || exists(pid) && time.Since(info.ModTime()) < startingUp {
		return false
	}
	conn, err := (&net.Dialer{Timeout: answerTime}).DialContext(ctx, "unix", path)
	if err == nil {
		_ = conn.Close() // nothing was sent
	}
	return errors.Is(err, errRefused)
}
