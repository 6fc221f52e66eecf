package app_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/permissions"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
)

func TestARuleIsOfferedOnlyIfNoHookAsksToo(t *testing.T) {
	for want, verdict := range map[int]error{2: nil, 0: midturn.NeedApproval("make")} {
		hook := midturn.Extension{Name: "mine", BeforeCall: func(context.Context, *midturn.Session, llm.Call) error { return verdict }}
		opts := workspace.Options{
			Dir: t.TempDir(), AgentDir: t.TempDir(), Model: llmtest.Script(llmtest.Use("bash", `{"command":"make"}`)),
			AskFirst: func() bool { return true }, Extensions: []midturn.Extension{hook},
		}
		path := filepath.Join(t.TempDir(), "s.jsonl")
		for _, when := range []string{"at first", "after a restart"} {
			a, err := app.Launch(t.Context(), opts, app.Target{Ref: path})
			testkit.Must(t, err)
			s := a.Current()
			if len(s.Calls()) == 0 {
				_, err = s.Send(t.Context(), midturn.Input{Text: "go"})
				testkit.Must(t, err)
				testkit.Eventually(t, "the ask", func() bool { return s.State().Waiting })
			}
			if got := s.Grants(s.Calls()[0]); len(got) != want {
				t.Errorf("%s: the grants are %v, want %d", when, got, want)
			}
			testkit.Must(t, a.Close())
		}
	}
}

func TestARuleFromAChildsAskHoldsForTheTree(t *testing.T) {
	run := llmtest.Use("bash", `{"command":"uname"}`)
	model := llmtest.Script(llmtest.Use("agent", `{"description":"job","prompt":"task"}`), run, run, llmtest.Say("report"), run, llmtest.Say("done"))
	a, err := app.Launch(t.Context(), workspace.Options{Dir: t.TempDir(), AgentDir: t.TempDir(), Model: model, Ask: []string{"bash"}}, app.Target{Unsaved: true})
	testkit.Must(t, err)
	defer a.Close()
	s := a.Current()
	_, err = s.Send(t.Context(), midturn.Input{Text: "go"})
	testkit.Must(t, err)
	testkit.Eventually(t, "the ask", func() bool { return s.State().Waiting })
	calls := s.Calls()
	ask := calls[slices.IndexFunc(calls, func(c midturn.RunningCall) bool { return c.Ask != nil })]
	testkit.Must(t, s.Grant(ask, s.Grants(ask)[0]))
	_, err = s.Allow(t.Context(), ask.Call.ID)
	testkit.Must(t, err)
	testkit.Eventually(t, "the last request, with no other ask", func() bool { return len(model.Requests()) == 6 })
}

// asked returns a session whose model makes these calls one after another, once the first has asked.
func asked(t *testing.T, agentDir string, calls ...llmtest.Reply) (*app.Session, *llmtest.Model) {
	model := llmtest.Script(append(calls, llmtest.Say("done"))...)
	a, err := app.Launch(t.Context(), workspace.Options{Dir: t.TempDir(), AgentDir: agentDir, Model: model}, app.Target{Unsaved: true})
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, a.Close()) })
	s := a.Current()
	_, err = s.Send(t.Context(), midturn.Input{Text: "go"})
	testkit.Must(t, err)
	testkit.Eventually(t, "the ask", func() bool { return s.State().Waiting })
	return s, model
}

func TestOnlyARuleForThatOpensTheSandboxForACommand(t *testing.T) {
	agentDir := t.TempDir()
	testkit.WriteFile(t, filepath.Join(agentDir, "settings.json"), `{"permissions": {"allow": ["*", "bash", "bash(*)", "unsand*"]}}`)
	s, _ := asked(t, agentDir, llmtest.Use("bash", `{"command":"git push origin","unsandboxed":true}`))
	call := s.Calls()[0]
	want := []permissions.Grant{
		{Rule: "unsandboxed(git push origin)", ForSession: true}, {Rule: "unsandboxed(git push origin)"}, {Rule: "unsandboxed(git push *)", Wide: true},
	}
	if got := s.Grants(call); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	for _, rule := range []string{"*", "bash", "bash(git push *)", "unsandboxed(git pull *)"} {
		if s.Grant(call, permissions.Grant{Rule: rule, ForSession: true}) == nil {
			t.Errorf("%s was taken", rule)
		}
	}
}

func TestAFolderOpensForOneSessionAndWithoutWhatItHides(t *testing.T) {
	write := func(path string) llmtest.Reply { return llmtest.Use("write", `{"path":"`+path+`","content":"a"}`) }
	edit := llmtest.Use("edit", `{"path":".vscode/a","edits":[{"oldText":"a","newText":"b"}]}`)
	s, model := asked(t, t.TempDir(), write(".vscode/a"), edit, write(".vscode/deep/b"), write(".vscode/deep/.git/config"))
	call := s.Calls()[0]
	if err := s.Grant(call, permissions.Grant{Rule: "write(.vscode/**)"}); err == nil || !strings.Contains(err.Error(), "sandboxWritable") {
		t.Errorf("saving it: %v", err)
	}
	if s.Grant(call, permissions.Grant{Rule: "write", ForSession: true}) == nil {
		t.Error("a rule with no path was taken")
	}
	testkit.Must(t, s.Grant(call, s.Grants(call)[1]))
	_, err := s.Allow(t.Context(), call.Call.ID)
	testkit.Must(t, err)
	testkit.Eventually(t, "the ask of the last call", func() bool { return len(model.Requests()) == 4 && s.State().Waiting })
	if got := testkit.ReadFile(t, filepath.Join(s.Workspace.Dir, ".vscode/a")); got != "b" {
		t.Errorf("the file has %q", got)
	}
}

func TestNoWildcardOpensCredentials(t *testing.T) {
	agentDir := t.TempDir()
	key := testkit.WriteFile(t, filepath.Join(agentDir, "notes"), "text")
	s, _ := asked(t, agentDir, llmtest.Use("read", fmt.Sprintf(`{"path":%q}`, key)))
	call := s.Calls()[0]
	if got := s.Grants(call); len(got) != 1 || got[0].Wide || !got[0].ForSession {
		t.Errorf("got %v", got)
	}
	if s.Grant(call, permissions.Grant{Rule: "read(" + filepath.ToSlash(agentDir) + "/**)", ForSession: true}) == nil {
		t.Error("the folder was opened")
	}
}
