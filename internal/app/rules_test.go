package app_test

import (
	"context"
	"path/filepath"
	"slices"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
)

func TestARuleIsOfferedOnlyIfNoHookAsksToo(t *testing.T) {
	for want, verdict := range map[string]error{"bash(make)": nil, "": midturn.NeedApproval("make")} {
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
			if got := s.RuleFor(s.Calls()[0]); got != want {
				t.Errorf("%s: the rule is %q, want %q", when, got, want)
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
	testkit.Must(t, s.Guard.Save(s.RuleFor(ask)))
	_, err = s.Allow(t.Context(), ask.Call.ID)
	testkit.Must(t, err)
	testkit.Eventually(t, "the last request, with no other ask", func() bool { return len(model.Requests()) == 6 })
}
