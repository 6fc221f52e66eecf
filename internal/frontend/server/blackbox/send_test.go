//go:build unix

package blackbox

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/testkit/terminal"
	"github.com/midturn/midturn/internal/wire"
)

// agent is `midturn -p` in the middle of its first reply.
type agent struct {
	*testkit.Process
	*model
	pid string
}

func (m *machine) busyAgent() agent {
	m.t.Helper()
	model := m.newModel()
	p := m.start(m.command(append(model.Flags(), "-p", "task")...))
	m.awaitStreams(model, 1)
	return agent{p, model, fmt.Sprint(p.Cmd.Process.Pid)}
}

// pipe runs midturn with a text on its standard input.
func (m *machine) pipe(text string, args ...string) *testkit.Process {
	cmd := m.command(args...)
	cmd.Stdin = strings.NewReader(text)
	return m.start(cmd)
}

// sendAndWait starts `midturn send --wait`, and returns when its input is queued.
func (m *machine) sendAndWait(id string, args ...string) *testkit.Process {
	p := m.start(m.command(append([]string{"send", "--wait", "--id", id}, args...)...))
	testkit.Eventually(m.t, id+" to be queued", func() bool { return strings.Contains(m.run(0, "queue"), id) })
	return p
}

func (m *machine) socket() string {
	m.t.Helper()
	paths, err := filepath.Glob(filepath.Join(m.sockets, "*"))
	testkit.Must(m.t, err)
	equal(m.t, len(paths), 1)
	return paths[0]
}

func TestSendReachesPrintMode(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	a := m.busyAgent()
	equal(t, m.run(0, "queue"), "")
	contains(t, m.run(1, "send", "hello"), "busy", "--steer, --follow-up, --now or --interrupt")
	equal(t, m.run(0, "send", "--follow-up", "--id", "f", "--source", "ci", "at", "last"), "queued f\n")
	equal(t, m.run(0, "send", "--follow-up", "--id", "f", "at last"), "queued f (sent before; now queued)\n")
	contains(t, m.run(1, "send", "--follow-up", "--id", "f", "other words"), "first sent with other content")
	equal(t, m.run(0, "send", "--steer", "--id", "s", "--json", "first"), `{"disposition":"queued","inputId":"s","state":"queued"}`+"\n")
	equal(t, m.run(0, "queue"), "s  steer  from send  first\nf  followUp  from ci  at last\n")

	waiting := m.sendAndWait("w1", "--steer", "second")
	a.release()
	equal(t, waiting.Exits(0), "echo: second\n")
	equal(t, a.Exits(0), "echo: task\n\necho: first\n\necho: second\n\necho: at last\n")
	left, err := os.ReadDir(m.sockets)
	testkit.Must(t, err)
	equal(t, len(left), 0)
	contains(t, m.run(1, "send", "--steer", "late"), "no agent is running in this folder")
}

func TestAnInterruptIsAnsweredAlthoughTheAgentThenEnds(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	a := m.busyAgent()
	equal(t, m.run(0, "send", "--interrupt", "--wait", "now this"), "echo: now this\n")
	equal(t, a.Exits(0), "echo: now this\n")
}

func TestSendReadsStandardInput(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.busyAgent()
	m.pipe("\uFEFFFAIL a\nFAIL b\r\n", "send", "--steer").Exits(0)
	m.pipe("FAIL c\n", "send", "--steer", "Fix this.", "-").Exits(0)
	unread := m.pipe("FAIL d\n", "send", "--steer", "only this")
	unread.Exits(0)
	contains(t, unread.Stderr(), "standard input is not sent")
	contains(t, m.pipe(" \n", "send", "--steer").Exits(2), "nothing to send")
	contains(t, m.pipe("a\x00b", "send", "--steer").Exits(1), "binary")
	contains(t, m.pipe(strings.Repeat("x", wire.MaxRecord+1), "send", "--steer").Exits(1), "larger than 32 MiB")

	var queue wire.Inputs
	testkit.Must(t, json.Unmarshal([]byte(m.run(0, "queue", "--json")), &queue))
	var texts []string
	for _, in := range queue.Inputs {
		texts = append(texts, in.Text)
	}
	equal(t, strings.Join(texts, "|"), "FAIL a\nFAIL b|Fix this.\n\nFAIL c|only this")
}

