// Package launcher is the first that a confined command runs: this program again, which
// confines itself by the steps that it is sent, and then becomes the command.
//
// It takes over in its initialiser, so that a program that embeds midturn needs no change. It imports
// so little that Go runs that ahead of every package that could open a file, and of nearly all the cost of a start.
package launcher

import (
	"syscall"
	"unsafe"
)

// Variable makes the program a launcher, if it is set.
const Variable = "MIDTURN_LAUNCHER"

// The files that a launcher is started with. Control brings the steps, and takes back a seccomp listener, or a [Failure].
const (
	control = 3
	ruleset = 4
)

// Step is one thing for a launcher to do. Each is sent as its byte, the length of its data in 4, and the data.
type Step byte

// The steps. Their data is a path, unless another is named.
const (
	OwnMounts Step = iota + 1 // none
	MountReadOnly
	MountWritable
	HideFolder
	HideFile
	OwnTerminals  // none
	RaiseLoopback // none
	Enter
	Limit    // a resource and its limit, 8 bytes each
	Restrict // the capabilities to keep, in 8 bytes
	Filter   // seccomp's flags in 8 bytes, and the program
	TryFilter
	Argument  // text
	Variables // text
	Execute
	Exit // none
)

// Append adds a step to a plan.
func Append(plan []byte, step Step, data string) []byte {
	size := uint32(len(data))
	plan = append(append(plan, byte(step)), (*[4]byte)(unsafe.Pointer(&size))[:]...)
	return append(plan, data...)
}

// Failure is the step that failed and the number of its error, a byte each. Any data of the step follows.
type Failure = []byte

func init() {
	if _, launches := syscall.Getenv(Variable); !launches || syscall.Getuid() != syscall.Geteuid() || syscall.Getgid() != syscall.Getegid() {
		return
	}
	// An initialiser has the main thread. Only that is confined, and the others end when it executes.
	syscall.CloseOnExec(control)
	syscall.CloseOnExec(ruleset)
	_, _, _ = syscall.Syscall(sysCloseRange, ruleset, 1<<31, closeOnExec) // what midturn itself has inherited, unless a container forbids the call
	var l launch
	for plan := readPlan(); len(plan) >= 5; {
		end := 5 + number[uint32](plan[1:])
		step, data := Step(plan[0]), string(plan[5:end])
		if errno, failed := l.do(step, data).(syscall.Errno); failed { //nolint:errorlint // package errors would come later
			_, _ = syscall.Write(control, append(Failure{byte(step), byte(errno)}, data...))
			break
		}
		plan = plan[end:]
	}
	syscall.Exit(126)
}

func readPlan() (plan []byte) {
	chunk := make([]byte, 16<<10)
	for {
		n, err := syscall.Read(control, chunk)
		if n <= 0 && err != syscall.EINTR {
			return plan
		}
		plan = append(plan, chunk[:max(n, 0)]...)
	}
}

func number[T uint32 | uint64, Data string | []byte](data Data) (n T) {
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&n)), unsafe.Sizeof(n)), data[:unsafe.Sizeof(n)])
	return n
}

type launch struct{ arguments, variables []string }

func (l *launch) do(step Step, data string) error {
	switch step {
	case OwnMounts:
		return syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_SLAVE, "")
	case MountReadOnly, MountWritable:
		return unlessGone(bind(data, data, step == MountReadOnly))
	case HideFolder:
		return unlessGone(syscall.Mount("hidden", data, "tmpfs", syscall.MS_RDONLY, "mode=0"))
	case HideFile:
		return unlessGone(hideFile(data))
	case OwnTerminals:
		return unlessGone(ownTerminals())
	case RaiseLoopback:
		return raiseLoopback()
	case Enter:
		return syscall.Chdir(data)
	case Limit: // it fails only in another sandbox, whose mark then stays
		limit := number[uint64](data[8:])
		_ = syscall.Setrlimit(int(number[uint64](data)), &syscall.Rlimit{Cur: limit, Max: limit})
	case Restrict:
		return restrict(uint32(number[uint64](data)))
	case Filter:
		return filter(data)
	case TryFilter: // on a system that may have no seccomp
		_ = filter(data)
	case Argument:
		l.arguments = append(l.arguments, data)
	case Variables:
		l.variables = append(l.variables, data)
	case Execute:
		return syscall.Exec(data, l.arguments, l.variables)
	case Exit:
		syscall.Exit(0)
	}
	return nil
}
