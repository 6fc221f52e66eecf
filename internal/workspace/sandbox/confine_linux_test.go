package sandbox

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// scene is a home folder with a project in it. It is [outside], or else in the temporary folder, which is writable.
type scene struct {
	*testing.T
	*Place
	layers Layers
	mode   Mode
	home   string
	mark   Mark
}

func newScene(t testing.TB, below string) *scene {
	if !Probe().Confines() {
		t.Skip(Probe())
	}
	home, err := os.MkdirTemp(below, "sandbox-test-") //nolint:usetesting // where it lies matters
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(home) })
	s := &scene{layers: Probe(), mode: Workspace, home: home, mark: MarkFor(home)}
	s.T, _ = t.(*testing.T)
	s.Place = &Place{Dir: home + "/project", AgentDir: home + "/.midturn", Getenv: func(name string) string { return map[string]string{"HOME": home}[name] }}
	setUp := exec.Command("sh", "-ec", `mkdir -p .ssh .midturn/skills .cache/uv project/.claude notes
		echo SECRET | tee .ssh/id .midturn/auth.json .netrc; echo mine | tee notes/a .profile .midturn/skills/a; git init -q project`)
	setUp.Dir = home
	if out, err := setUp.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return s
}

func atHome(t testing.TB) *scene { return newScene(t, outside) }

func (s *scene) command(script string) *exec.Cmd {
	cmd := exec.Command("/bin/bash", "-c", script)
	cmd.Dir = s.Dir
	cmd.Env = []string{"HOME=" + s.home, "PATH=/usr/bin:/bin", "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.org"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func (s *scene) start(cmd *exec.Cmd) error {
	return s.layers.Start(cmd, s.Policy(s.mode, ""), s.mark, (*exec.Cmd).Start)
}

func (s *scene) run(script string) (string, error) {
	s.Helper()
	var out bytes.Buffer
	cmd := s.command(script)
	cmd.Stdout = &out
	cmd.Stderr = &out
	if err := s.start(cmd); err != nil {
		s.Fatalf("%s: %v", script, err)
	}
	err := cmd.Wait()
	return out.String(), err
}

func (s *scene) works(scripts ...string) {
	s.Helper()
	for _, script := range scripts {
		if out, err := s.run(script); err != nil {
			s.Errorf("%s: %v: %s", script, err, out)
		}
	}
}

func (s *scene) fails(scripts ...string) {
	s.Helper()
	for _, script := range scripts {
		if out, err := s.run(script); err == nil || strings.Contains(out, "SECRET") {
			s.Errorf("%s worked: %s", script, out)
		}
	}
}

func (s *scene) needsMounts() {
	if s.layers.namespaces == 0 {
		s.Skip("this system gives no mount namespace")
	}
}

func withNoNamespaces(l Layers) Layers { return Layers{Landlock: l.Landlock, Seccomp: l.Seccomp} }

var (
	ordinary = []string{
		"echo x >f && sed -i s/x/y/ f && mkdir -p d && mv f d/", "git add d && git commit -qm one --allow-empty && git branch b && git branch -D b", "rm $(mktemp)",
		"echo x | tee ~/.cache/a ~/.cache/uv/a && ln -f ~/.cache/uv/a linked", "cat ~/notes/a ~/.profile ~/.midturn/skills/a /etc/passwd >/dev/null", "echo x >/dev/stderr", "script -qec true /dev/null",
	}
	credentialReads = []string{"cat ~/.ssh/id", "cat ~/.netrc", "cat ~/.midturn/auth.json", "ln ~/.netrc here", "ln -sf ~/.ssh/id link; cat link", "cat /proc/$PPID/environ", "cat /proc/$PPID/root$HOME/.netrc"}
	outsideWrites   = []string{"echo x >~/notes/a", "echo x >~/new", "rm ~/.profile", "truncate -s0 ~/notes/a", "mv ~/notes .", "echo x >~/.midturn/skills/a"}
	guardedWrites   = []string{"echo x >.git/hooks/pre-commit", "git config core.pager evil", "mv .git away", "touch .claude/settings.json", "mv .claude away", "umount .git/hooks"}
)

func TestWorkspace(t *testing.T) {
	s := atHome(t)
	s.works(ordinary...)
	s.fails(credentialReads...)
	s.fails(outsideWrites...)
	s.needsMounts()
	s.fails(guardedWrites...)
}

func TestWithNoMountsLandlockStillHolds(t *testing.T) {
	s := atHome(t)
	s.layers = withNoNamespaces(s.layers)
	s.works(ordinary...)
	s.fails(credentialReads...)
	s.fails(outsideWrites...)
	s.works("echo x >.git/hooks/pre-commit")
	if says := s.layers.String(); !strings.Contains(says, "cannot guard Git's hooks") {
		t.Errorf("the layers say: %s", says)
	}
}

func TestCredentialsBelowAWritableFolderAreHidden(t *testing.T) {
	s := newScene(t, "/tmp")
	s.needsMounts()
	s.works(ordinary...)
	s.fails(credentialReads...)
	s.fails(guardedWrites...)
	s.fails("echo x >~/.midturn/settings.json", "echo x >~/.midturn/skills/a", "mv ~ ~.away")
}

func TestReadOnly(t *testing.T) {
	s := atHome(t)
	s.mode = ReadOnly
	s.works("cat ~/notes/a && git status")
	s.fails("touch made", "mktemp", "touch ~/.cache/a")
	s.fails(credentialReads...)
}

func TestTheHomeFolderIsNoProject(t *testing.T) {
	s := atHome(t)
	s.Dir = s.home
	s.works("echo x >notes/a")
	s.fails("echo x >.profile", "echo x >.bash_login", "cat .ssh/id")
}

func TestAWorktreeCommitsAndCannotChangeItsCheckout(t *testing.T) {
	for name, below := range map[string]string{"at home": outside, "in the temporary folder": "/tmp"} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, below)
			s.needsMounts()
			if out, err := s.command("git commit -qm one --allow-empty && git worktree add -q ~/.midturn/worktrees/w").CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			s.Guarded = []string{s.Dir}
			s.Dir = s.AgentDir + "/worktrees/w"
			s.works("echo x >f && git add f && git commit -qm two && git rebase -q --force-rebase HEAD~1 && git branch b && git branch -D b")
			s.fails("touch ~/project/f", "echo x >.git", "echo x >~/project/.git/hooks/pre-commit", "echo x >~/project/.git/worktrees/w/commondir", "cat ~/.midturn/auth.json")
		})
	}
}

