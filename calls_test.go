package midturn_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

func TestACallsIDIsNeverUsedAgain(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		for round := range 3 {
			must(r.Send(ctx, midturn.Input{Text: "task"}))
			r.call("work", "a")
			wantEqual(t, "it keeps its id", r.Snapshot().Calls[0].Call.ID == "a", round == 0)
			check(t, r.Abort(ctx))
			must(r.Reset(ctx))
			if round == 1 {
				r.crash(true)
			}
		}
	})
}

func TestOnlyAMadeUpToolNameIsChangedForTheProvider(t *testing.T) {
	dotted := tool.Func("db.query", "", func(context.Context, struct{}) (string, error) { return "ok", nil })
	inBubble(t, midturn.Config{Tools: []tool.Tool{dotted}}, func(t *testing.T, r *rig) {
		r.send("task", "")
		for name, want := range map[string]string{
			"db.query": "db.query", "multi_tool_use.parallel": "multi_tool_use_parallel", "": "_", "9 lives<|é": "_9_lives___",
			strings.Repeat("x", 65): strings.Repeat("x", 64),
		} {
			r.call(name, "")
			sent, kept := r.lastRequest().Messages, r.Snapshot().Messages
			wantEqual(t, "the call's name", sent[len(sent)-2].Calls()[0].Name, want)
			wantEqual(t, "the result's name", sent[len(sent)-1].ToolName, want)
			wantEqual(t, "the name that is kept", kept[len(kept)-2].Calls()[0].Name, name)
		}
	})
}

func TestAnInputOrResultThatNeverFitsDoesNotEndTheConversation(t *testing.T) {
	huge := strings.Repeat("x", 100<<10)
	dump := tool.Func("dump", "", func(context.Context, struct{}) (string, error) { return huge, nil })
	for _, kind := range []llm.ErrorKind{llm.Overflow, llm.Rejected} {
		for _, first := range []string{huge, "dump"} {
			model := &llmtest.Model{Respond: func(_ context.Context, req *llm.Request) llmtest.Reply {
				switch text := outline(req); {
				case slices.ContainsFunc(req.Messages, func(m *llm.Message) bool { return len(m.Text()) >= len(huge) }):
					return llmtest.Reply{Err: &llm.Error{Kind: kind, Status: 400, Message: "too much"}}
				case text == "dump":
					return llmtest.Use("dump", "{}")
				}
				return llmtest.Say("here")
			}}
			s := must(midturn.Open(ctx, midturn.Config{Model: model, Tools: []tool.Tool{dump}}))
			_, _ = s.Prompt(ctx, midturn.Input{ID: "first", Text: first}) // it fails
			wantEqual(t, "answer", must(must(s.Send(ctx, midturn.Input{Text: "are you there?"})).Wait(ctx)).Text(), "here")
			in, _ := s.Lookup("first")
			wantEqual(t, "the input is kept", in.Text, first)
			check(t, s.Close())
		}
	}
}

func TestASessionOpenedInsideAToolIsNotThatToolsRun(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, outer *rig) {
		errs := make(chan error, 1)
		waits := tool.Func("wait", "", func(ctx context.Context, _ struct{}) (string, error) {
			errs <- outer.WaitIdle(ctx)
			return "", nil
		})
		var inner *midturn.Session
		check(t, outer.Close())
		outer.config.Tools = []tool.Tool{tool.Func("spawn", "", func(ctx context.Context, _ struct{}) (string, error) {
			inner = must(midturn.Open(ctx, midturn.Config{Model: llmtest.Script(llmtest.Use("wait", "{}")), Tools: []tool.Tool{waits}}))
			_, err := inner.Send(ctx, midturn.Input{Text: "task"})
			return "", err
		})}
		outer.open()
		outer.send("task", "")
		outer.call("spawn", "a")
		outer.reply("done")
		check(t, <-errs, inner.Close())
	})
}
