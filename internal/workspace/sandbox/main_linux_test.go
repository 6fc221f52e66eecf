package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
)

// outside is where the tests' homes are, unless they are to be in a writable folder.
const outside = "/var/tmp"

// roleVariable makes the test binary one of the roles, in which it is a test's command.
const roleVariable = "SANDBOX_TEST_ROLE"

var roles = map[string]func(){"send": sendAllWays, "listen": listenAllWays, "sockets": makeManySockets}

func TestMain(m *testing.M) {
	if role := roles[os.Getenv(roleVariable)]; role != nil {
		role()
		return
	}
	temporary = []string{"/tmp", "/dev/shm"}
	os.Setenv("TMPDIR", "/tmp")
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	m.Run()
}

// role returns a command that runs the test binary in one.
func (s *scene) role(name string, args ...string) *exec.Cmd {
	binary, err := os.Executable()
	testkit.Must(s, err)
	cmd := exec.Command(binary, args...)
	cmd.Dir = s.Dir
	cmd.Env = []string{roleVariable + "=" + name, "GORACE=atexit_sleep_ms=0"}
	return cmd
}

// again runs tests in another process, and tells of those that it skips.
func again(t *testing.T, cmd *exec.Cmd) {
	cmd.Args = append(cmd.Args, "-test.v", "-test.timeout=140s")
	out, err := cmd.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		t.Skipf("this system cannot start it so: %v", err)
	}
	if err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	if strings.Contains(string(out), "--- SKIP: "+t.Name()+" ") {
		t.Skipf("%s", out)
	}
	t.Logf("%s", out)
}

// An ordinary user gets a user namespace, and is kept out of folders by their modes.
func TestAllOfThisAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests run as one")
	}
	t.Parallel()
	own, err := os.Executable()
	testkit.Must(t, err)
	dir := testkit.TempDir(t)
	binary := filepath.Join(dir, "test")
	testkit.Must(t, errors.Join(exec.Command("install", own, binary).Run(), os.Chmod(dir, 0o755)))
	cmd := exec.Command(binary, "-test.skip="+t.Name())
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	again(t, cmd)
}
