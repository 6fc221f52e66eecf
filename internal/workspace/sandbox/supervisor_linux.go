package sandbox

import (
	"encoding/binary"
	"errors"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/midturn/midturn/internal/workspace/sandbox/launcher"
)

// supervisor makes two system calls on a command's behalf. It judges only their numbers, and reads no memory that could change meanwhile.
//
// To narrow the network, it makes each TCP socket itself, bound to this machine's loopback device. UDP can leave by another
// device all the same, so it gets the command's own network namespace, or with none a socket that cannot send.
//
// Landlock lets a command signal only its own processes. So that it can stop a server that an earlier one started, the supervisor passes such signals on.
type supervisor struct {
	mark                          Mark
	loopback, ownNetwork, signals bool
}

func (l Layers) supervise(p *Policy, mark Mark) supervisor {
	// Only if need be, since the calls of a daemon that outlives us would fail.
	signals := l.Seccomp && l.Landlock >= landlockSignals && mark != 0 && mark.marks(func(int) bool { return true })
	return supervisor{mark: mark, loopback: p.Loopback, ownNetwork: l.namespaces != 0, signals: signals}
}

func (s supervisor) plan(steps *plan, l Layers) {
	flags := uint64(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	if l.Landlock >= landlockMoves { // as old as that, it spares the command an EINTR
		flags |= unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	code, _ := binary.Append(nil, binary.NativeEndian, s.filter()) // they have a fixed size
	if s.loopback {
		steps.add(launcher.Filter, numbers(flags)+string(code))
	} else if s.signals {
		steps.add(launcher.TryFilter, numbers(flags)+string(code))
	}
}

// auditArch names the system calls that the filter knows, or is 0.
var auditArch = func() uint32 {
	switch runtime.GOARCH {
	case "amd64":
		return unix.AUDIT_ARCH_X86_64
	case "arm64":
		return unix.AUDIT_ARCH_AARCH64
	}
	return 0
}()

func (s supervisor) filter() (code []unix.SockFilter) {
	const (
		number, arch, firstArgument = 0, 4, 16 // where seccomp has them
		x32                         = 0x40000000
		missing                     = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	)
	load := func(offset uint32) {
		code = append(code, unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset})
	}
	end := func(verdict uint32) {
		code = append(code, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: verdict})
	}
	endIf := func(test uint16, value, verdict uint32) {
		code = append(code, unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: 1})
		end(verdict)
	}
	endUnless := func(value, verdict uint32) {
		code = append(code, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: 1})
		end(verdict)
	}
	load(arch)
	if s.loopback {
		endUnless(auditArch, missing)
	} else {
		endUnless(auditArch, unix.SECCOMP_RET_ALLOW)
	}
	load(number)
	if s.signals {
		endIf(unix.BPF_JEQ, unix.SYS_KILL, unix.SECCOMP_RET_USER_NOTIF)
	}
	if s.loopback {
		endIf(unix.BPF_JGE, x32, missing)
		endIf(unix.BPF_JEQ, unix.SYS_IO_URING_SETUP, missing) // which makes sockets too
		endUnless(unix.SYS_SOCKET, unix.SECCOMP_RET_ALLOW)
		load(firstArgument)
		endIf(unix.BPF_JEQ, unix.AF_UNIX, unix.SECCOMP_RET_ALLOW)
		endIf(unix.BPF_JEQ, unix.AF_NETLINK, unix.SECCOMP_RET_ALLOW)
		end(unix.SECCOMP_RET_USER_NOTIF)
	}
	end(unix.SECCOMP_RET_ALLOW)
	return code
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
		_     int64
		errno int32
		flags uint32
	}
	gift struct {
		id                      uint64
		flags, fd, _, fileFlags uint32
	}
)

func ioctl[T any](fd int, operation uintptr, argument *T) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), operation, uintptr(unsafe.Pointer(argument))); errno != 0 {
		return errno
	}
	return nil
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
			if _, err := unix.Poll(state, 0); err != nil {
				continue
			}
			if state[0].Revents&unix.POLLIN == 0 {
				return state[0].Revents&unix.POLLHUP != 0
			}
			var req request
			if ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &req) == nil { // else its process was interrupted
				s.answer(listener, req)
			}
		}
	})
}

// errItsOwn lets the command make the call itself, and errAnswered means that it has its result.
var errItsOwn, errAnswered = errors.New("its own"), errors.New("answered")

func (s supervisor) answer(listener int, req request) {
	var err error
	if req.number == unix.SYS_KILL {
		err = s.signal(int(req.pid), int(int32(req.arguments[0])), syscall.Signal(int32(req.arguments[1])))
	} else {
		err = s.giveSocket(listener, req)
	}
	answer := response{id: req.id}
	switch errno, _ := errors.AsType[syscall.Errno](err); {
	case errors.Is(err, errAnswered):
		return
	case errors.Is(err, errItsOwn):
		answer.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	default:
		answer.errno = -int32(errno)
	}
	_ = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &answer) // fails if it has been killed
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
	if target > 0 && s.mark.isOn(target) && isOthers(target) || target < -1 && s.mark.marks(isOthersGroup) {
		return unix.Kill(target, signal)
	}
	return errItsOwn
}

func (s supervisor) giveSocket(listener int, req request) error {
	family, kind, protocol := int(int32(req.arguments[0])), int(int32(req.arguments[1])), int32(req.arguments[2])
	plain := kind &^ (unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK)
	isTCP := plain == unix.SOCK_STREAM && (protocol == 0 || protocol == unix.IPPROTO_TCP)
	switch {
	case family != unix.AF_INET && family != unix.AF_INET6:
		return unix.EAFNOSUPPORT
	case !isTCP && (plain != unix.SOCK_DGRAM || protocol != 0 && protocol != unix.IPPROTO_UDP):
		return unix.EPROTONOSUPPORT
	case !isTCP && s.ownNetwork:
		return errItsOwn
	}
	socket, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	if err := unix.BindToDevice(socket, "lo"); err != nil { // to undo that takes a capability
		return err
	}
	if !isTCP {
		_ = unix.Shutdown(socket, unix.SHUT_WR) // it says ENOTCONN, and holds
	}
	if err := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &gift{id: req.id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, fd: uint32(socket), fileFlags: uint32(kind & unix.O_CLOEXEC)}); err != nil {
		return err
	}
	return errAnswered
}
