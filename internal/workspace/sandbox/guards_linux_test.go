package sandbox

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/midturn/midturn/internal/testkit"
)

// setenv must come before the scene's first command.
func (s *scene) setenv(name, value string) {
	getenv := s.Getenv
	s.Getenv = func(asked string) string {
		if asked == name {
			return value
		}
		return getenv(asked)
	}
}

// prepare runs a script as the user.
func (s *scene) prepare(script string) {
	s.Helper()
	if out, err := s.command(script).CombinedOutput(); err != nil {
		s.Fatalf("%s: %v: %s", script, err, out)
	}
}

// beforeSockets makes the kernel one whose Landlock leaves Unix sockets open.
func (s *scene) beforeSockets() {
	s.needsMounts()
	s.layers.Landlock = min(s.layers.Landlock, landlockSockets-1)
}

func TestAClosedFolderKeepsItsGuards(t *testing.T) {
	s := atHome(t)
	s.prepare(`cd; mkdir -p dotfiles/gh .docker .cache/huggingface; ln -s dotfiles .config
		echo _authToken=SECRET | tee .config/gh/hosts.yml .docker/config.json .npmrc .cache/huggingface/token`)
	closed := func(mode, path, script string) {
		t.Helper()
		s.works("chmod " + mode + " " + path)
		s.fails("chmod 700 " + path + "; " + script)
		s.prepare("chmod 700 " + path)
	}
	closed("0", "~/.docker", "cat ~/.docker/config.json")
	closed("0", "~/dotfiles", "cat ~/.config/gh/hosts.yml")
	closed("0", "~/.npmrc", "cat ~/.npmrc")
	s.needsMounts()
	closed("0", "~/.cache/huggingface", "cat ~/.cache/huggingface/token")
	for _, mode := range []string{"0", "100", "400"} {
		closed(mode, ".git", "echo x >.git/hooks/pre-commit")
	}
}

func TestAGitFolderWithNoHeadKeepsItsGuards(t *testing.T) {
	s := atHome(t)
	s.needsMounts()
	s.works("mv .git/HEAD .git/away")
	s.fails("echo x >.git/hooks/pre-commit", "echo x >>.git/config")
}

func TestALinkInPlaceOfTheSessionsFolderWidensNothing(t *testing.T) {
	s := atHome(t)
	temp := testkit.TempDir(t)
	box := &Box{PlaceOf: func(string) *Place { return s.Place }, Temp: func() (string, error) { return temp, nil }, Sockets: func() []string { return nil }}
	run := func(mode Mode, script string) error {
		box.Set(Setting{Mode: mode})
		c, err := box.Confinement("id", s.Dir)
		testkit.Must(t, err)
		cmd := s.command(script)
		testkit.Must(t, c.Start(cmd, func(string) bool { return false }, (*exec.Cmd).Start))
		return cmd.Wait()
	}
	testkit.Must(t, run(ReadOnly, "rm $(mktemp)"))
	testkit.Must(t, run(Workspace, fmt.Sprintf("rmdir %s && ln -s ~/notes %[1]s", temp)))
	for _, mode := range []Mode{Workspace, ReadOnly} {
		if run(mode, "echo x >~/notes/a") == nil || box.Policy(s.Dir).MayWrite(s.home+"/notes/a") {
			t.Errorf("%s can write where the link leads", mode)
		}
	}
}

func TestSocketsInACacheAreClosed(t *testing.T) {
	s := atHome(t)
	s.prepare("mkdir -p ~/.cache/git/credential")
	socket := s.home + "/.cache/git/credential/socket"
	listen(t, "unix", socket)
	s.prepare(connect(socket))
	if s.layers.Landlock >= landlockSockets {
		s.fails(connect(socket))
	}
	s.beforeSockets()
	s.fails(connect(socket))
}

func TestACommandSetsNoOtherProcesssLimits(t *testing.T) {
	s := atHome(t)
	if _, err := exec.LookPath("prlimit"); err != nil || !s.layers.Seccomp {
		t.Skip("it needs prlimit and seccomp")
	}
	users := testkit.Start(t, exec.Command("sleep", "1000")).Cmd.Process.Pid
	s.works("ulimit -n 100", "prlimit --nofile=100 true", fmt.Sprint("prlimit --nofile --pid ", users))
	s.fails(fmt.Sprintf("prlimit --locks=%d --rss=%d --pid %d", s.mark, markSum-s.mark, users))
	if _, confined := MarkOf(users); confined {
		t.Error("the user's process has been marked")
	}
}

func TestACommandInheritsNoOpenFile(t *testing.T) {
	s := atHome(t)
	fd, err := unix.Open(s.home+"/.netrc", unix.O_RDONLY, 0)
	testkit.Must(t, err)
	defer unix.Close(fd)
	inherited, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD, 100)
	testkit.Must(t, err)
	defer unix.Close(inherited)
	s.fails(fmt.Sprint("cat <&", inherited))
}

