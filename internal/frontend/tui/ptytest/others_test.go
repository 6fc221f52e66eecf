//go:build unix

package ptytest

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
)

// extension has the command /ping, and refuses inputs that hold a secret.
const extension = `#!/bin/sh
answer() { printf '{"type":"response","id":"%s",%s}\n' "${id%%\"*}" "$1"; }
while read -r line; do
	id=${line#*\"id\":\"}
	case $line in
	*'"type":"hello"'*) answer '"success":true,"data":{"protocol":1,"hooks":["input"],"commands":[{"name":"ping","description":"Say pong"}]}' ;;
	*'"type":"command"'*) echo '{"type":"notify","message":"pong!"}'; answer '"success":true' ;;
	*secret*) answer '"success":false,"error":"keep that to yourself"' ;;
	*'"type":"input"'*) answer '"success":true' ;;
	esac
done
`

func startWithExtension(t *testing.T) (*user, *testkit.Request) {
	u := newUser(t)
	u.write("../.midturn/extensions/guard", extension)
	return u, u.start().ask("begin")
}

// elsewhere runs midturn in the same folder with no terminal, and returns what it prints.
func (u *user) elsewhere(args ...string) string {
	u.t.Helper()
	return testkit.Start(u.t, u.atHome(exec.Command(testkit.Binary(), args...))).Exits(0)
}

func TestAnExtensionsCommandRunsWhileBusy(t *testing.T) {
	u, reply := startWithExtension(t)
	u.Press("/pi")
	u.Sees("▸ /ping Say pong")
	u.Press(tab, ctrl('q'))
	u.Sees("pong!")
	u.Press("next", ctrl('q'))
	u.queueIs("next")
	reply.Finish("Done.")
	u.modelGets("next")
}

func TestSendStartsAnIdleAgentAndQueuesWithItsSource(t *testing.T) {
	u := start(t)
	u.Press("my draft")
	u.elsewhere("send", "begin")
	reply := u.modelGets("begin")
	u.Sees("▌ send: begin", "esc stop")
	u.elsewhere("send", "--steer", "--source", "ci", "it failed")
	u.queueIs("steer ci: it failed after this reply")
	reply.Finish("Done.")
	u.modelGets("it failed")
	u.Sees("▌ steer ci: it failed")
	u.editorHas("my draft")
}

func TestSendFollowsTheUserToANewSession(t *testing.T) {
	u := start(t)
	u.Press("/new", enter)
	u.Sees("Another session")
	u.elsewhere("send", "hello")
	u.Sees("Another session", "▌ send: hello")
}

func TestAStopFromElsewhereGetsTheQueue(t *testing.T) {
	u, _ := startWithQueue(t)
	if out := u.elsewhere("stop"); !strings.Contains(out, "three") {
		t.Errorf("stop printed %q", out)
	}
	u.Sees("Stopped.")
	u.queueIs()
}
