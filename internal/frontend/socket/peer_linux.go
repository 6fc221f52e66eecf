package socket

import (
	"errors"
	"net"

	"golang.org/x/sys/unix"

	"github.com/midturn/midturn/internal/workspace/sandbox"
)

// markOfPeer is [sandbox.MarkOf] for the process that has connected. One that cannot be told counts as confined, with no mark.
func markOfPeer(conn net.Conn) (mark sandbox.Mark, confined bool) {
	raw, err := conn.(*net.UnixConn).SyscallConn()
	if err != nil || raw.Control(func(fd uintptr) { mark, confined = markAt(int(fd)) }) != nil {
		return 0, true
	}
	return mark, confined
}

func markAt(socket int) (_ sandbox.Mark, confined bool) {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil || peer.Pid == 0 { // as from outside our container
		return 0, true
	}
	mark, confined := sandbox.MarkOf(int(peer.Pid))
	if peerIsGone(socket) { // so its id may have been another's by then
		return 0, true
	}
	return mark, confined
}

// peerIsGone can tell only from Linux 6.5.
func peerIsGone(socket int) bool {
	process, err := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_PEERPIDFD)
	if err != nil {
		return !errors.Is(err, unix.ENOPROTOOPT)
	}
	defer unix.Close(process)
	return errors.Is(unix.PidfdSendSignal(process, 0, nil, 0), unix.ESRCH)
}
