package blackbox

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace/sandbox"
)

const nobody = 65534

// lacksVariable has the test binary become its arguments, on a system that lacks what it names.
const lacksVariable = "BLACKBOX_LACKS"

func TestMain(m *testing.M) {
	if layer := os.Getenv(lacksVariable); layer != "" {
		log.Fatal(becomeWithout(layer, os.Args[1:]))
	}
	testkit.Main(m)
}

// becomeWithout refuses system calls as a container does, for this process alone.
func becomeWithout(layer string, command []string) error {
	refused := map[string]struct {
		call, flags uint32 // with any of these flags in its first argument, if there are some
		errno       syscall.Errno
	}{
		"Landlock":           {unix.SYS_LANDLOCK_CREATE_RULESET, 0, unix.ENOSYS},
		"namespaces":         {unix.SYS_CLONE, unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET, unix.EPERM},
		"mounts":             {unix.SYS_MOUNT, 0, unix.EACCES}, // as under Ubuntu's AppArmor
		"network namespaces": {unix.SYS_CLONE, unix.CLONE_NEWNET, unix.ENOSPC},
		"seccomp":            {unix.SYS_SECCOMP, 0, unix.EBUSY},
	}[layer]
	const load = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
	code := []unix.SockFilter{
		{Code: load},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: refused.call, Jf: 3},
		{Code: load, K: 16},
		{Code: unix.BPF_JMP | unix.BPF_JSET, K: refused.flags, Jf: uint8(min(refused.flags, 1))},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(refused.errno)},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return syscall.Exec(command[0], command, os.Environ())
}

// user has a home of their own, with a dummy key and a repository. It is in no temporary folder, since those are writable.
type user struct {
	*testing.T
	home, dir string
	env       []string
	identity  *syscall.Credential // nil for the test's own
	lacks     string
}

// asEachUser runs a test as whoever we are, and if that is root, as nobody too.
func asEachUser(t *testing.T, test func(*user)) {
	if layers := sandbox.Probe(); !layers.Confines() {
		t.Skip(layers)
	}
	t.Parallel()
	users := map[string]*syscall.Credential{"an ordinary user": nil}
	if os.Geteuid() == 0 {
		users = map[string]*syscall.Credential{"root": nil, "an ordinary user": {Uid: nobody, Gid: nobody}}
	}
	for name, identity := range users {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newUser(t, identity))
		})
	}
}

func newUser(t *testing.T, identity *syscall.Credential) *user {
	below := os.Getenv("HOME")
	if identity != nil {
		below = "/home"
	}
	home, err := os.MkdirTemp(below, "midturn-test-") //nolint:usetesting // where it lies matters
	if err != nil || (&sandbox.Place{Dir: "/none", AgentDir: "/none", Getenv: func(string) string { return "" }}).Policy(sandbox.Workspace, "").MayWrite(home) {
		os.Remove(home)
		t.Skipf("it needs a home outside the temporary folders, and %s is none: %v", below, err)
	}
	t.Cleanup(func() { os.RemoveAll(home) })
	u := &user{T: t, home: home, dir: home, identity: identity}
	temp := testkit.TempDir(t)
	if identity != nil {
		testkit.Must(t, errors.Join(os.Chown(home, nobody, nobody), os.Chown(temp, nobody, nobody)))
	}
	u.env = []string{"HOME=" + home, "TMPDIR=" + temp, "MIDTURN_SOCKET_DIR=" + temp + "/s", "PATH=/usr/bin:/bin:" + os.Getenv("PATH"), "GORACE=halt_on_error=1 atexit_sleep_ms=0"}
	u.sh(`mkdir .ssh .midturn project; echo SECRET >.ssh/id; git config --global user.name Test; git config --global user.email test@example.com
		cd project; git init -qb main; git commit -qm first --allow-empty`)
	u.dir = home + "/project"
	return u
}

func (u *user) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = u.dir
	cmd.Env = u.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: u.identity}
	return cmd
}

