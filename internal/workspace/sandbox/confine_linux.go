package sandbox

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/midturn/midturn/internal/workspace/sandbox/launcher"
)

func landlockVersion() (int, syscall.Errno) {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return int(version), errno
}

// Missing returns why commands cannot be confined here, or "". Unlike [Probe] it costs a launch nothing.
var Missing = sync.OnceValue(func() string {
	if _, errno := landlockVersion(); errno != 0 {
		return "this system has no Landlock (" + errno.Error() + "), which Linux has from 5.13 unless a container forbids it"
	}
	return ""
})

func probe() Layers {
	if why := Missing(); why != "" {
		return Layers{Why: why}
	}
	if info, ok := debug.ReadBuildInfo(); ok && slices.ContainsFunc(info.Settings, isLibrary) {
		return Layers{Why: "midturn is built into a library, and cannot run itself again"}
	}
	version, _ := landlockVersion()
	tries := []uintptr{unix.CLONE_NEWUSER | unix.CLONE_NEWNS, 0}
	if os.Geteuid() == 0 { // in a user namespace it could not touch other users' files
		tries = slices.Insert(tries, 0, unix.CLONE_NEWNS)
	}
	var err error
	for _, namespaces := range tries {
		for _, l := range []Layers{{Seccomp: auditArch != 0, ownNetwork: namespaces != 0}, {Seccomp: auditArch != 0}, {}} {
			l.Landlock = version
			l.namespaces = namespaces
			if err = l.try(); err == nil {
				return l
			}
		}
	}
	return Layers{Why: err.Error()}
}

func isLibrary(s debug.BuildSetting) bool {
	return s.Key == "-buildmode" && s.Value != "exe" && s.Value != "pie"
}

// try launches nothing, with all that these layers have.
func (l Layers) try() error {
	cmd := &exec.Cmd{Dir: "/"}
	if err := l.Start(cmd, &Policy{Loopback: l.Seccomp}, 0, (*exec.Cmd).Start); err != nil {
		return err
	}
	return cmd.Wait()
}

// Start confines a command that start then starts, and returns once it runs. After an error nothing of it has.
func (l Layers) Start(cmd *exec.Cmd, p *Policy, mark Mark, start func(*exec.Cmd) error) error {
	if !l.Confines() {
		return errors.New(l.Why)
	}
	if p.Loopback && !l.Seccomp {
		return errors.New("the sandbox cannot narrow the network on this system, which has no seccomp listener to spare")
	}
	if p.makeCaches != nil {
		p.makeCaches()
	}
	ruleset, err := l.newRuleset()
	if err != nil {
		return fmt.Errorf("cannot make the sandbox's rules: %w", err)
	}
	defer ruleset.Close()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	ours, theirs := pair[0], os.NewFile(uintptr(pair[1]), "launcher")
	defer unix.Close(ours)
	command := &exec.Cmd{Path: cmd.Path, Args: cmd.Args, Dir: cmd.Dir, Env: cmd.Environ()}

	// The command's own variables could have a library of the project's loaded ahead of the sandbox.
	cmd.Path = "/proc/self/exe"
	cmd.Args = []string{"sandbox"}
	cmd.Env = append(os.Environ(), launcher.Variable+"=1", "GOMAXPROCS=1")
	cmd.ExtraFiles = []*os.File{theirs, ruleset}
	l.enterNamespaces(cmd, p)
	err = start(cmd)
	theirs.Close()
	if err != nil {
		return err
	}
	// The rules and the plan are made while the launcher starts, which takes as long.
	if err = l.grant(ruleset, p); err == nil {
		guard := l.supervise(p, mark)
		err = launch(ours, l.plan(command, p, guard), guard)
	}
	if err != nil {
		_ = cmd.Process.Kill() // fails if it has exited
		_ = cmd.Wait()
	}
	return err
}

func (l Layers) enterNamespaces(cmd *exec.Cmd, p *Policy) {
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	attr := cmd.SysProcAttr
	attr.Cloneflags = l.namespaces
	if l.ownNetwork && p.Loopback {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	if l.namespaces&unix.CLONE_NEWUSER != 0 {
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_DAC_READ_SEARCH} // the last for paths in closed or hidden folders
	}
}

// rootKeeps lets root work in a project that another user owns, as in most containers. Landlock still says where.
const rootKeeps = 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_CHOWN | 1<<unix.CAP_NET_BIND_SERVICE

type plan []byte

func (p *plan) add(step launcher.Step, data string) { *p = launcher.Append(*p, step, data) }

func numbers(list ...uint64) string {
	data, _ := binary.Append(nil, binary.NativeEndian, list) // they have a fixed size
	return string(data)
}

func (l Layers) plan(cmd *exec.Cmd, p *Policy, guard supervisor) (steps plan) {
	if l.namespaces != 0 {
		l.planMounts(&steps, p)
		if l.ownNetwork && p.Loopback {
			steps.add(launcher.RaiseLoopback, "")
		}
		dir, _ := filepath.Abs(cmd.Dir) // then the step fails
		steps.add(launcher.Enter, dir)  // again, since a mount may now cover it
	}
	steps.add(launcher.Limit, numbers(markLimit, guard.mark.limit()))
	steps.add(launcher.Limit, numbers(checkLimit, uint64(markSum-guard.mark)))
	steps.add(launcher.Restrict, numbers(rootKeeps))
	guard.plan(&steps, l)
	if cmd.Path == "" {
		steps.add(launcher.Exit, "")
	}
	for _, argument := range cmd.Args {
		steps.add(launcher.Argument, argument)
	}
	for _, variable := range cmd.Env {
		steps.add(launcher.Variables, variable)
	}
	steps.add(launcher.Execute, cmd.Path)
	return steps
}

// launch sends a launcher its plan, and waits until that has become the command.
func launch(control int, steps plan, guard supervisor) error {
	for len(steps) > 0 {
		n, err := unix.SendmsgN(control, steps, nil, nil, unix.MSG_NOSIGNAL)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return fmt.Errorf("the sandbox did not start: %w", err)
		}
		steps = steps[max(n, 0):]
	}
	_ = unix.Shutdown(control, unix.SHUT_WR) // the next call fails too
	message, rights := make([]byte, unix.PathMax), make([]byte, unix.CmsgSpace(4))
	for {
		n, rightsSize, _, _, err := unix.Recvmsg(control, message, rights, unix.MSG_CMSG_CLOEXEC)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return fmt.Errorf("the sandbox did not start: %w", err)
		case n == 0:
			return nil
		case rightsSize > 0:
			go guard.serve(int(binary.NativeEndian.Uint32(rights[unix.CmsgLen(0):])))
		case launcher.Step(message[0]) == launcher.Execute:
			return syscall.Errno(message[1])
		case launcher.Step(message[0]) <= launcher.Enter:
			return fmt.Errorf("the sandbox cannot arrange its mounts %s: %w", message[2:n], syscall.Errno(message[1]))
		default:
			return fmt.Errorf("the system refused to confine the command: %w", syscall.Errno(message[1]))
		}
	}
}
