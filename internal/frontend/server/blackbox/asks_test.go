//go:build unix

package blackbox

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
)

func TestAnAskOutlivesAKillAndAShutdown(t *testing.T) {
	t.Parallel()
	m, model := newMachine(t), testkit.NewModel(t, nil)
	flags := append(model.Flags(), "--ask", "bash", "--resume-interrupted", "--shutdown-timeout", "1h")
	s := m.serve(flags...)
	send := func() *testkit.Process {
		return m.start(m.command("send", "--url", s.url, "--wait", "--id", "t", "task"))
	}
	s.must("POST", "", `{"id":"a"}`)
	sender := send()
	model.Next().Bash("echo once >>ran")
	contains(t, sender.Exits(1), "the agent waits for an answer\n  call_1  bash: echo once >>ran\n", "--id t")

	s.Kill()
	s = m.serve(flags...)
	contains(t, s.must("GET", "", ""), `"running":true,"waiting":true`)
	contains(t, s.must("GET", "/a/calls", ""), `"state":"waiting"`)
	s.stop()
	s = m.serve(flags...)
	contains(t, s.must("GET", "", ""), `"running":true,"waiting":true`)
	equal(t, model.Pending(), 0)

	s.must("POST", "/a/calls/call_1/answer", `{"allow":true}`)
	sender = send()
	model.Next().Finish("all done")
	equal(t, sender.Exits(0), "all done\n")
	equal(t, strings.Count(testkit.ReadFile(t, filepath.Join(m.project, "ran")), "once"), 1)
}