func TestStopHandsBackWhole(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	a := m.busyAgent()
	text := "one\n\x1b[31m" + strings.Repeat("two ", 50)
	waiting := m.sendAndWait("w1", "--follow-up", text)
	contains(t, m.run(0, "queue"), `w1  followUp  from send  one ^[[31mtwo two`, "…\n")
	equal(t, m.run(0, "stop"), "returned w1  followUp  from send\n"+text+"\n")
	contains(t, waiting.Exits(1), "w1 was accepted, but has no answer", "handed back")
	contains(t, a.Exits(1), "aborted")
}

func TestSendShowsInTheTerminalUI(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	model := m.newModel()
	onTerminal := func(args ...string) *terminal.Terminal { return terminal.Start(t, m.command(args...), 100, 30) }
	ui := onTerminal(model.Flags()...)
	ui.Sees("mock")
	equal(t, m.run(0, "send", "--steer", "--id", "t", "task"), "started t\n")
	m.awaitStreams(model, 1)
	m.run(0, "send", "--steer", "--source", "ci", "the build is red \x1b]0;title\a")
	ui.Sees("ci: the build is red")

	if screen := onTerminal("stop").Sees(`the build is red \u001b]0;title`); strings.Contains(screen.Raw, "\x1b]0;title") {
		t.Errorf("the terminal was sent %q", screen.Raw)
	}
	onTerminal("queue").Sees("no input is waiting")
	equal(t, m.run(0, "send", "--wait", "now again"), "echo: now again\n")
	ui.Sees("echo: now again")
}

func TestSeveralAgentsAreListedAndNotGuessed(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	a, b := m.busyAgent(), m.busyAgent()
	for _, args := range [][]string{{"send", "--steer", "x"}, {"queue"}, {"stop"}} {
		contains(t, m.run(1, args...), "2 agents", "--pid "+a.pid+"  running in "+m.project, "--pid "+b.pid)
	}
	m.run(0, "send", "--steer", "--pid", b.pid, "for b")
	equal(t, m.run(0, "queue", "--pid", a.pid), "")
	contains(t, m.run(0, "queue", "--pid", b.pid), "for b")
	contains(t, m.run(1, "stop", "--pid", fmt.Sprint(os.Getpid())), "no agent has the process id", "--pid "+a.pid)
}

func TestAnAgentAboveCountsOnlyInItsRepository(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	a, below := m.busyAgent(), m.in("a/b")
	contains(t, below.run(1, "stop"), "no agent is running in this folder", "--pid "+a.pid)
	m.in(".git")
	below.run(0, "send", "--steer", "from below")
	contains(t, m.run(0, "queue"), "from below")

	m.in("a").busyAgent()
	equal(t, below.run(0, "queue"), "") // the nearer one's
	below.in(".git")
	contains(t, below.run(1, "queue"), "no agent is running in this folder")

	linked := *m
	linked.project = filepath.Join(m.home, "link")
	testkit.Must(t, os.Symlink(m.project, linked.project))
	contains(t, linked.with("PWD="+linked.project).run(0, "queue"), "from below")
}

func TestOnlyItsOwnerCanOpenTheSocket(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	testkit.Must(t, os.Remove(m.sockets))
	m.busyAgent()
	for path, want := range map[string]fs.FileMode{m.sockets: 0o700, m.socket(): 0o600} {
		info, err := os.Stat(path)
		testkit.Must(t, err)
		equal(t, info.Mode().Perm(), want)
	}

	// In a folder that others can open, nobody sends or listens, and an agent still works.
	testkit.Must(t, os.Chmod(m.sockets, 0o755))
	contains(t, m.run(1, "send", "--steer", "x"), "a folder of your own with mode 700")
	unreachable := m.busyAgent()
	m.socket()
	unreachable.release()
	equal(t, unreachable.Exits(0), "echo: task\n")
	contains(t, unreachable.Stderr(), "`midturn send` cannot reach this agent", "mode 700")
}

