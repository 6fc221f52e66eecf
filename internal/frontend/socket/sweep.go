package socket

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"time"
)

// startingUp is how long a socket may refuse callers because its agent is only about to listen.
const startingUp = time.Minute

// sweep removes the sockets that killed agents have left, and returns the other agents.
func sweep(ctx context.Context, agents []Agent) []Agent {
	return slices.DeleteFunc(agents, func(a Agent) bool {
		dead := a.isDead(ctx)
		if dead {
			_ = os.Remove(a.path) // the next agent or sender tries again
		}
		return dead
	})
}

// isDead does not go by the process id alone, which may be used again, or be that of another container.
func (a Agent) isDead(ctx context.Context) bool {
	info, err := os.Lstat(a.path)
	if err != nil || exists(a.PID) && time.Since(info.ModTime()) < startingUp {
		return false
	}
	conn, err := (&net.Dialer{Timeout: answerTime}).DialContext(ctx, "unix", a.path)
	if err == nil {
		_ = conn.Close() // nothing was sent
	}
	return errors.Is(err, errRefused)
}
