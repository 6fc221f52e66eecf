package sandbox

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/midturn/midturn/internal/workspace/sandbox/launcher"
)

// supervisor makes two system calls on a command's behalf. It judges only their numbers, and reads no memory that could change meanwhile.
//
// To narrow the network, it makes each TCP socket itself, bound to this machine's loopback device. UDP can leave by another
// device all the same, so it gets the command's own network namespace, or with none a socket that neither sends nor receives.
//
// Landlock lets a command signal only its own processes. So that it can stop a server that an earlier one started, the supervisor passes such signals on.
//
// Its filter also keeps a command from setting another process's limits, by which it could end that, or give it a [Mark].
type supervisor struct {
	mark                          Mark
	loopback, ownNetwork, signals bool
}

func (l Layers) supervise(p *Policy, mark Mark) supervisor {
	// Only if need be, since the calls of a daemon that outlives us would fail.
	signals := l.Seccomp && l.Landlock >= landlockSignals && mark != 0 && len(Processes(mark.isOn)) > 0
	return supervisor{mark: mark, loopback: p.Loopback, ownNetwork: l.ownNetwork, signals: signals}
}

func (s supervisor) plan(steps *plan, l Layers) {
	flags := uint64(unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW) // or older kernels slow the command down
	if s.loopback || s.signals {
		flags |= unix.SECCOMP_FILTER_FLAG_NEW_LISTENER
		if l.Landlock >= landlockMoves { // as old as that, it spares the command an EINTR
			flags |= unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
		}
	}
	code, _ := binary.Append(nil, binary.NativeEndian, s.filter()) // they have a fixed size
	if l.Seccomp {
		steps.add(launcher.Filter, numbers(flags)+string(code))
	} else if auditArch != 0 {
		steps.add(launcher.TryFilter, numbers(flags)+string(code))
	}
}

// These are the kernel's seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd.
type (
	request struct {
		id        uint64
		pid, _    uint32
		number, _ uint32
		_         uint64
		arguments [6]uint64
	}
	response struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
	gift struct {
		id                  uint64
		_, fd, _, fileFlags uint32
	}
)

func ioctl[T any](fd int, operation uintptr, argument *T) (int, error) {
	for {
		switch result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), operation, uintptr(unsafe.Pointer(argument))); errno {
		case 0:
			return int(result), nil
		case unix.EINTR:
		default:
			return 0, errno
		}
	}
}

// serve answers until the command's last process has ended. It holds no thread while it waits.
func (s supervisor) serve(listener int) {
	_ = unix.SetNonblock(listener, true) // so that the runtime polls it
	file := os.NewFile(uintptr(listener), "seccomp")
	defer file.Close()
	conn, _ := file.SyscallConn() // it is open
	_ = conn.Read(func(uintptr) (done bool) {
		for {
			state := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
			if _, err := unix.Poll(state, 0); err != nil || state[0].Revents == unix.POLLERR { // a signal came
				continue
			}
			if state[0].Revents&unix.POLLIN == 0 {
				return state[0].Revents&unix.POLLHUP != 0
			}
			var req request
			if _, err := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &req); err == nil { // else its process was interrupted
				s.answer(listener, req)
			}
		}
	})
}

// errItsOwn lets the command make the call itself.
var errItsOwn = errors.New("its own")

func (s supervisor) answer(listener int, req request) {
	var value int
	var err error
	if req.number == unix.SYS_KILL {
		err = s.signal(int(req.pid), int(int32(req.arguments[0])), syscall.Signal(int32(req.arguments[1])))
	} else {
		value, err = s.giveSocket(listener, req)
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	answer := response{id: req.id, value: int64(value), errno: -int32(errno)}
	if errors.Is(err, errItsOwn) {
		answer.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	_, _ = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &answer) // fails if it has been killed
}

// signal sends one to a process, or with a negative target to a group, that another command of the session has started.
func (s supervisor) signal(sender, target int, signal syscall.Signal) error {
	own, _ := unix.Getsid(sender)
	isOthers := func(pid int) bool {
		session, err := unix.Getsid(pid)
		return err == nil && session != own
	}
	isOthersGroup := func(pid int) bool {
		group, err := unix.Getpgid(pid)
		return err == nil && group == -target && isOthers(pid)
	}
	if target > 0 && s.mark.isOn(target) && isOthers(target) || target < -1 && slices.ContainsFunc(Processes(s.mark.isOn), isOthersGroup) {
		return unix.Kill(target, signal)
	}
	return errItsOwn
}

func (s supervisor) giveSocket(listener int, req request) (int, error) {
	family, kind, protocol := int(int32(req.arguments[0])), int(int32(req.arguments[1])), int32(req.arguments[2])
	plain := kind &^ (unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK)
	isTCP := plain == unix.SOCK_STREAM && (protocol == 0 || protocol == unix.IPPROTO_TCP)
	switch {
	case family != unix.AF_INET && family != unix.AF_INET6:
		return 0, unix.EAFNOSUPPORT
	case !isTCP && (plain != unix.SOCK_DGRAM || protocol != 0 && protocol != unix.IPPROTO_UDP):
		return 0, unix.EPROTONOSUPPORT
	case !isTCP && s.ownNetwork:
		return 0, errItsOwn
	}
	socket, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(socket)
	if err := unix.BindToDevice(socket, "lo"); err != nil { // to undo that takes a capability
		return 0, err
	}
	if isTCP { // to another IPv4 host nothing answers, and it would try for two minutes
		err = unix.SetsockoptInt(socket, unix.IPPROTO_TCP, unix.TCP_SYNCNT, 2)
	} else {
		err = deaden(socket)
	}
	if err != nil {
		return 0, err
	}
	// The answer follows apart, since Linux 5.13 cannot send both at once.
	return ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &gift{id: req.id, fd: uint32(socket), fileFlags: uint32(kind & unix.O_CLOEXEC)})
}

// deaden leaves a UDP socket good only for asking about devices and routes, as the C library does.
func deaden(socket int) error {
	_ = unix.Shutdown(socket, unix.SHUT_WR) // it says ENOTCONN, and holds
	var dropAll filter
	dropAll.end(0)
	if err := unix.SetsockoptSockFprog(socket, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: 1, Filter: &dropAll[0]}); err != nil {
		return err
	}
	return unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_LOCK_FILTER, 1)
}
