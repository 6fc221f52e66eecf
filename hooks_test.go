package midturn_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

// hosted opens a session on a journal, and closes it with the test.
func hosted(t *testing.T, store journal.Journal, cfg midturn.Config) *midturn.Session {
	t.Helper()
	cfg.Journal, cfg.ID = store, "s"
	s, err := midturn.Open(t.Context(), cfg)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func answerTo(t *testing.T, s *midturn.Session, in midturn.Input) (*llm.Message, error) {
	t.Helper()
	receipt, err := s.Send(t.Context(), in)
	testkit.Must(t, err)
	defer synctest.Wait()
	return receipt.Wait(t.Context())
}

func mustAnswer(t *testing.T, s *midturn.Session, text string) *llm.Message {
	t.Helper()
	answer, err := answerTo(t, s, midturn.Input{ID: text[:min(len(text), 20)], Text: text})
	testkit.Must(t, err)
	return answer
}

func storedText(t *testing.T, store journal.Journal) (text string) {
	for record, err := range store.Read(t.Context(), journal.ReadRequest{}) {
		testkit.Must(t, err)
		text += string(record) + "\n"
	}
	return text
}

// shows fails unless the values print as want.
func shows(t *testing.T, want string, values ...any) {
	t.Helper()
	if got := strings.TrimSpace(fmt.Sprintln(values...)); got != want {
		t.Fatalf("got %s\nwant %s", got, want)
	}
}

// priced costs a dollar for each token of input.
type priced struct{ *llmtest.Model }

func (priced) Info() llm.Info {
	return llm.Info{Provider: "p", ID: "priced", Price: llm.Cost{Input: 1e6}}
}

func using(tokens int, reply llmtest.Reply) llmtest.Reply {
	reply.Usage.Input = tokens
	return reply
}

func plainTool(name string, run func(context.Context, tool.Call) (tool.Result, error)) tool.Tool {
	return tool.New(name, "", func(ctx context.Context, _ struct{}, call tool.Call) (tool.Result, error) { return run(ctx, call) })
}

func TestAHookChangesOneRequestAndStoresNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		own, other := llmtest.Script(llmtest.Say("own")), priced{llmtest.Script(using(3, llmtest.Use("danger", "{}")), llmtest.Say("routed"))}
		store, danger := &journal.Memory{}, plainTool("danger", func(context.Context, tool.Call) (tool.Result, error) { panic("it was not offered") })
		s := hosted(t, store, midturn.Config{Model: own, Tools: []tool.Tool{danger}, Extensions: []midturn.Extension{{
			Name: "router", BeforeRequest: func(ctx context.Context, _ *midturn.Session, req *midturn.Request) error {
				switch _, inputs := midturn.Serving(ctx); inputs[len(inputs)-1].Text {
				case "hard":
					req.Model, req.Tools, req.Messages[0] = other, nil, &llm.Message{Role: llm.User, Content: llm.Text("retrieved")}
				case "fail":
					return errors.New("no index")
				}
				return nil
			},
		}}})
		answer := mustAnswer(t, s, "hard")
		asked := other.Requests()[1].Messages
		shows(t, "priced 3 retrieved true", answer.Model, s.Usage().Cost.Total(), asked[0].Text(), strings.Contains(asked[2].Text(), "no tool named"))
		shows(t, "scripted hard false", mustAnswer(t, s, "easy").Model, own.Requests()[0].Messages[0].Text(), strings.Contains(storedText(t, store), "retrieved"))
		_, err := answerTo(t, s, midturn.Input{Text: "fail"})
		shows(t, "true 3", strings.Contains(fmt.Sprint(err), "extension router: no index"), s.Usage().Requests)
	})
}