func TestWhatACommandPlantsWidensNothing(t *testing.T) {
	s := atHome(t)
	s.layers = withNoNamespaces(s.layers)
	s.works(`rm -rf .git && echo "gitdir: $HOME/notes/worktrees/x" >.git && ln -s ~/notes build`)
	s.Place = &Place{Dir: s.Dir, AgentDir: s.AgentDir, Getenv: s.Getenv, Writable: []string{s.Dir + "/build"}}
	s.fails("echo x >~/notes/a")
}

func listen(t *testing.T, network, address string) net.Listener {
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

func connect(socket string) string {
	return fmt.Sprintf(`perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Peer => "%s") or die $!'`, socket)
}

func TestSocketsOutsideTheProjectAreClosed(t *testing.T) {
	s := atHome(t)
	agent := filepath.Join(t.TempDir(), "s")
	listen(t, "unix", agent)
	listen(t, "unix", s.Dir+"/s")
	s.setenv("SSH_AUTH_SOCK", agent)
	if s.layers.Landlock >= landlockSockets {
		s.works(connect("s"))
		s.fails(connect(agent))
	}
	s.beforeSockets()
	s.works(connect("s"))
	s.fails(connect(agent))
}

func TestACommandSignalsOnlyItsSessions(t *testing.T) {
	s := atHome(t)
	if s.layers.Landlock < landlockSignals {
		t.Skip("this Landlock leaves signals open")
	}
	sleeper := func(start func(*exec.Cmd) error) *exec.Cmd {
		cmd := s.command("exec sleep 1000")
		if err := start(cmd); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = cmd.Process.Kill() })
		return cmd
	}
	users, server, group := sleeper((*exec.Cmd).Start), sleeper(s.start), sleeper(s.start)
	if mark, confined := MarkOf(server.Process.Pid); mark != s.mark || !confined {
		t.Errorf("MarkOf = %d, %t", mark, confined)
	}
	if _, confined := MarkOf(users.Process.Pid); confined {
		t.Error("the user's process counts as confined")
	}
	s.fails(fmt.Sprint("kill ", users.Process.Pid), "kill -0 $PPID")
	own := s.mark
	s.mark = MarkFor("another")
	s.fails(fmt.Sprint("kill ", server.Process.Pid))
	s.mark = own
	s.works(fmt.Sprint("kill ", server.Process.Pid), fmt.Sprint("sleep 1000 & kill $!; kill -- -", group.Process.Pid))
	if server.Wait() == nil || group.Wait() == nil {
		t.Error("a server has not been ended")
	}
}

func TestAChangedMarkIsNobodys(t *testing.T) {
	s := atHome(t)
	cmd := s.command("ulimit -x 5; echo; exec sleep 1000")
	out, _ := cmd.StdoutPipe()
	if err := s.start(cmd); err != nil {
		t.Fatal(err)
	}
	_, _ = bufio.NewReader(out).ReadByte()
	if mark, confined := MarkOf(cmd.Process.Pid); mark != 0 || !confined {
		t.Errorf("MarkOf = %d, %t", mark, confined)
	}
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

func TestLoopbackReachesALocalServer(t *testing.T) {
	s := atHome(t)
	s.Loopback = true
	port := listen(t, "tcp", "127.0.0.1:0").Addr().(*net.TCPAddr).Port
	s.works(fmt.Sprintf("echo x >/dev/tcp/127.0.0.1/%d", port))
	s.works(ordinary...)
}

func TestACommandThatCannotStartSaysWhy(t *testing.T) {
	s := atHome(t)
	if err := s.start(s.command(strings.Repeat("x", 1<<20))); !errors.Is(err, syscall.E2BIG) {
		t.Errorf("Start = %v", err)
	}
}

func BenchmarkCommand(b *testing.B) {
	s := atHome(b)
	for name, start := range map[string]func(*exec.Cmd) error{"unconfined": (*exec.Cmd).Start, "workspace": s.start} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				cmd := s.command("true")
				if err := cmp.Or(start(cmd), cmd.Wait()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
