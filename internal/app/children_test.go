package app_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
)

// withDelegator launches an app whose model obeys "delegate TASK" and "write TEXT", and takes a second over each reply.
func withDelegator(t *testing.T, ask bool, test func(*testing.T, *app.App)) {
	t.Setenv("HOME", t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		model := &llmtest.Model{Respond: func(_ context.Context, req *llm.Request) llmtest.Reply {
			time.Sleep(time.Second)
			switch verb, rest, _ := strings.Cut(strings.Join(llmtest.Heard(req), " "), " "); verb {
			case "delegate":
				return llmtest.Use("agent", `{"description":"helper","prompt":"`+rest+`"}`)
			case "write":
				return llmtest.Use("write", `{"path":"`+rest+`.txt","content":"`+rest+`"}`)
			}
			return llmtest.Say("done")
		}}
		opts := workspace.Options{Dir: t.TempDir(), AgentDir: t.TempDir(), Model: model, AskFirst: func() bool { return ask }}
		a, err := app.Launch(t.Context(), opts, app.Target{ID: "root"})
		testkit.Must(t, err)
		defer func() { testkit.Must(t, a.Close()) }()
		test(t, a)
	})
}

// say sends each prompt, and lets the tree go as far as it can.
func say(t *testing.T, s *app.Session, prompts ...string) {
	t.Helper()
	for _, text := range prompts {
		_, err := s.Send(t.Context(), midturn.Input{Text: text})
		testkit.Must(t, err)
		time.Sleep(time.Minute)
	}
}

func TestARewindUndoesTheEditsOfChildrenSince(t *testing.T) {
	withDelegator(t, false, func(t *testing.T, a *app.App) {
		s := a.Current()
		say(t, s, "delegate write before", "write own", "delegate write after")
		points, err := s.Points(t.Context())
		testkit.Must(t, err)
		_, err = s.Rewind(t.Context(), points[1], tools.PlanUndo(s.Workspace.Dir, points[1].Changes))
		testkit.Must(t, err)
		if left, _ := filepath.Glob(filepath.Join(s.Workspace.Dir, "*.txt")); len(left) != 1 || filepath.Base(left[0]) != "before.txt" {
			t.Errorf("these are left: %q", left)
		}
	})
}

func TestAChildsAskCanBeAllowedForGood(t *testing.T) {
	withDelegator(t, true, func(t *testing.T, a *app.App) {
		s := a.Current()
		say(t, s, "delegate write note")
		calls := s.Calls()
		ask := calls[len(calls)-1]
		testkit.Must(t, s.Grant(ask, s.Grants(ask)[1]))
		_, err := s.Deny(t.Context(), ask.Call.ID, "")
		testkit.Must(t, err)
		time.Sleep(time.Minute)
		say(t, s, "delegate write note")
		if got := testkit.ReadFile(t, filepath.Join(s.Workspace.Dir, "note.txt")); got != "note" {
			t.Errorf("the next child wrote %q", got)
		}
	})
}

func TestChildrenAreListedOnlyUnderTheirParent(t *testing.T) {
	withDelegator(t, false, func(t *testing.T, a *app.App) {
		say(t, a.Current(), "delegate one", "delegate two")
		roots, _ := a.List(t.Context(), wire.Page{})
		first, _ := a.List(t.Context(), wire.Page{Parent: "root", Limit: 1})
		last, _ := a.List(t.Context(), wire.Page{Parent: "root", After: first.Next})
		if len(roots.Sessions) != 1 || len(first.Sessions) != 1 || len(last.Sessions) != 1 {
			t.Fatalf("the pages are %+v, %+v and %+v", roots, first, last)
		}
		if d := last.Sessions[0]; d.Parent != "root" || d.Stopped != midturn.Done || d.ID == first.Sessions[0].ID {
			t.Errorf("the second child is %+v", d)
		}
	})
}

func TestEachOfSeveralRewindsUndoesTheEditsOfChildren(t *testing.T) {
	withDelegator(t, false, func(t *testing.T, a *app.App) {
		say(t, a.Current(), "delegate write a", "delegate write b", "delegate write c")
		for _, last := range []string{"c.txt", "b.txt", "a.txt"} {
			s := a.Current()
			points, err := s.Points(t.Context())
			testkit.Must(t, err)
			point := points[len(points)-1]
			if len(point.Changes) != 1 || point.Changes[0].Path != last {
				t.Fatalf("since %q the changes are %+v", point.Typed, point.Changes)
			}
			_, err = s.Rewind(t.Context(), point, tools.PlanUndo(s.Workspace.Dir, point.Changes))
			testkit.Must(t, err)
		}
	})
}

func TestASessionWhoseOwnIDHasATildeIsNoChild(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chat.jsonl")
	file, err := journal.OpenFile(path)
	testkit.Must(t, err)
	model := llmtest.Script(llmtest.Say("hello"), llmtest.Use("agent", `{"description":"job","prompt":"task"}`), llmtest.Say("report"), llmtest.Say("done"))
	made, err := midturn.Open(t.Context(), midturn.Config{ID: "ann~chat", Model: model, Journal: file})
	testkit.Must(t, err)
	_, err = made.Prompt(t.Context(), midturn.Input{Text: "hi"})
	testkit.Must(t, errors.Join(err, made.Close()))

	a, err := app.Launch(t.Context(), workspace.Options{Dir: t.TempDir(), AgentDir: t.TempDir(), Model: model}, app.Target{Ref: path})
	testkit.Must(t, err)
	defer a.Close()
	_, err = a.Current().Prompt(t.Context(), midturn.Input{Text: "go"})
	testkit.Must(t, err)
	listing, err := a.List(t.Context(), wire.Page{Parent: "ann~chat"})
	if err != nil || len(listing.Sessions) != 1 || listing.Sessions[0].Parent != "ann~chat" {
		t.Errorf("its children are %+v, %v", listing, err)
	}
}