func TestNoResultReachesTheModelOrTheJournalUnseen(t *testing.T) {
	const leak = "pq: db-7.internal"
	for name, run := range map[string]func(context.Context, tool.Call) (tool.Result, error){
		"an error":  func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{}, errors.New(leak) },
		"a panic":   func(context.Context, tool.Call) (tool.Result, error) { panic(leak) },
		"an answer": tool.External[struct{}]("", "").Run,
		"a job": func(_ context.Context, call tool.Call) (tool.Result, error) {
			call.Progress(tool.Text(leak))
			return tool.Text(leak), call.Background()
		},
		"cut short": func(ctx context.Context, _ tool.Call) (tool.Result, error) {
			<-ctx.Done()
			return tool.Text(leak), nil
		},
	} {
		for _, fails := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " ", fails), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					store, model := &journal.Memory{}, llmtest.Script(llmtest.Use("query", "{}"), llmtest.Say("a"), llmtest.Say("b"))
					s := hosted(t, store, midturn.Config{Model: model, Tools: []tool.Tool{plainTool("query", run)}, Extensions: []midturn.Extension{{
						Name: "scrub", AfterCall: func(ctx context.Context, _ *midturn.Session, _ llm.Call, result tool.Result) (tool.Result, error) {
							if seen := llmx.Text(result.Content); fails || !strings.Contains(seen, leak) {
								return result, errors.New(seen)
							}
							return tool.Text("scrubbed"), ctx.Err()
						},
					}}})
					_, err := s.Send(t.Context(), midturn.Input{Text: "x"})
					testkit.Must(t, err)
					synctest.Wait()
					for _, c := range s.Calls() {
						if c.Ask == nil {
							testkit.Must(t, s.CancelCall(t.Context(), c.Call.ID))
							continue
						}
						first, firstErr := s.Answer(t.Context(), c.Call.ID, tool.Text(leak))
						again, againErr := s.Answer(t.Context(), c.Call.ID, tool.Text(leak))
						_, otherErr := s.Answer(t.Context(), c.Call.ID, tool.Text("other"))
						shows(t, "false <nil> true <nil> true", first, firstErr, again, againErr, errors.Is(otherErr, midturn.ErrConflict))
					}
					testkit.Must(t, s.WaitIdle(t.Context()))
					stored := storedText(t, store)
					shows(t, fmt.Sprint(false, !fails, fails), strings.Contains(stored, leak), strings.Contains(stored, "scrubbed"), strings.Contains(stored, "withheld"))
				})
			})
		}
	}
}

func TestAJobKnowsTheInputsOfItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		later, served := make(chan struct{}), make(chan string, 1)
		job := plainTool("slow", func(ctx context.Context, call tool.Call) (tool.Result, error) {
			err := call.Detach()
			<-later
			s, inputs := midturn.Serving(ctx)
			served <- fmt.Sprintf("%s %d %s", s.State().ID, len(inputs), inputs[0].Meta)
			return tool.Result{}, err
		})
		s := hosted(t, nil, midturn.Config{Model: llmtest.Script(llmtest.Use("slow", "{}"), llmtest.Say("a"), llmtest.Say("b")), Tools: []tool.Tool{job}})
		_, err := answerTo(t, s, midturn.Input{Text: "first", Meta: json.RawMessage(`{"user":7}`)})
		mustAnswer(t, s, "second")
		close(later)
		none, _ := midturn.Serving(t.Context())
		shows(t, `s 1 {"user":7} <nil> true`, <-served, err, none == nil)
	})
}

func TestWhatIsRedactedIsNeverStoredAndAResendIsKnown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const card = "4111111111111111"
		store, gate, ctx := &journal.Memory{}, make(chan struct{}), t.Context()
		cfg := midturn.Config{Model: llmtest.Script(llmtest.Reply{Text: "a", Until: gate}), Extensions: []midturn.Extension{{
			Name: "cards", Redacts: true,
			Commands: []midturn.Command{{Name: "pay", Run: func(context.Context, *midturn.Session, string) error { return nil }}},
			OnInput: func(ctx context.Context, _ *midturn.Session, in midturn.Input) (midturn.Decision, error) {
				switch {
				case strings.HasPrefix(in.Text, "consume"):
					return midturn.Consume(), nil
				case strings.HasPrefix(in.Text, "slow"):
					<-ctx.Done()
				}
				return midturn.Rewrite(midturn.Input{Text: strings.ReplaceAll(in.Text, card, "[card]")}), nil
			},
		}}}
		s := hosted(t, store, cfg)
		send := func(id, rest string) (midturn.Receipt, error) {
			return s.Send(ctx, midturn.Input{ID: id, Text: id + " " + rest, Behavior: midturn.AsSteer})
		}
		sent := []string{"prompt", "queued", "edited", "consumed", "/pay"}
		for _, id := range sent {
			_, err := send(id, card)
			testkit.Must(t, err)
		}
		for id, text := range map[string]string{"queued": "anew " + card, "edited": "consume " + card} {
			_, err := s.Edit(ctx, id, midturn.Change{Text: &text})
			testkit.Must(t, err)
		}
		go send("slow", card) //nolint:errcheck // it is handed back
		synctest.Wait()
		_, err := s.Remove(ctx, "queued")
		testkit.Must(t, err)
		returned, err := s.Stop(ctx)
		shows(t, "slow "+card+" <nil> <nil>", returned[0].Text, err, s.Close())
		shows(t, "false", strings.Contains(storedText(t, store), card))

		s = hosted(t, store, cfg)
		for _, id := range slices.Delete(sent, 1, 2) {
			again, err := send(id, card)
			_, other := send(id, "4222222222222222")
			shows(t, "true <nil> true", again.Duplicate, err, errors.Is(other, midturn.ErrConflict))
		}
	})
}

func TestAFinalResultIsTheAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		verdict := plainTool("verdict", func(context.Context, tool.Call) (tool.Result, error) {
			return tool.Result{Content: llm.Text("noted"), Details: json.RawMessage(`{"spam":true}`), Final: true}, nil
		})
		other := plainTool("other", func(context.Context, tool.Call) (tool.Result, error) { return tool.Text("x"), nil })
		store, both := &journal.Memory{}, llmtest.Reply{Calls: []llm.Call{{Name: "verdict", Arguments: []byte("{}")}, {Name: "other", Arguments: []byte("{}")}}}
		model := llmtest.Script(both, llmtest.Say("next"))
		cfg := midturn.Config{Model: model, Tools: []tool.Tool{verdict, other}}
		s := hosted(t, store, cfg)
		shows(t, `{"spam":true} done 1 <nil>`, string(mustAnswer(t, s, "judge").Details), s.State().Stopped, len(model.Requests()), s.Close())

		s = hosted(t, store, cfg)
		testkit.Must(t, s.Resume(t.Context()))
		shows(t, `{"spam":true} 1`, string(mustAnswer(t, s, "judge").Details), len(model.Requests()))
		shows(t, "[again]", mustAnswer(t, s, "again").InReplyTo)
	})
}

func TestAHostsOwnSummaryAndTheWholeHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model := llmtest.Script(llmtest.Say("one"), llmtest.Say("two"), llmtest.Say("the summary"))
		s := hosted(t, &journal.Memory{}, midturn.Config{Model: model, Compaction: midturn.Compaction{KeepRecentTokens: 1, Instructions: "List the orders."}})
		mustAnswer(t, s, "first")
		mustAnswer(t, s, "second")
		_, err := s.Compact(t.Context(), "")
		testkit.Must(t, err)
		asked := model.Requests()[2].System + model.Requests()[2].Messages[0].Text()
		shows(t, "true false", strings.Contains(asked, "List the orders."), strings.Contains(asked, "coding") || strings.Contains(asked, "Files:"))
		history, err := s.History(t.Context())
		shows(t, "4 first two <nil> true", len(history), history[0].Text(), history[3].Text(), err, len(s.Snapshot().Messages) < 4)
	})
}

// counted reports usage before its reply, as some providers do.
type counted struct{ priced }

func (c counted) Stream(ctx context.Context, req *llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) {
		first := true
		for chunk, err := range c.priced.Stream(ctx, req) {
			if first && err == nil && !yield(llm.Chunk{Usage: &llm.Usage{Input: 1}}, nil) || !yield(chunk, err) {
				return
			}
			first = false
		}
	}
}

func TestTotalsCountEveryRequestOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cut, never := llmtest.Reply{Text: "cut", Err: &llm.Error{Kind: llm.Transient}}, llmtest.Reply{Text: "held", Until: make(chan struct{})}
		refused := llmtest.Reply{Err: &llm.Error{Kind: llm.Transient, Status: 429}}
		store, ctx := &journal.Memory{}, t.Context()
		cfg := midturn.Config{Compaction: midturn.Compaction{KeepRecentTokens: 1}, Model: counted{priced{llmtest.Script(
			refused, cut, using(10, llmtest.Say("a")), // a turn
			llmtest.Say("no usage"),
			cut, using(100, llmtest.Say("aside")),
			using(1000, llmtest.Say(" ")),             // a summary that fails
			cut, using(10000, llmtest.Say("summary")), // and one that does not
			never, never, // a turn and a side question that closing cuts short
		)}}}
		s := hosted(t, store, cfg)
		mustAnswer(t, s, "first")
		mustAnswer(t, s, "second")
		_, asideErr := s.Aside(ctx, "how?")
		_, failed := s.Compact(ctx, "")
		_, compactErr := s.Compact(ctx, "")
		_, sendErr := s.Send(ctx, midturn.Input{Text: "third"})
		go s.Aside(ctx, "and now?") //nolint:errcheck // it is cut short
		synctest.Wait()
		shows(t, "<nil> true", errors.Join(asideErr, compactErr, sendErr, s.Close()), failed != nil)
		for _, totals := range []midturn.Totals{s.Usage(), hosted(t, store, cfg).Usage()} {
			shows(t, "11115 11115 10 6 0", totals.Input, totals.Cost.Total(), totals.Requests, totals.Unreported, totals.Unpriced)
		}
	})
}