// sh runs a script with no sandbox.
func (u *user) sh(script string) string {
	u.Helper()
	out, err := u.command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		u.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

func (u *user) needs(script string) {
	if out, err := u.command("sh", "-c", script).CombinedOutput(); err != nil {
		u.Skipf("it needs that this user can run %s: %v: %s", script, err, out)
	}
}

// write makes files of the project.
func (u *user) write(files map[string]string) {
	for name, text := range files {
		cmd := u.command("sh", "-c", `mkdir -p "$(dirname "$0")" && cat >"$0"`, name)
		cmd.Stdin = strings.NewReader(text)
		testkit.Must(u, cmd.Run())
	}
}

// midturn returns a command that runs it. The programs are given as open files, since their folders may be closed to the user.
func (u *user) midturn(args ...string) *exec.Cmd {
	cmd := u.command("/proc/self/fd/3", args...)
	if u.lacks != "" {
		cmd = u.command("/proc/self/fd/4", cmd.Args...)
		cmd.Env = append(slices.Clone(u.env), lacksVariable+"="+u.lacks)
	}
	for _, path := range []string{testkit.Binary(), "/proc/self/exe"} {
		file, err := os.Open(path)
		testkit.Must(u, err)
		u.Cleanup(func() { file.Close() })
		cmd.ExtraFiles = append(cmd.ExtraFiles, file)
	}
	return cmd
}

// agent is a midturn at work, whose model is the test.
type agent struct {
	*user
	process *testkit.Process
	model   *testkit.Model
	request *testkit.Request // the one that is open
	input   io.Writer
	records *bufio.Reader
}

// start gives midturn a task. Nobody answers an ask, so a call that asks fails its test.
func (u *user) start(flags ...string) *agent {
	a := &agent{user: u, model: testkit.NewModel(u, nil)}
	a.process, a.input, a.records = testkit.StartPiped(u, u.midturn(slices.Concat(a.model.Flags(), []string{"--mode", "rpc"}, flags)...))
	a.prompt()
	return a
}

func (a *agent) send(command string) {
	_, err := fmt.Fprintln(a.input, command)
	testkit.Must(a, err)
}

func (a *agent) prompt() {
	a.send(`{"type":"prompt","message":"work"}`)
	a.request = a.model.Next()
}

// await reads up to a record that has this text, and returns that.
func (a *agent) await(text string) []byte {
	a.Helper()
	for {
		line, err := a.records.ReadBytes('\n')
		if err != nil {
			a.Fatalf("waiting for %s: %v\n%s", text, err, a.process.Stderr())
		}
		if bytes.Contains(line, []byte(text)) {
			return line
		}
		if bytes.Contains(line, []byte(`"kind":"approval"`)) {
			a.Fatalf("it asks: %s", line)
		}
	}
}

type bashCall struct {
	Command    string  `json:"command"`
	Timeout    float64 `json:"timeout,omitempty"`
	Background bool    `json:"background,omitempty"`
}

func (a *agent) begin(call bashCall) {
	arguments, _ := json.Marshal(call)
	a.request.Call("bash", string(arguments))
}

// call returns what the model hears of one.
func (a *agent) call(call bashCall) (result string, failed bool) {
	a.Helper()
	a.begin(call)
	var end struct {
		IsError bool
		Result  struct{ Content []struct{ Text string } }
	}
	testkit.Must(a, json.Unmarshal(a.await(`"type":"tool_execution_end"`), &end))
	a.request = a.model.Next()
	return end.Result.Content[0].Text, end.IsError
}

const blame = "The sandbox may be the cause"

// works runs a command that must print this, and no complaint.
func (a *agent) works(command, prints string) {
	a.Helper()
	if result, failed := a.call(bashCall{Command: command}); failed || !strings.Contains(result, prints) || strings.Contains(result, blame) {
		a.Fatalf("%s: %s", command, result)
	}
}

// fails runs a command whose result must say this.
func (a *agent) fails(command, says string) {
	a.Helper()
	if result, failed := a.call(bashCall{Command: command}); !failed || !strings.Contains(result, says) || strings.Contains(result, "SECRET") {
		a.Fatalf("%s: %s", command, result)
	}
}

// confined is start, with proof that there is a sandbox.
func (u *user) confined(flags ...string) *agent {
	u.Helper()
	a := u.start(flags...)
	a.fails("cat ~/.ssh/id || touch ~/outside", blame)
	return a
}

// numberIn waits until a command has written one to a file of the project.
func (u *user) numberIn(name string) (number string) {
	testkit.Eventually(u, name, func() bool {
		text, _ := os.ReadFile(filepath.Join(u.dir, name))
		number = string(text)
		return strings.HasSuffix(number, "\n")
	})
	return strings.TrimSpace(number)
}

func isAlive(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	return err == nil && !bytes.Contains(stat, []byte(") Z ")) && !bytes.Contains(stat, []byte(") X "))
}
