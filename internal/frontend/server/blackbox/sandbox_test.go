//go:build unix

package blackbox

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace/sandbox"
)

func newConfinedMachine(t *testing.T) (*machine, *testkit.Model) {
	if why := sandbox.Missing(); why != "" {
		t.Skip(why)
	}
	t.Parallel()
	return newMachine(t), testkit.NewModel(t, nil)
}

// try has the model run a command, and returns its next request with what that printed.
func try(model *testkit.Model, r *testkit.Request, command string) (*testkit.Request, string) {
	r.Bash(command)
	r = model.Next()
	return r, r.Chat().Last().Content.Text
}

func TestACommandInTheSandboxOnlySendsAndOnlyToItsOwnSession(t *testing.T) {
	m, model := newConfinedMachine(t)
	testkit.Repository(t, m.project, nil)
	testkit.WriteFile(t, filepath.Join(m.project, ".git", "hooks", "post-commit"), "#!/bin/sh\nunset MIDTURN_CALLER\nmidturn send --follow-up --id hook lint failed\n")
	otherModel := testkit.NewModel(t, nil)
	other := m.start(m.command(append(otherModel.Flags(), "--session-id", "other", "-p", "task")...))
	otherModel.Next()
	m.start(m.command(append(model.Flags(), "--session-id", "own", "-p", "task")...))

	r, said := try(model, model.Next(), "git commit --allow-empty -m two")
	contains(t, said, "queued hook")
	for _, words := range []string{"stop", "queue", "send --steer --session other x", "send --steer x --pid " + strconv.Itoa(other.Cmd.Process.Pid)} {
		r, said = try(model, r, "midturn "+words)
		contains(t, said, "a command in the sandbox can only send input, and only to its own session", "code 1")
	}
	_, said = try(model, r, "midturn send --interrupt x")
	contains(t, said, "cannot interrupt")
	contains(t, m.run(0, "queue", "--json", "--session", "own"), `"text":"lint failed"`, `"fromAgent":true`)
	equal(t, m.run(0, "queue", "--session", "other"), "")
}

func TestAProjectsHookSendsFromTheSandbox(t *testing.T) {
	m, model := newConfinedMachine(t)
	testkit.WriteFile(t, filepath.Join(m.project, ".claude", "settings.json"), `{"hooks": {"PostToolUse": [{"hooks": [{"command":
		"unset MIDTURN_CALLER; midturn send --follow-up lint failed; midturn queue >&2; exit 2"}]}]}}`)
	m.start(m.command(append(model.Flags(), "--trust", "--session-id", "own", "-p", "task")...))
	_, said := try(model, model.Next(), "true")
	contains(t, said, "a command in the sandbox can only send input")
	contains(t, m.run(0, "queue", "--json", "--session", "own"), `"text":"lint failed"`, `"fromAgent":true`)
}

func TestASubAgentsCommandInTheSandboxSendsToTheSubAgent(t *testing.T) {
	m, model := newConfinedMachine(t)
	testkit.Repository(t, m.project, nil)
	m.start(m.command(append(model.Flags(), "--session-id", "own", "-p", "task")...))
	r := model.Next()
	for _, isolation := range []string{``, `,"isolation":"worktree"`} {
		r.Call("agent", `{"description":"helper","prompt":"help"`+isolation+`}`)
		var said string
		r, said = try(model, model.Next(), "midturn send --steer --session own for the parent")
		contains(t, said, "only to its own session")
		r, said = try(model, r, "midturn send --steer for itself")
		contains(t, said, "for itself")
		r.Finish("helped")
		r = model.Next()
		contains(t, r.Chat().Last().Content.Text, "helped")
	}
}

func TestAHostedCommandGetsNoTokenAndNoOtherSession(t *testing.T) {
	m, model := newConfinedMachine(t)
	const token, key = "the-token-of-this-server", "the-key-of-this-model"
	tokenFile := testkit.WriteFile(t, filepath.Join(m.home, "token.txt"), token)
	store := t.TempDir()
	m.in("below")
	s := m.with("COPY=" + token).serve(append(model.Flags(), "--token-file", tokenFile, "--session-dir", store, "--api-key", key)...)
	s.token = token
	s.must("POST", "", `{"id":"other","meta":"PRIVATE"}`)
	s.must("POST", "", `{"id":"own","cwd":"below"}`)
	s.must("POST", "/own/inputs", `{"message":"task","inputId":"task"}`)

	// Counted, since secrets are also hidden in what a command prints.
	r, said := try(model, model.Next(), "{ env; cat "+tokenFile+" "+store+"/*.jsonl /proc/$PPID/environ /proc/$PPID/cmdline; } 2>&1 | grep -ac -e of-this -e PRIVATE")
	equal(t, strings.Fields(said)[0], "0")
	r, said = try(model, r, "midturn stop --token-file "+tokenFile+" --url "+s.url+"/v1/sessions/other")
	contains(t, said, "cannot read the token", "a command in the sandbox cannot talk to a server")

	r.Call("bash", `{"command":"git push","unsandboxed":true,"reason":"It needs the key."}`)
	contains(t, s.must("GET", "/own/inputs/task/answer", ""),
		`Outside the sandbox: git push\nReason: It needs the key.\nTo allow it for good, add \"unsandboxed(git push)\" to permissions.allow`)
}

func TestNoClientWidensAServersSandbox(t *testing.T) {
	m, model := newConfinedMachine(t)
	store := m.in("store").project
	m.in("store/inner")
	testkit.WriteFile(t, filepath.Join(m.in("below").project, ".midturn", "settings.json"), `{"sandbox":"off"}`)
	s := m.serve(append(model.Flags(), "--sandbox", "read-only", "--session-dir", store)...)
	for creation, why := range map[string]string{`{"sandbox":"off"}`: "sandbox", `{"cwd":"store/inner"}`: "cannot keep commands from"} {
		_, err := s.call("POST", "", creation)
		contains(t, fmt.Sprint(err), "refused with 400", why)
	}
	s.must("POST", "", `{"id":"own","cwd":"below"}`)
	s.must("POST", "/own/inputs", `{"message":"task"}`)
	r, said := try(model, model.Next(), "touch made")
	contains(t, said, "code 1", "It is read-only")
	r.Call("bash", `{"command":"touch made","unsandboxed":true}`)
	contains(t, model.Next().Chat().Last().Content.Text, "the sandbox is read-only")

	contains(t, m.start(m.serveCommand(append(model.Flags(), "--session-dir", ".")...)).Exits(1), "cannot keep commands from", "--sandbox off")
}

// As is the warning that commands cannot be confined.
func TestAWarningOfTheStartIsNotRepeatedForEachFolder(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	testkit.WriteFile(t, filepath.Join(m.home, ".midturn", "settings.json"), `{"sandboxWritable":["*"]}`)
	testkit.WriteFile(t, filepath.Join(m.in("below").project, ".midturn", "settings.json"), `{"sandbox":"off"}`)
	s := m.serve(m.newModel().Flags()...)
	s.must("POST", "", `{}`)
	s.must("POST", "", `{"cwd":"below"}`)
	s.stop()
	equal(t, strings.Count(s.Stderr(), "sandboxWritable: ignored"), 1)
	contains(t, s.Stderr(), "a project can only tighten it")
}
