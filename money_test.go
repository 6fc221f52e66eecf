package midturn_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

// dollarAReply answers the input "delegate" with a call of the tool helper, and all else with words.
func dollarAReply() *llmtest.Model {
	return &llmtest.Model{Price: llm.Cost{Output: 1e6}, Respond: func(_ context.Context, req *llm.Request) llmtest.Reply {
		reply := llmtest.Say(strings.Repeat("word ", 100))
		if slices.Contains(llmtest.Heard(req), "delegate") {
			reply = llmtest.Use("helper", `{"description":"d","prompt":"help"}`)
		}
		reply.Usage.Output = 1
		return reply
	}}
}

func helper() []tool.Tool { return []tool.Tool{midturn.Delegate("helper", "Helps.", midturn.Config{})} }

func TestABudgetHoldsForASessionsWholeLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model, store := dollarAReply(), new(journal.Memory)
		open := func(budget float64) *midturn.Session {
			return hosted(t, store, midturn.Config{Model: model, Tools: helper(), Limits: midturn.Limits{Budget: budget}, Compaction: midturn.Compaction{KeepRecentTokens: 1}})
		}
		s := open(2)
		if _, err := answerTo(t, s, midturn.Input{ID: "a", Text: "delegate"}); !errors.Is(err, midturn.ErrHeld) || !errors.Is(err, midturn.ErrLimit) || s.State().Stopped != midturn.Limited {
			t.Errorf("the run ended with %v, as %q", err, s.State().Stopped)
		}
		testkit.Must(t, s.Close())

		s = open(2)
		resumeErr := s.Resume(t.Context())
		synctest.Wait()
		_, sendErr := s.Send(t.Context(), midturn.Input{Text: "more"})
		_, asideErr := s.Aside(t.Context(), "and?")
		_, compactErr := s.Compact(t.Context(), "")
		for _, err := range []error{resumeErr, sendErr, asideErr, compactErr} {
			if !errors.Is(err, midturn.ErrLimit) {
				t.Errorf("got %v, want ErrLimit", err)
			}
		}
		if receipt, err := s.Send(t.Context(), midturn.Input{ID: "a", Text: "delegate"}); !receipt.Duplicate || len(model.Requests()) != 2 {
			t.Errorf("a resend gets %v, after %d requests", err, len(model.Requests()))
		}
		_, err := s.Reset(t.Context())
		testkit.Must(t, err)
		testkit.Must(t, s.Close())

		s = open(4)
		var asking sync.WaitGroup
		for range 20 {
			asking.Go(func() { _, _ = s.Aside(t.Context(), "and?") })
		}
		if asking.Wait(); len(model.Requests()) != 4 {
			t.Errorf("%d requests with a higher budget", len(model.Requests()))
		}
	})
}

func TestABudgetCountsWhatAProviderDoesNotReport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model := &llmtest.Model{Price: llm.Cost{Output: 1e6}, Respond: func(context.Context, *llm.Request) llmtest.Reply { return llmtest.Say("some words") }}
		s := hosted(t, nil, midturn.Config{Model: model, Limits: midturn.Limits{Budget: 1}})
		mustAnswer(t, s, "one")
		if _, err := s.Send(t.Context(), midturn.Input{Text: "two"}); !errors.Is(err, midturn.ErrLimit) {
			t.Errorf("got %v", err)
		}
		if _, err := midturn.Open(t.Context(), midturn.Config{Model: model, Fallback: llmtest.Script(), Limits: midturn.Limits{Budget: 1}}); !errors.Is(err, midturn.ErrInvalid) {
			t.Errorf("a fallback with no price: %v", err)
		}
	})
}

func TestABudgetStopsASummaryBetweenItsPieces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := new(journal.Memory)
		s := hosted(t, store, midturn.Config{Model: dollarAReply()})
		for _, word := range []string{"one ", "two ", "three ", "four ", "five "} {
			mustAnswer(t, s, strings.Repeat(word, 2000))
		}
		testkit.Must(t, s.Close())

		small := dollarAReply()
		small.ContextWindow = 4000
		s = hosted(t, store, midturn.Config{Model: small, Limits: midturn.Limits{Budget: 6}, Compaction: midturn.Compaction{KeepRecentTokens: 1}})
		if _, err := s.Compact(t.Context(), ""); !errors.Is(err, midturn.ErrLimit) || len(small.Requests()) != 1 || s.Usage().Cost.Total() != 6 {
			t.Errorf("got %v after %d requests, with $%v spent", err, len(small.Requests()), s.Usage().Cost.Total())
		}
	})
}

