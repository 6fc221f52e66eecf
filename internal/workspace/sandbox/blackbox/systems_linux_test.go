package blackbox

import (
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace/sandbox"
)

func TestWithNoMountsOnlyTheProjectIsUnguarded(t *testing.T) {
	for _, layer := range []string{"namespaces", "mounts"} {
		t.Run(layer, func(t *testing.T) {
			asEachUser(t, func(u *user) {
				u.lacks = layer
				a := u.confined()
				a.commitsAndRebases()
				a.works("touch .git/hooks/pre-commit", "")
				if said := a.process.Stderr(); said != "" {
					u.Errorf("it says: %s", said)
				}
			})
		})
	}
}

func TestReadOnlyNeedsNoNamespace(t *testing.T) {
	if !sandbox.Probe().Seccomp {
		t.Skip(sandbox.Probe())
	}
	for _, layer := range []string{"namespaces", "network namespaces"} {
		t.Run(layer, func(t *testing.T) {
			asEachUser(t, func(u *user) {
				u.lacks = layer
				a := u.confined("--sandbox", "read-only")
				a.works("git log >$TMPDIR/log && cat $TMPDIR/log", "first")
				a.fails("touch a", blame)
			})
		})
	}
}

func TestWithNoSeccompTheNetworkIsNeverLeftOpenInSilence(t *testing.T) {
	asEachUser(t, func(u *user) {
		u.lacks = "seccomp"
		u.confined().works("touch a", "")
		u.start("--sandbox", "read-only").fails("true", "cannot narrow the network")
	})
}

func TestWithNoLandlock(t *testing.T) {
	asEachUser(t, func(u *user) {
		u.lacks = "Landlock"
		a := u.start()
		a.works("touch ~/outside", "")
		if said := a.process.Stderr(); strings.Count(said, "commands are not confined, since this system has no Landlock") != 1 {
			u.Errorf("it says: %s", said)
		}
		a.request.Call("read", `{"path":"~/.ssh/id"}`)
		a.await("Outside the sandbox")

		named := slices.Concat(a.model.Flags(), []string{"--sandbox", "workspace", "-p", "work"})
		if said := testkit.Start(u, u.midturn(named...)).Exits(1); !strings.Contains(said, "--ask bash") {
			u.Errorf("with a mode that was named it says: %s", said)
		}
		a = u.start("--sandbox", "workspace", "--ask", "bash")
		a.begin(bashCall{Command: "true"})
		a.await(`"kind":"approval"`)
	})
}

// inEachMode shows that commands end in the sandbox as they do outside. A narrowed network adds a supervisor.
func inEachMode(t *testing.T, test func(*agent)) {
	t.Parallel()
	for name, settings := range map[string]string{"off": `{"sandbox":"off"}`, "workspace": `{}`, "loopback": `{"sandboxNetwork":"loopback"}`} {
		t.Run(name, func(t *testing.T) {
			if name == "loopback" && !sandbox.Probe().Seccomp {
				t.Skip(sandbox.Probe())
			}
			asEachUser(t, func(u *user) {
				u.write(map[string]string{"../.midturn/settings.json": settings})
				test(u.start())
			})
		})
	}
}

// working has a child in a group of its own, and cleans up as it ends.
func working(name string) string {
	return strings.ReplaceAll(`trap 'echo 1 >NAME.cleaned; exit' TERM; set -m; sleep 600 & echo $! >NAME; wait`, "NAME", name)
}

func (a *agent) hasEnded(name string) {
	a.Helper()
	pid := a.numberIn(name)
	testkit.Eventually(a, name+" to end", func() bool { return !isAlive(pid) })
	a.numberIn(name + ".cleaned")
}

func TestCommandsEndAsTheyDoUnconfined(t *testing.T) {
	inEachMode(t, func(a *agent) {
		a.fails("exit 7", "code 7")
		a.fails("kill -9 $$", "code 137")
		if result, _ := a.call(bashCall{Command: "sleep 600", Timeout: 0.05}); !strings.Contains(result, "timed out") {
			a.Errorf("after its timeout: %s", result)
		}

		a.begin(bashCall{Command: working("aborted")})
		a.numberIn("aborted")
		a.send(`{"type":"abort"}`)
		a.await(`"command":"abort"`)
		a.hasEnded("aborted")

		a.prompt()
		a.begin(bashCall{Command: "mkfifo gate; echo $$ >job; cat gate"})
		a.numberIn("job")
		a.send(`{"type":"background"}`)
		a.await(`"type":"tool_execution_end"`)
		a.model.Next().Finish("waiting")
		a.sh("echo opened >gate")
		a.request = a.model.Next()
		if notice := a.request.Chat().Last().Content.Text; !strings.Contains(notice, "opened") {
			a.Errorf("of the job's end the model hears: %s", notice)
		}

		a.works("("+working("left")+") >/dev/null 2>&1 &", "still runs")
		a.begin(bashCall{Command: "printf 'under %s' way; " + working("running")})
		a.await("under way") // output is read only once the watchdog knows of the command
		a.numberIn("left")
		a.numberIn("running")
		a.process.Kill()
		a.hasEnded("left")
		a.hasEnded("running")
	})
}