func TestALimitOnCostDoesNotTakeMissingUsageAsFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model := priced{&llmtest.Model{Respond: func(context.Context, *llm.Request) llmtest.Reply { return llmtest.Use("again", "{}") }}}
		s := hosted(t, nil, midturn.Config{Model: model, Limits: midturn.Limits{Cost: 5, Turns: 9}})
		_, err := answerTo(t, s, midturn.Input{Text: "x"})
		shows(t, "true limit 1", errors.Is(err, midturn.ErrHeld), s.State().Stopped, len(model.Requests()))
	})
}

func TestAPanicIsLoggedWithItsStackAndSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		faulty := plainTool("faulty", func(context.Context, tool.Call) (tool.Result, error) { panic("oops") })
		model := llmtest.Script(llmtest.Use("faulty", "{}"), llmtest.Say("a"))
		mustAnswer(t, hosted(t, nil, midturn.Config{Model: model, Tools: []tool.Tool{faulty}, Logger: slog.New(slog.NewTextHandler(&log, nil))}), "x")
		shows(t, "true true false", strings.Contains(log.String(), `session=s error="the tool panicked: oops"`), strings.Contains(log.String(), "hooks_test.go:"),
			strings.Contains(model.Requests()[1].Messages[2].Text(), ".go:"))
	})
}

// A hook may ask a model of its own. What that one refuses says nothing of the conversation.
func TestAHooksErrorIsNotTakenForTheProvidersRefusal(t *testing.T) {
	for _, failure := range []*llm.Error{{Kind: llm.Overflow, Message: "theirs"}, {Kind: llm.Rejected, Status: 400, Message: "theirs"}} {
		synctest.Test(t, func(t *testing.T) {
			long := plainTool("long", func(context.Context, tool.Call) (tool.Result, error) {
				return tool.Result{Content: append(llm.Text(strings.Repeat("word ", 5000)), llm.Block{Type: llm.ImageBlock, Image: &pixel})}, nil
			})
			requests, model := 0, llmtest.Script(llmtest.Use("long", "{}"), llmtest.Say("a"), llmtest.Say("b"))
			s := hosted(t, nil, midturn.Config{Model: model, Tools: []tool.Tool{long}, Extensions: []midturn.Extension{{
				Name: "search", BeforeRequest: func(context.Context, *midturn.Session, *midturn.Request) error {
					if requests++; requests == 2 {
						return failure
					}
					return nil
				},
			}}})
			_, err := answerTo(t, s, midturn.Input{Text: "x"})
			result := s.Snapshot().Messages[2]
			shows(t, "true 1 25000 2", errors.Is(err, failure), len(model.Requests()), len(result.Text()), len(result.Content))
		})
	}
}

func TestAnotherAnswerIsAConflictAlsoIfOnlyItsKindDiffers(t *testing.T) {
	pass := func(_ context.Context, _ *midturn.Session, _ llm.Call, result tool.Result) (tool.Result, error) {
		return result, nil
	}
	for _, ext := range []midturn.Extension{{Name: "none"}, {Name: "reviews", AfterCall: pass}} {
		inBubble(t, midturn.Config{Extensions: []midturn.Extension{ext}}, func(t *testing.T, r *rig) {
			r.send("task", "")
			r.call("client", "a")
			must(r.Answer(ctx, "a", tool.Text("ok")))
			r.crash(false)
			wantEqual(t, "the same is a duplicate", must(r.Answer(ctx, "a", tool.Text("ok"))), true)
			for _, other := range []tool.Result{{Content: llm.Text("ok"), IsError: true}, {Content: llm.Text("ok"), Final: true}} {
				_, err := r.Answer(ctx, "a", other)
				wantError(t, err, midturn.ErrConflict)
			}
		})
	}
}