func TestABudgetCountsASummaryOfUnknownUsage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := new(journal.Memory)
		s := hosted(t, store, midturn.Config{Model: dollarAReply(), Compaction: midturn.Compaction{KeepRecentTokens: 1}})
		mustAnswer(t, s, "one")
		mustAnswer(t, s, "two")
		silent := llmtest.Script(llmtest.Say("a summary of some words"))
		silent.Price = llm.Cost{Output: 1e6}
		testkit.Must(t, s.SetModel(t.Context(), silent))
		_, err := s.Compact(t.Context(), "")
		testkit.Must(t, err)
		testkit.Must(t, s.Close())

		s = hosted(t, store, midturn.Config{Model: silent, Limits: midturn.Limits{Budget: 3}})
		if _, err := s.Send(t.Context(), midturn.Input{Text: "three"}); !errors.Is(err, midturn.ErrLimit) {
			t.Errorf("got %v", err)
		}
	})
}

func TestASummaryThatCameWholeAndFailedIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		halted := llmtest.Reply{Err: llmx.Whole{Err: &llm.Error{Kind: llm.Transient, Message: "halted"}}}
		model := llmtest.Script(llmtest.Say("one"), llmtest.Say("two"), halted, llmtest.Say("a summary"))
		s := hosted(t, nil, midturn.Config{Model: model, Compaction: midturn.Compaction{KeepRecentTokens: 1}})
		mustAnswer(t, s, "one")
		mustAnswer(t, s, "two")
		if _, err := s.Compact(t.Context(), ""); err != nil || s.Usage().Requests != 4 {
			t.Errorf("got %v, with %d requests counted", err, s.Usage().Requests)
		}
	})
}

func TestABudgetThatIsSpentAtAnOverflowCutsNothingShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		use, overflow := llmtest.Use("fetch", `{}`), llmtest.Say(strings.Repeat("word ", 200))
		overflow.Err = &llm.Error{Kind: llm.Overflow, Message: "too long"}
		model := llmtest.Script(llmtest.Say("hello"), use, overflow)
		model.Price = llm.Cost{Output: 1e6}
		fetch := tool.Func("fetch", "Fetches.", func(context.Context, struct{}) (string, error) { return strings.Repeat("word ", 9000), nil })
		store := new(journal.Memory)
		s := hosted(t, store, midturn.Config{Model: model, Tools: []tool.Tool{fetch}, Limits: midturn.Limits{Budget: 100}, Compaction: midturn.Compaction{KeepRecentTokens: 1}})
		mustAnswer(t, s, "hello")
		_, err := answerTo(t, s, midturn.Input{Text: "fetch it"})
		if s.State().Stopped != midturn.Limited || strings.Contains(storedText(t, store), "context_edit") {
			t.Errorf("the run ended with %v, as %q, or a result was shortened", err, s.State().Stopped)
		}
	})
}

func TestChargesAddUpToTheUsage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var told []string
		var dollars float64
		bill := midturn.Extension{Name: "bill", OnUsage: func(_ context.Context, s *midturn.Session, c midturn.Charge) {
			told = append(told, fmt.Sprint(c.Purpose, " ", s.Parent() != nil))
			dollars += c.Usage.Cost.Total()
		}}
		s := hosted(t, nil, midturn.Config{Model: dollarAReply(), Tools: helper(), Extensions: []midturn.Extension{bill}, Compaction: midturn.Compaction{KeepRecentTokens: 1}})
		mustAnswer(t, s, "delegate")
		mustAnswer(t, s, "thanks")
		_, err := s.Aside(t.Context(), "and?")
		testkit.Must(t, err)
		_, err = s.Compact(t.Context(), "")
		testkit.Must(t, err)
		want := []string{"turn false", "turn true", "turn false", "turn false", "aside false", "summary false"}
		if total := s.Usage().Cost.Total(); !slices.Equal(told, want) || dollars != 6 || total != 6 {
			t.Errorf("$%v of $%v in %q", dollars, total, told)
		}
	})
}

