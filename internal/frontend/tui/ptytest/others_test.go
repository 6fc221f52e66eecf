//go:build unix

package ptytest

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/frontend/tui/rig"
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

func startWithExtension(t *testing.T) (*user, *rig.Exchange) {
	u := newUser(t)
	u.write("../.midturn/extensions/guard", extension)
	return u, u.start().ask("begin")
}

// elsewhere runs midturn in the same folder with no terminal, and returns what it prints.
func (u *user) elsewhere(args ...string) string {
	u.t.Helper()
	out, err := u.atHome(exec.Command(binary, args...)).CombinedOutput()
	if err != nil {
		u.t.Fatalf("midturn %q: %v\n%s", args, err, out)
	}
	return string(out)
}

func TestAnExtensionsCommandRunsWhileBusy(t *testing.T) {
	u, reply := startWithExtension(t)
	u.press("/pi")
	u.sees("▸ /ping Say pong")
	u.press(tab, ctrl('q'))
	u.sees("pong!")
	u.press("next", ctrl('q'))
	u.queueIs("next")
	reply.Finish("Done.")
	u.modelHears("next")
}

func TestSendStartsAnIdleAgentAndQueuesWithItsSource(t *testing.T) {
	u := start(t)
	u.press("my draft")
	u.elsewhere("send", "begin")
	reply := u.modelHears("begin")
	u.sees("▌ send: begin", "esc stop")
	u.elsewhere("send", "--steer", "--source", "ci", "it failed")
	u.queueIs("steer ci: it failed after this reply")
	reply.Finish("Done.")
	u.modelHears("it failed")
	u.sees("▌ steer ci: it failed")
	u.editorHas("my draft")
}

func TestSendFollowsTheUserToANewSession(t *testing.T) {
	u := start(t)
	u.press("/new", enter)
	u.sees("Another session")
	u.elsewhere("send", "hello")
	u.sees("Another session", "▌ send: hello")
}

func TestAStopFromElsewhereGetsTheQueue(t *testing.T) {
	u, _ := startWithQueue(t)
	if out := u.elsewhere("stop"); !strings.Contains(out, "three") {
		t.Errorf("stop printed %q", out)
	}
	u.sees("Stopped.")
	u.queueIs()
}
