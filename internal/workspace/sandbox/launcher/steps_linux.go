package launcher

import (
	"runtime"
	"syscall"
	"unsafe"
)

// Package syscall lacks these, and golang.org/x/sys/unix imports too much.
const (
	sysCloseRange           = 436
	sysMountSetattr         = 442
	sysLandlockAddRule      = 445
	sysLandlockRestrictSelf = 446

	atRecursive        = 0x8000
	mountReadOnly      = 0x1
	mountNoDevices     = 0x4
	landlockBeneath    = 1
	landlockWriteRead  = 0x2 | 0x4
	noNewPrivileges    = 38
	capabilityVersion3 = 0x20080522
	seccompSetFilter   = 1
	seccompNewListener = 0x8
	closeOnExec        = 0x4
)

func check(_, _ uintptr, errno syscall.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}

// unlessGone passes over a path that was removed since the plan was made.
func unlessGone(err error) error {
	if err == syscall.ENOENT { //nolint:errorlint // package errors would come later
		return nil
	}
	return err
}

func bind(source, target string, readOnly bool) error {
	if err := syscall.Mount(source, target, "", syscall.MS_BIND|syscall.MS_REC, ""); err != nil {
		return err
	}
	if readOnly {
		return setMount(target, atRecursive, mountReadOnly, 0)
	}
	_ = setMount(target, 0, 0, mountReadOnly) // it fails if the disk itself is read-only
	return nil
}

// hideFile puts a device there that cannot be opened, so that reading fails as it does under Landlock.
func hideFile(path string) error {
	if err := bind("/dev/null", path, true); err != nil {
		return err
	}
	return setMount(path, 0, mountNoDevices, 0)
}

func setMount(path string, flags uintptr, set, unset uint64) error {
	name, err := syscall.BytePtrFromString(path)
	if err != nil {
		return err
	}
	attributes := [4]uint64{set, unset}
	return check(syscall.Syscall6(sysMountSetattr, 0, uintptr(unsafe.Pointer(name)), flags, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0))
}

// ownTerminals takes the user's terminals out of sight, from which a command could read keys. Landlock must be told of the new folder.
func ownTerminals() error {
	if err := syscall.Mount("devpts", "/dev/pts", "devpts", syscall.MS_NOSUID|syscall.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620"); err != nil {
		return err
	}
	folder, err := syscall.Open("/dev/pts", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	rule := struct {
		access uint64
		folder int32
	}{landlockWriteRead, int32(folder)}
	return check(syscall.Syscall6(sysLandlockAddRule, ruleset, landlockBeneath, uintptr(unsafe.Pointer(&rule)), 0, 0, 0))
}

func raiseLoopback() error {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	request := struct {
		name  [syscall.IFNAMSIZ]byte
		flags uint16
		_     [22]byte
	}{name: [syscall.IFNAMSIZ]byte{'l', 'o'}, flags: syscall.IFF_UP}
	return check(syscall.Syscall(syscall.SYS_IOCTL, uintptr(socket), syscall.SIOCSIFFLAGS, uintptr(unsafe.Pointer(&request))))
}

// restrict drops all capabilities but those to keep, for good, and enters the Landlock ruleset.
func restrict(keep uint32) error {
	header := [2]uint32{capabilityVersion3}
	var sets [2]struct{ effective, permitted, inheritable uint32 }
	if err := check(syscall.Syscall(syscall.SYS_CAPGET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0)); err != nil {
		return err
	}
	keep &= sets[0].permitted
	clear(sets[:])
	sets[0].effective = keep
	sets[0].permitted = keep
	if err := check(syscall.Syscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0)); err != nil {
		return err
	}
	if err := check(syscall.Syscall6(syscall.SYS_PRCTL, noNewPrivileges, 1, 0, 0, 0, 0)); err != nil {
		return err
	}
	return check(syscall.Syscall(sysLandlockRestrictSelf, ruleset, 0, 0))
}

// filter installs a seccomp program, and sends any listener back.
func filter(data string) error {
	sysSeccomp := uintptr(317)
	if runtime.GOARCH == "arm64" {
		sysSeccomp = 277
	}
	code := []byte(data[8:])
	program := syscall.SockFprog{Len: uint16(len(code) / syscall.SizeofSockFilter), Filter: (*syscall.SockFilter)(unsafe.Pointer(&code[0]))}
	listener, _, errno := syscall.Syscall(sysSeccomp, seccompSetFilter, uintptr(number[uint64](data)), uintptr(unsafe.Pointer(&program)))
	if errno != 0 || number[uint64](data)&seccompNewListener == 0 {
		return check(0, 0, errno)
	}
	return syscall.Sendmsg(control, []byte{0}, syscall.UnixRights(int(listener)), nil, 0)
}