func TestAFallbackFinishesTheRun(t *testing.T) {
	for kind, tries := range map[llm.ErrorKind]int{llm.Transient: 4, llm.Quota: 1, llm.Auth: 1} {
		synctest.Test(t, func(t *testing.T) {
			gate := make(chan struct{})
			first := &llmtest.Model{Respond: func(context.Context, *llm.Request) llmtest.Reply {
				return llmtest.Reply{Until: gate, Err: &llm.Error{Kind: kind, Status: 500, Message: "it is down"}}
			}}
			second := llmtest.Script(llmtest.Say("a"), llmtest.Say("b"), llmtest.Say("c"))
			second.ID = "second"
			store := new(journal.Memory)
			s := hosted(t, store, midturn.Config{Model: first, Fallback: second})
			var notices []string
			unsubscribe := s.Subscribe(func(e midturn.Event) {
				if notice, ok := e.(midturn.Notice); ok {
					notices = append(notices, notice.Text)
				}
			})
			for _, in := range []midturn.Input{{Text: "task"}, {Text: "sum up", Behavior: midturn.AsFollowUp}, {Text: "shorter", Behavior: midturn.AsSteer}} {
				_, err := s.Send(t.Context(), in)
				testkit.Must(t, err)
			}
			close(gate)
			testkit.Must(t, s.WaitIdle(t.Context()))
			unsubscribe()
			messages := s.Snapshot().Messages
			if heard := llmtest.Heard(second.Requests()[0]); !slices.Equal(heard, []string{"task", "shorter"}) || len(first.Requests()) != tries || messages[len(messages)-1].Model != "second" {
				t.Errorf("%s: after %d tries the fallback heard %q", kind, len(first.Requests()), heard)
			}
			if want := []string{"llmtest/second takes over, since llmtest/scripted failed: it is down"}; !slices.Equal(notices, want) || strings.Contains(storedText(t, store), `"modelId":"second"`) {
				t.Errorf("%s: the notices are %q, or it was stored as the session's model", kind, notices)
			}

			if answer, err := s.Aside(t.Context(), "and?"); err != nil || answer.Text() != "c" {
				t.Errorf("%s: a side question gets %v", kind, err)
			}
			_, err := s.Prompt(t.Context(), midturn.Input{Text: "again"})
			if text := fmt.Sprint(err); len(first.Requests()) != 3*tries || !strings.Contains(text, "no reply left") || !strings.Contains(text, "it is down") {
				t.Errorf("%s: the next run ends with %q, after %d tries in all", kind, text, len(first.Requests()))
			}
		})
	}
}

func TestNoFallbackGetsWhatAHookHasSentElsewhere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		private, fallback := llmtest.Script(), llmtest.Script(llmtest.Say("a"))
		private.ID = "private"
		fallback.ID = "fallback"
		route := midturn.Extension{Name: "route", BeforeRequest: func(_ context.Context, _ *midturn.Session, req *midturn.Request) error {
			if len(private.Requests()) == 0 {
				req.Model = private
			}
			return nil
		}}
		s := hosted(t, nil, midturn.Config{Model: llmtest.Script(), Fallback: fallback, Extensions: []midturn.Extension{route}})
		if _, err := s.Prompt(t.Context(), midturn.Input{Text: "a secret"}); err == nil || len(fallback.Requests()) > 0 {
			t.Errorf("the run ended with %v, and the fallback had %d requests", err, len(fallback.Requests()))
		}
	})
}

func TestAHandlersRefusalIsToldFromItsPanic(t *testing.T) {
	own := errors.New("no cards")
	s := hosted(t, nil, midturn.Config{Model: llmtest.Script(), Extensions: []midturn.Extension{{Name: "x", OnInput: func(_ context.Context, _ *midturn.Session, in midturn.Input) (midturn.Decision, error) {
		if in.Text == "panic" {
			panic("a bug")
		}
		return midturn.Pass(), own
	}}}})
	_, refused := s.Send(t.Context(), midturn.Input{Text: "4111"})
	_, failed := s.Send(t.Context(), midturn.Input{Text: "panic"})
	if !errors.Is(refused, midturn.ErrRefused) || !errors.Is(refused, own) || failed == nil || errors.Is(failed, midturn.ErrRefused) {
		t.Errorf("got %v, and %v", refused, failed)
	}
}