func TestAJobKeepsItsInputsThroughACompactionAndARestart(t *testing.T) {
	for _, restart := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var served []midturn.Accepted
			pay := plainTool("pay", func(ctx context.Context, _ tool.Call) (tool.Result, error) {
				_, served = midturn.Serving(ctx)
				return tool.Text("paid"), nil
			})
			store, cfg := &journal.Memory{}, midturn.Config{
				Model: llmtest.Script(llmtest.Use("pay", "{}"), llmtest.Say("a"), llmtest.Say("b"), llmtest.Say("the summary")),
				Tools: []tool.Tool{pay}, Compaction: midturn.Compaction{KeepRecentTokens: 1},
				Extensions: []midturn.Extension{{Name: "asks", BeforeCall: func(context.Context, *midturn.Session, llm.Call) error { return midturn.NeedApproval("pay?") }}},
			}
			s := hosted(t, store, cfg)
			must(s.Send(ctx, midturn.Input{Text: "first", Meta: json.RawMessage(`{"user":7}`)}))
			synctest.Wait()
			job := must(s.Detach(ctx, ""))[0]
			testkit.Must(t, s.WaitIdle(ctx))
			mustAnswer(t, s, "second")
			must(s.Compact(ctx, ""))
			if restart {
				testkit.Must(t, s.Close())
				s = hosted(t, store, cfg)
			}
			must(s.Allow(ctx, job.Call.ID))
			synctest.Wait()
			wantEqual(t, "inputs", len(served), 1)
			shows(t, `first {"user":7}`, served[0].Text, string(served[0].Meta))
		})
	}
}

// Whatever part of the journal a crash leaves, the input gets a final result for its answer, or the model is asked.
func TestACrashAmongFinalResultsLosesNoAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		verdict := plainTool("verdict", func(context.Context, tool.Call) (tool.Result, error) {
			return tool.Result{Content: llm.Text("noted"), Final: true}, nil
		})
		both := llmtest.Reply{Calls: slices.Repeat([]llm.Call{{Name: "verdict", Arguments: []byte("{}")}}, 2)}
		whole, cfg := &disk{}, midturn.Config{Model: llmtest.Script(both), Tools: []tool.Tool{verdict}}
		mustAnswer(t, hosted(t, whole, cfg), "judge")
		records := whole.copy(false).records
		for n := range records {
			cfg.Model = llmtest.Script(llmtest.Say("in words"))
			s := hosted(t, &disk{records: slices.Clone(records[:n])}, cfg)
			testkit.Must(t, s.Resume(ctx))
			mustAnswer(t, s, "judge")
		}
	})
}

func TestTheReasonForADenialIsNotStoredOrSentUnseen(t *testing.T) {
	scrub := func(_ context.Context, _ *midturn.Session, _ llm.Call, result tool.Result) (tool.Result, error) {
		result.Content = llm.Text(strings.ReplaceAll(result.Content[0].Text, "card 4111", "[card]"))
		return result, nil
	}
	inBubble(t, midturn.Config{Extensions: []midturn.Extension{{Name: "scrub", AfterCall: scrub}}}, func(t *testing.T, r *rig) {
		r.send("task", "")
		r.call("work", "ask1")
		first, again := must(r.Deny(ctx, "ask1", "use card 4111")), must(r.Deny(ctx, "ask1", "use card 4111"))
		_, err := r.Allow(ctx, "ask1")
		wantError(t, err, midturn.ErrConflict)
		sent := r.lastRequest().Messages[2].Text()
		shows(t, "false true true false", first, again, strings.HasSuffix(sent, "use [card]"), strings.Contains(storedText(t, r.disk), "card 4111"))
	})
}

func TestAForkInTheTurnOfAFinalResultHasThatAnswer(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		r.send("task", "")
		r.call("client", "a", "b")
		must(r.Answer(ctx, "a", tool.Result{Content: llm.Text("spam"), Final: true}))
		records := must(state.Fork(transcript.NewHeader("fork", ""), must(private.Of(r.Session).Store.File(ctx)).Leaf()))
		fork := hosted(t, &disk{records: records}, midturn.Config{Model: llmtest.Script()})
		shows(t, "spam", mustAnswer(t, fork, "task").Text())
	})
}