func TestAVariableThatNamesTheNullDeviceChangesNothing(t *testing.T) {
	s := atHome(t)
	s.setenv("KUBECONFIG", os.DevNull)
	s.setenv("SSH_AUTH_SOCK", os.DevNull)
	s.mode = ReadOnly
	shared, err := os.CreateTemp("/dev/shm", "sandbox-test-")
	if err != nil {
		t.Skip(err)
	}
	defer os.Remove(shared.Name())
	defer shared.Close()
	s.fails("cat " + shared.Name()) // as all else in /dev
	s.beforeSockets()
	s.works("echo x >/dev/null")
}

func TestTheFolderOfADesktopsSockets(t *testing.T) {
	desktop := func(t *testing.T, script string) *scene {
		s := atHome(t)
		s.beforeSockets()
		s.prepare("mkdir -p ~/run/keyring && cd ~/run && " + script)
		s.setenv("XDG_RUNTIME_DIR", s.home+"/run")
		s.setenv("SSH_AUTH_SOCK", s.home+"/run/keyring/ssh")
		listen(t, "unix", s.home+"/run/keyring/ssh")
		listen(t, "unix", s.home+"/run/bus")
		return s
	}
	t.Run("has the SSH agent's", func(t *testing.T) {
		s := desktop(t, "true")
		s.works("true")
		s.fails(connect(s.home+"/run/keyring/ssh"), connect(s.home+"/run/bus"))
	})
	t.Run("has the temporary folder, and the way to Node", func(t *testing.T) {
		s := desktop(t, "mkdir tmp fnm_multishells && ln -s /bin fnm_multishells/1")
		s.setenv("TMPDIR", s.home+"/run/tmp")
		s.works("touch ~/run/tmp/a", "~/run/fnm_multishells/1/true")
		s.fails(connect(s.home+"/run/keyring/ssh"), connect(s.home+"/run/bus"))
	})
	t.Run("is the temporary folder", func(t *testing.T) {
		s := desktop(t, "touch a")
		s.setenv("TMPDIR", s.home+"/run")
		s.works("cat ~/run/a && touch ~/run/b")
		s.fails(connect(s.home + "/run/keyring/ssh"))
	})
}

func TestWhatIsHiddenMayLieInWhatIsHidden(t *testing.T) {
	s := newScene(t, "/tmp")
	s.needsMounts()
	s.prepare("mkdir -p ~/.midturn/sessions/p && echo SECRET >~/.midturn/sessions/p/s")
	s.Hidden = []string{s.AgentDir + "/sessions", s.AgentDir + "/sessions/p/s"}
	s.works("cat ~/.midturn/skills/a")
	s.fails("cat ~/.midturn/sessions/p/s")
}

func TestTheLayersClaimNoMoreThanHolds(t *testing.T) {
	for want, l := range map[string]Layers{
		"guards writes, credentials, Git's hooks and agents' settings, Unix sockets, signals":                                                                           {Landlock: 9, Seccomp: true, namespaces: 1},
		"guards writes, credentials, Unix sockets, signals; this system cannot guard Git's hooks and agents' settings, credentials in writable folders, your terminals": {Landlock: 9, Seccomp: true},
		"guards writes, credentials, Git's hooks and agents' settings; this system cannot guard Unix sockets, signals, the network":                                     {Landlock: 6, namespaces: 1},
		"guards writes, credentials, Git's hooks and agents' settings; this system cannot guard Unix sockets, signals, emptying a file":                                 {Landlock: 2, Seccomp: true, namespaces: 1},
	} {
		if got := l.String(); got != want {
			t.Errorf("%#v says: %s", l, got)
		}
	}
}

func TestOlderLandlocksLetOrdinaryWorkThrough(t *testing.T) {
	for _, version := range []int{1, landlockMoves, landlockSignals} {
		s := atHome(t)
		s.layers.Landlock = min(s.layers.Landlock, version)
		s.works("echo x >f && mkdir d && mv f d && git add d && git commit -qm one")
		s.fails("cat ~/.netrc", "echo x >>~/notes/a")
	}
}

func TestCommandsLeaveNoDescriptorOrGoroutine(t *testing.T) {
	s := atHome(t)
	s.Loopback = s.layers.Seccomp
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a collection would close what was forgotten
	count := func() (files, supervisors int) {
		open, _ := filepath.Glob("/proc/self/fd/*")
		stacks := make([]byte, 1<<20)
		return len(open), bytes.Count(stacks[:runtime.Stack(stacks, true)], []byte("supervisor.serve("))
	}
	s.works("true")
	before, _ := count()
	for range 5 {
		s.works("true")
		tooLong := s.command(strings.Repeat("x", 1<<20))
		nowhere := s.command("true")
		nowhere.Dir = s.Dir + "/none"
		if s.start(tooLong) == nil || s.start(nowhere) == nil {
			t.Fatal("it has started")
		}
	}
	testkit.Eventually(t, "all to be closed", func() bool {
		files, supervisors := count()
		return files <= before && supervisors == 0
	})
}

// The page must change when one of these does.
func TestWhatTheDocsSayIsNotStopped(t *testing.T) {
	s := atHome(t)
	s.works("chmod 600 ~/notes/a", "touch -c -d 2020-01-01 ~/notes/a", "ls ~/.ssh", "cat /proc/$PPID/cmdline",
		"mkdir .cursor && touch .cursor/mcp.json", "git init -q nested && touch nested/.git/hooks/pre-commit", "echo . >.git/commondir")
}
