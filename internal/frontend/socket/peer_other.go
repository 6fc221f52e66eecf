//go:build !linux

package socket

import (
	"net"

	"github.com/midturn/midturn/internal/workspace/sandbox"
)

// markOfPeer finds no process confined, since this system has no sandbox.
func markOfPeer(net.Conn) (_ sandbox.Mark, confined bool) { return 0, false }
