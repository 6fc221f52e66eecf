//go:build unix

package blackbox

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
)

func (m *machine) awaitFile(name string) {
	m.t.Helper()
	testkit.Eventually(m.t, name, func() bool {
		_, err := os.Stat(filepath.Join(m.project, name))
		return err == nil
	})
}

func TestSendNowAndAsideReachPrintModeBehindACommand(t *testing.T) {
	t.Parallel()
	m, model := newMachine(t), testkit.NewModel(t, nil)
	open := testkit.Gate(t, filepath.Join(m.project, "gate"))
	agent := m.start(m.command(append(model.Flags(), "-p", "task")...))
	model.Next().Bash("echo once >>started; cat gate")
	m.awaitFile("started")

	side := m.start(m.command("send", "--aside", "why?"))
	req := model.Next()
	contains(t, req.Chat().Last().Content.Text, "side question", "why?")
	req.Finish("because")
	equal(t, side.Exits(0), "because\n")

	question := m.start(m.command("send", "--now", "--wait", "how far?"))
	req = model.Next()
	told := req.Chat().Messages
	equal(t, len(told), 5) // with nothing of the side question
	contains(t, told[3].Content.Text, "still under way")
	equal(t, told[4].Content.Text, "how far?")
	req.Finish("half way")
	equal(t, question.Exits(0), "half way\n")

	open()
	req = model.Next()
	contains(t, req.Chat().Last().Content.Text, "(bash) has ended.", "opened")
	req.Finish("all done")
	equal(t, agent.Exits(0), "all done\n")
	equal(t, testkit.ReadFile(t, filepath.Join(m.project, "started")), "once\n")
}

func TestTheModelStartsAJobAndWaitsForIt(t *testing.T) {
	t.Parallel()
	m, model := newMachine(t), testkit.NewModel(t, nil)
	open := testkit.Gate(t, filepath.Join(m.project, "gate"))
	agent := m.start(m.command(append(model.Flags(), "-p", "task")...))
	model.Next().Call("bash", `{"command":"cat gate; exit 3","background":true}`)
	req := model.Next()
	contains(t, req.Chat().Last().Content.Text, "as the job call_1.", "Nothing waits for it")
	req.Call("job", `{"action":"wait","id":"call_1"}`)
	open()
	req = model.Next()
	equal(t, len(req.Chat().Messages), 6) // and so no notice as well
	contains(t, req.Chat().Last().Content.Text, "opened", "exited with code 3")
	req.Finish("it failed")
	equal(t, agent.Exits(0), "it failed\n")
}

// The job has a child that ignores SIGTERM, and all its processes hold a pipe open.
const stubborn = `exec 3>held; (trap '' TERM; touch started; sleep 600) & wait`

func TestNoJobOutlivesAnOrderlyExit(t *testing.T) {
	t.Parallel()
	// Each starts an agent on a task, and returns how to send it an input and how to end it.
	type agent struct {
		to  []string
		end func()
	}
	printing := func(m *machine, flags []string) *testkit.Process {
		return m.start(m.command(append(flags, "-p", "task")...))
	}
	for name, c := range map[string]struct {
		detached bool
		start    func(*machine, []string) agent
	}{
		"print mode ends": {true, func(m *machine, flags []string) agent {
			p := printing(m, flags)
			return agent{end: func() { equal(m.t, p.Exits(0), "going on\n") }}
		}},
		"print mode gets a signal": {false, func(m *machine, flags []string) agent {
			p := printing(m, flags)
			return agent{end: func() {
				p.Signal(syscall.SIGTERM)
				p.Exits(143)
				equal(m.t, p.Stdout(), "")
			}}
		}},
		"RPC's input ends": {true, func(m *machine, flags []string) agent {
			p, input, output := testkit.StartPiped(m.t, m.command(append(flags, "--mode", "rpc")...))
			fmt.Fprintln(input, `{"type":"prompt","message":"task"}`)
			return agent{end: func() {
				input.Close()
				_, _ = io.Copy(io.Discard, output)
				p.Exits(0)
			}}
		}},
		"the server's deadline passes": {false, func(m *machine, flags []string) agent {
			s := m.serve(append(flags, "--shutdown-timeout", "1ms")...)
			s.must("POST", "", `{"id":"a"}`)
			s.must("POST", "/a/inputs", `{"message":"task"}`)
			return agent{[]string{"--url", s.url}, s.stop}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, model := newMachine(t), testkit.NewModel(t, nil)
			path := filepath.Join(m.project, "held")
			testkit.Must(t, syscall.Mkfifo(path, 0o600))
			held, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
			testkit.Must(t, err)
			defer syscall.Close(held)
			alive := func() bool {
				_, err := syscall.Read(held, make([]byte, 1)) // it is at its end once no writer is left
				return err != nil
			}

			a := c.start(m, model.Flags())
			model.Next().Bash("exec 3>held; sleep 600 &") // what a finished command leaves behind holds the pipe too
			model.Next().Call("bash", fmt.Sprintf(`{"command":%q,"background":%t}`, stubborn, c.detached))
			m.awaitFile("started")
			equal(t, alive(), true)
			if c.detached {
				model.Next().Finish("going on")
			} else {
				question := m.start(m.command(append([]string{"send", "--now", "--wait", "how far?"}, a.to...)...))
				model.Next().Finish("half way")
				question.Exits(0)
			}
			a.end()
			testkit.Eventually(t, "the job's processes to die", func() bool { return !alive() })
		})
	}
}
