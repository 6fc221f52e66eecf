package sandbox

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// auditArch names the system calls that the filter knows, or is 0. The 32-bit programs of that machine have prlimit32.
var auditArch, prlimit32 = func() (uint32, uint32) {
	switch runtime.GOARCH {
	case "amd64":
		return unix.AUDIT_ARCH_X86_64, 340
	case "arm64":
		return unix.AUDIT_ARCH_AARCH64, 369
	}
	return 0, 0
}()

// filter is a seccomp program.
type filter []unix.SockFilter

// Where seccomp has the parts of a call. An argument takes 8 bytes.
const atNumber, atArch, atArguments = 0, 4, 16

const (
	allow   = unix.SECCOMP_RET_ALLOW
	missing = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
)

func (f *filter) add(code uint16, value uint32) {
	*f = append(*f, unix.SockFilter{Code: code, K: value})
}
func (f *filter) load(at uint32)     { f.add(unix.BPF_LD|unix.BPF_W|unix.BPF_ABS, at) }
func (f *filter) end(verdict uint32) { f.add(unix.BPF_RET|unix.BPF_K, verdict) }

// when adds a branch for a test of what was loaded last. The branch must end in a verdict.
func (f *filter) when(test uint16, value uint32, branch func()) {
	at := len(*f)
	f.add(unix.BPF_JMP|test|unix.BPF_K, value)
	branch()
	(*f)[at].Jf = uint8(len(*f) - at - 1)
}

func (f *filter) endIf(test uint16, value, verdict uint32) {
	f.when(test, value, func() { f.end(verdict) })
}

// ownLimitsOnly judges prlimit, which may read any process's limits.
func (f *filter) ownLimitsOnly() {
	const atProcess, atNewLimit = atArguments, atArguments + 2*8
	f.load(atProcess)
	f.endIf(unix.BPF_JEQ, 0, allow)
	for _, half := range []uint32{atNewLimit, atNewLimit + 4} {
		f.load(half)
		f.endIf(unix.BPF_JGT, 0, unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM))
	}
	f.end(allow)
}

func (s supervisor) filter() (f filter) {
	f.load(atArch)
	f.when(unix.BPF_JEQ, auditArch, func() {
		const x32 = 0x40000000
		f.load(atNumber)
		f.endIf(unix.BPF_JGE, x32, missing)
		f.when(unix.BPF_JEQ, unix.SYS_PRLIMIT64, f.ownLimitsOnly)
		if s.signals {
			f.endIf(unix.BPF_JEQ, unix.SYS_KILL, unix.SECCOMP_RET_USER_NOTIF)
		}
		if s.loopback {
			f.endIf(unix.BPF_JEQ, unix.SYS_IO_URING_SETUP, missing) // which makes sockets too
			f.when(unix.BPF_JEQ, unix.SYS_SOCKET, func() {
				f.load(atArguments)
				f.endIf(unix.BPF_JEQ, unix.AF_UNIX, allow)
				f.endIf(unix.BPF_JEQ, unix.AF_NETLINK, allow)
				f.end(unix.SECCOMP_RET_USER_NOTIF)
			})
		}
		f.end(allow)
	})
	if s.loopback {
		f.end(missing)
		return f
	}
	f.load(atNumber)
	f.when(unix.BPF_JEQ, prlimit32, f.ownLimitsOnly)
	f.end(allow)
	return f
}