func TestTheSocketOfAKilledAgentIsRemoved(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.busyAgent().Kill()
	stale := m.socket()
	contains(t, m.run(1, "queue"), "no agent is running in this folder: start one")
	if _, err := os.Lstat(stale); err == nil {
		t.Error("the socket is still there")
	}
}

func TestASuspendedAgentIsNamed(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	a := m.busyAgent()
	a.Signal(syscall.SIGSTOP)
	_, err := syscall.Wait4(a.Cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
	testkit.Must(t, err)
	contains(t, m.run(1, "send", "--steer", "x"), "--pid "+a.pid+" does not answer", "fg")
	a.Signal(syscall.SIGCONT)
	equal(t, m.run(0, "queue"), "")
}

func TestSendByURL(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	model := m.newModel()
	s := m.serve(model.Flags()...)
	session := s.url + "/v1/sessions/chat:1"
	contains(t, m.run(1, "send", "--url", s.url, "x"), "the server has no session")
	contains(t, m.run(1, "send", "--url", session, "x"), `no session has the id "chat:1"`)
	s.must("POST", "", `{"id":"chat:1"}`)
	equal(t, m.run(0, "send", "--url", s.url, "--steer", "--id", "t", "task"), "started t\n")
	m.awaitStreams(model, 1)
	s.must("POST", "", `{"id":"chat:2"}`)
	contains(t, m.run(1, "stop", "--url", s.url), "2 sessions", "--url "+session+"  running", "chat:2  idle")

	m.run(0, "send", "--url", session, "--follow-up", "--id", "f", "later")
	equal(t, m.run(0, "queue", "--url", session), "f  followUp  from send  later\n")
	equal(t, m.run(0, "stop", "--url", session+"/"), "returned f  followUp  from send\nlater\n")
	equal(t, m.run(0, "send", "--url", session, "--wait", "now this"), "echo: now this\n")

	wrong := m.with("MIDTURN_TOKEN=not-the-token-of-this-server")
	contains(t, wrong.run(1, "queue", "--url", session), "refused the token")
	wrong.run(0, "queue", "--url", session, "--token-file", testkit.WriteFile(t, filepath.Join(m.home, "token.txt"), "\uFEFF"+s.token+"\r\n"))

	// Only a sender whose input may have arrived is told to resend it.
	unsent := m.run(1, "send", "--url", strings.Replace(session, "http:", "https:", 1), "x")
	equal(t, strings.HasSuffix(unsent, "running at that address\n"), true)
	waiting := m.start(m.command("send", "--url", session, "--wait", "--id", "w1", "cut off"))
	testkit.Eventually(m.t, "w1 to be accepted", func() bool { return strings.Contains(s.must("GET", "/chat:1/messages", ""), "cut off") })
	s.Kill()
	contains(t, waiting.Exits(1), "may have been accepted", "--id w1")
}

func TestWrongCommandLines(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	for line, words := range map[string]string{
		"send":                       "nothing to send",
		"send --steer --interrupt x": "cannot be used together",
		"send --id= x":               "--id is empty",
		"stop --url=":                "--url must look like",
		"stop --url=x --pid=1":       "cannot be used together",
		"stop the tests":             "takes no arguments",
		"serve dinner":               "takes no arguments",
		"serve --listen=:0":          "needs a host and a port",
		"serve --max-sessions=0":     "above zero",
		"serve --demo --model=x":     "cannot be used together",
	} {
		contains(t, m.run(2, strings.Fields(line)...), words)
	}
}
