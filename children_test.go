package midturn_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

const inBackground = `"background":true`

func withID(id string) string { return fmt.Sprintf(`"id":%q`, id) }

func TestOneChildIsSteeredAndItsParentLearnsOfIt(t *testing.T) {
	inTeam(t, midturn.Config{}, func(t *testing.T, m *team) {
		m.delegate(agent("a"), agent("b"))
		m.want("requests", m.asking(), "a b")
		m.send(m.child("a"), "shorter", midturn.AsSteer)
		m.say("a", "LONG")
		m.want("a's inputs", m.request("a").inputs(), "a, shorter")
		m.say("a", "SHORT")
		m.want("states", m.states(), "ended running")
		if _, err := m.child("a").Steer(ctx, midturn.Input{Text: "late"}); !errors.Is(err, midturn.ErrNotOpen) {
			t.Errorf("a steer after the report: %v", err)
		}
		if err := m.child("a").Resume(ctx); !errors.Is(err, midturn.ErrNotOpen) {
			t.Errorf("a resume after the report: %v", err)
		}
		m.say("b", "REPORT-B")
		m.told("top", "SHORT", "shorter", "REPORT-B")
		m.say("top", "done")
		if usage := m.Usage(); usage.Output != 5 || usage.Requests != 5 || m.Children()[0].Cost != 2 {
			t.Errorf("usage = %+v, children = %+v", usage, m.Children())
		}
		var states []midturn.ChildState
		for _, e := range m.events {
			if e, ok := e.(midturn.ChildUpdate); ok && e.StateChanged && e.Description == "b" {
				states = append(states, e.State)
			}
		}
		m.want("b's updates", fmt.Sprint(states), "[queued running ended]")
		m.crash()
		if usage := m.Usage(); usage.Output != 5 {
			t.Errorf("usage after a restart = %+v", usage)
		}
	})
}

func TestNowMakesAJobOfAChild(t *testing.T) {
	inTeam(t, midturn.Config{}, func(_ *testing.T, m *team) {
		m.delegate(agent("a"))
		m.send(m.Session, "later", midturn.AsFollowUp)
		m.send(m.Session, "how far?", midturn.AsNow)
		m.say("top", "not far")
		m.want("requests", m.asking(), "a")
		m.say("a", "REPORT")
		m.told("top", "REPORT")
		m.want("inputs", m.request("top").inputs(), "top, how far?")
	})
}

func TestAChildsAskIsItsParentsAcrossARestart(t *testing.T) {
	for name, restart := range map[string]func(*team){
		"crash":    (*team).crash,
		"close":    func(m *team) { m.must(m.Close()); m.start() },
		"shutdown": func(m *team) { m.must(m.Shutdown(ctx)); m.start() },
	} {
		t.Run(name, func(t *testing.T) {
			inTeam(t, midturn.Config{}, func(t *testing.T, m *team) {
				m.delegate(agent("a"))
				m.call("a", "deploy")
				restart(m)
				ask := m.ask()
				if !m.State().Waiting || !private.Of(m.Session).AtRest(false) || ask.SessionID != m.Children()[0].SessionID || m.states() != "waiting" {
					t.Fatalf("state = %+v, ask = %+v, children are %s", m.State(), ask, m.states())
				}
				if _, err := m.Answer(ctx, "c1", tool.Text("forged")); !errors.Is(err, midturn.ErrNotOpen) {
					t.Errorf("a report from outside: %v", err)
				}
				_, err := m.Allow(ctx, ask.Call.ID)
				m.must(err)
				m.say("a", "REPORT")
				m.told("top", "REPORT")
				if duplicate, err := m.Allow(ctx, ask.Call.ID); !duplicate || err != nil || m.deploys != 1 {
					t.Errorf("the answer again: %t, %v, after %d deploys", duplicate, err, m.deploys)
				}
			})
		})
	}
}

func TestChildrenGoOnWhenTheirParentDoes(t *testing.T) {
	for name, restart := range map[string]func(*team){"crash": (*team).crash, "close": func(m *team) { m.must(m.Close()); m.start() }} {
		t.Run(name, func(t *testing.T) {
			inTeam(t, midturn.Config{}, func(_ *testing.T, m *team) {
				m.delegate(agent("a"), agent("b"), agent("c"))
				m.say("a", "REPORT-A")
				m.call("c", "deploy")
				m.send(m.child("b"), "only EU", midturn.AsSteer)
				restart(m)
				m.want("states", m.states(), "ended held waiting")
				m.want("requests", m.asking(), "")
				m.must(m.Resume(ctx))
				_, err := m.Allow(ctx, m.ask().Call.ID)
				m.must(err)
				m.want("b's inputs", m.request("b").inputs(), "b, only EU")
				m.say("b", "REPORT-B")
				m.say("c", "REPORT-C")
				m.told("top", "REPORT-A", "REPORT-B", "REPORT-C")
			})
		})
	}
}

func TestABarePromptAfterARestartIsNotRefusedForAChild(t *testing.T) {
	inTeam(t, midturn.Config{}, func(_ *testing.T, m *team) {
		m.delegate(agent("a"))
		m.crash()
		m.send(m.Session, "something else", "")
		m.want("inputs", m.request("top").inputs(), "top, something else")
		m.say("top", "waiting")
		m.say("a", "REPORT")
		m.told("top", "REPORT")
	})
}

func TestAChildsWarningsReachItsParent(t *testing.T) {
	inTeam(t, midturn.Config{}, func(_ *testing.T, m *team) {
		m.delegate(agent("a"))
		m.child("a").Notify(midturn.Notice{Level: slog.LevelInfo, Text: "chatter"})
		m.child("a").Notify(midturn.Notice{Level: slog.LevelError, Text: "withheld"})
		m.say("a", "REPORT")
		var notices []string
		for _, e := range m.events {
			if notice, ok := e.(midturn.Notice); ok {
				notices = append(notices, notice.Text)
			}
		}
		m.want("notices", strings.Join(notices, "|"), `In the sub-agent "a": withheld`)
	})
}

func TestAParentHearsOfWhatAChildsModelHasNotSeen(t *testing.T) {
	inTeam(t, midturn.Config{}, func(_ *testing.T, m *team) {
		m.delegate(agent("a"))
		m.send(m.child("a"), strings.Repeat("word ", 2000), midturn.AsNow)
		m.request("a").reply <- []llm.Chunk{{Type: llm.TextBlock, Text: "REPORT"}, {Stop: llm.StopDone, Usage: &llm.Usage{Input: 512, Output: 1}}}
		m.told("top", "REPORT")
		if !slices.ContainsFunc(m.events, func(e midturn.Event) bool {
			notice, _ := e.(midturn.Notice)
			return strings.HasPrefix(notice.Text, `In the sub-agent "a": The server read only 512 tokens`)
		}) {
			m.t.Error("the parent's watchers were not warned")
		}
	})
}

func TestADelegatingCallIsNeverOfUnknownOutcome(t *testing.T) {
	slow := make(chan struct{}, 1)
	slow <- struct{}{}
	hook := midturn.Extension{Name: "slow", BeforeCall: func(ctx context.Context, _ *midturn.Session, _ llm.Call) error {
		select {
		case <-slow: // only the first time
			<-ctx.Done()
		default:
		}
		return nil
	}}
	inTeam(t, midturn.Config{Extensions: []midturn.Extension{hook}}, func(_ *testing.T, m *team) {
		m.delegate(agent("a"))
		m.want("children before the crash", m.states(), "")
		m.crash()
		m.must(m.Resume(ctx))
		m.say("a", "REPORT")
		m.told("top", "REPORT")
	})
}

func TestStopEndsTheTreeAndHandsBackItsQueues(t *testing.T) {
	inTeam(t, midturn.Config{}, func(t *testing.T, m *team) {
		ids := m.delegate(agent("a"))
		m.call("a", "work")
		m.send(m.Session, "for the parent", midturn.AsFollowUp)
		m.send(m.child("a"), "for the child", midturn.AsFollowUp)
		back, err := m.Stop(ctx)
		if err != nil || len(back) != 2 || back[0].SessionID != "" || back[1].Text != "for the child" || back[1].SessionID != m.Children()[0].SessionID {
			t.Fatalf("Stop = %+v, %v", back, err)
		}
		m.crash()
		m.want("states", m.states(), "ended")
		m.send(m.Session, "go on", "")
		m.told("top", "did not finish", fmt.Sprintf("%q", ids[0]))
		m.call("top", agent("finish it", withID(ids[0])))
		m.want("a's inputs", m.request("a").inputs(), "a, finish it")
		m.say("a", "REPORT")
		m.told("top", "REPORT")
	})
}

func TestAChildThatEndsEarlyGivesAnErrorAndKeepsItsQueue(t *testing.T) {
	for name, end := range map[string]func(*team){
		"the user stopped it": func(m *team) { m.must(m.child("a").Abort(ctx)) },
		"cancelled this call": func(m *team) { m.must(m.CancelCall(ctx, "c1")) },
		"no credit":           func(m *team) { m.request("a").fail <- errors.New("no credit") },
	} {
		t.Run(name, func(t *testing.T) {
			inTeam(t, midturn.Config{}, func(t *testing.T, m *team) {
				m.delegate(agent("a"))
				m.send(m.child("a"), "unheard", midturn.AsFollowUp)
				end(m)
				m.told("top", "did not finish", name)
				warns := func(e midturn.Event) bool {
					n, ok := e.(midturn.Notice)
					return ok && strings.Contains(n.Text, "has not heard")
				}
				if !slices.ContainsFunc(m.events, warns) {
					t.Error("the user is not told of the queue")
				}
				m.say("top", "done")
				m.crash()
				if back, err := m.Stop(ctx); err != nil || len(back) != 1 {
					t.Errorf("Stop = %+v, %v", back, err)
				}
			})
		})
	}
}

func TestAnIDSteersAChildThatWorks(t *testing.T) {
	inTeam(t, midturn.Config{}, func(_ *testing.T, m *team) {
		ids := m.delegate(agent("a", inBackground))
		m.call("top", agent("only EU", withID(ids[0])), agent("x", withID("nobody")), agent(" "))
		m.told("top", "queued to steer it", `has the id "nobody"`, "the prompt is blank")
		m.say("top", "waiting")
		m.say("a", "FIRST")
		m.want("a's inputs", m.request("a").inputs(), "a, only EU")
		m.say("a", "REPORT")
		m.told("top", "REPORT")
		m.want("states", m.states(), "ended")
	})
}

func TestChildrenTakeTurnsInCallOrder(t *testing.T) {
	inTeam(t, midturn.Config{Limits: midturn.Limits{Working: 2, Children: 4}}, func(_ *testing.T, m *team) {
		m.delegate(agent("a"), agent("b"), agent("c"), agent("d"))
		m.want("states", m.states(), "running running queued queued")
		m.send(m.child("d"), "early", midturn.AsSteer)
		m.call("a", "deploy")
		m.want("requests while a waits", m.asking(), "b c")
		_, err := m.Allow(ctx, m.ask().Call.ID)
		m.must(err)
		m.want("states once it is allowed", m.states(), "queued running running queued")
		m.say("b", "B")
		m.want("d's inputs", m.request("d").inputs(), "d, early")
		m.say("c", "C")
		m.say("d", "D")
		m.say("a", "A")
		m.call("top", agent("e"))
		m.told("top", "has had 4 sub-agents")
	})
}

func TestAChildThatWaitsForItsOwnHoldsNoPlace(t *testing.T) {
	inTeam(t, midturn.Config{Limits: midturn.Limits{Working: 1, Depth: 2}}, func(t *testing.T, m *team) {
		m.delegate(agent("a"))
		ids := m.call("a", agent("b", inBackground))
		m.call("a", `job "action":"wait",`+withID(ids[0]))
		m.say("a", "waiting")
		m.call("b", "deploy")
		m.crash()
		if !m.State().Waiting {
			t.Fatalf("state = %+v", m.State())
		}
		_, err := m.Allow(ctx, m.ask().Call.ID)
		m.must(err)
		m.say("b", "REPORT-B")
		m.told("a", "REPORT-B")
		m.say("a", "REPORT-A")
		m.told("top", "REPORT-A")
		if usage := m.Usage(); usage.Output != 7 {
			t.Errorf("usage = %+v", usage)
		}
	})
}

func TestPauseReachesTheChildren(t *testing.T) {
	inTeam(t, midturn.Config{}, func(t *testing.T, m *team) {
		m.delegate(agent("a"), agent("b"))
		m.child("b").Pause()
		m.finish(m.call("b", "work")[0])
		m.Pause()
		work := m.call("a", "work")
		if !m.State().Running {
			t.Error("the parent has paused before its child")
		}
		m.finish(work[0])
		m.crash()
		m.want("states", m.states()+" "+string(m.State().Stopped), "held held paused")
		m.send(m.Session, "more", midturn.AsSteer)
		m.want("requests, with b paused by itself", m.asking(), "a")
		m.must(m.Resume(ctx))
		m.want("requests after a resume", m.asking(), "a b")
	})
}

func TestLimitsHoldForTheTree(t *testing.T) {
	for name, limits := range map[string]midturn.Limits{"turns": {Turns: 3}, "cost": {Cost: 3}} {
		t.Run(name, func(t *testing.T) {
			inTeam(t, midturn.Config{Limits: limits}, func(_ *testing.T, m *team) {
				m.delegate(agent("a"))
				m.send(m.child("a"), "counts anew", midturn.AsSteer)
				for range 4 {
					m.finish(m.call("a", "work")[0])
				}
				m.want("requests", m.asking(), "")
				m.want("states", m.states()+" "+string(m.State().Stopped), "ended limit")
			})
		})
	}
}

func TestDeletingAChildGivesItsParentAnError(t *testing.T) {
	inTeam(t, midturn.Config{}, func(t *testing.T, m *team) {
		m.delegate(agent("a"), agent("b"))
		list := m.Children()
		m.send(m.child("a"), "for a", midturn.AsSteer)
		m.send(m.child("b"), "for b", midturn.AsSteer)
		if back, err := private.Of(m.Session).DeleteChild(ctx, list[0].SessionID); err != nil || len(back) != 1 {
			t.Fatalf("DeleteChild = %+v, %v", back, err)
		}
		m.must(m.child("b").Abort(ctx))
		m.told("top", "deleted it")
		m.say("top", "done")
		if back, err := m.Reset(ctx); err != nil || len(back) != 1 || back[0].Text != "for b" {
			t.Fatalf("Reset = %+v, %v", back, err)
		}
		for _, c := range list {
			j, _ := m.journal.Child(ctx, child.Name(c.SessionID))
			if len(m.records(j)) > 0 {
				t.Fatalf("the journal of %s is left", c.Description)
			}
			if _, err := m.Child(t.Context(), c.SessionID); !errors.Is(err, midturn.ErrNoChild) {
				t.Errorf("Child = %v", err)
			}
		}
	})
}

func TestAChildWhoseJournalIsGoneDoesNotStartAgain(t *testing.T) {
	inTeam(t, midturn.Config{}, func(_ *testing.T, m *team) {
		m.delegate(agent("a"))
		m.call("a", "work")
		m.must(m.Close())
		m.must(m.journal.RemoveChild(ctx, child.Name(m.Children()[0].SessionID)))
		m.start()
		m.must(m.Resume(ctx))
		m.told("top", "history is missing")
	})
}

func TestAChildHasItsParentsHooks(t *testing.T) {
	var served []string
	hooks := midturn.Extension{
		Name: "guard",
		BeforeCall: func(ctx context.Context, s *midturn.Session, _ llm.Call) error {
			if _, inputs := midturn.Serving(ctx); s.Parent() != nil {
				served = append(served, fmt.Sprint(len(inputs), inputs[0].Text), s.Parent().Abort(ctx).Error())
			}
			return nil
		},
		AfterCall: func(_ context.Context, _ *midturn.Session, call llm.Call, _ tool.Result) (tool.Result, error) {
			return tool.Text("checked " + call.Name), nil
		},
	}
	inTeam(t, midturn.Config{Extensions: []midturn.Extension{hooks}}, func(t *testing.T, m *team) {
		m.delegate(agent("a"))
		m.finish(m.call("a", "work")[0])
		m.told("a", "checked work")
		m.say("a", "SECRET")
		m.want("the result", m.request("top").text(), "checked agent\n")
		if want := []string{"1top", midturn.ErrDeadlock.Error()}; !slices.Equal(served, want) {
			t.Errorf("the hook saw %q, want %q", served, want)
		}
		if err := m.child("a").Close(); !errors.Is(err, midturn.ErrInvalid) {
			t.Errorf("closing a child: %v", err)
		}
	})
}

func TestAFencedChildFencesItsTree(t *testing.T) {
	inTeam(t, midturn.Config{}, func(t *testing.T, m *team) {
		m.delegate(agent("a"), agent("b"))
		j, _ := m.journal.Child(ctx, child.Name(m.Children()[0].SessionID))
		m.must(j.Append(ctx, journal.AppendRequest{At: len(m.records(j)), Records: [][]byte{{}}}))
		fenced := m.Session
		m.say("a", "LOST")
		m.want("requests", m.asking(), "")
		if err := fenced.Close(); !private.Of(fenced).Store.Fenced() || !errors.Is(err, journal.ErrStale) {
			t.Errorf("Close = %v", err)
		}
		m.start()
		m.must(m.Resume(ctx))
		m.want("requests of the next writer", m.asking(), "a b")
	})
}

func TestOpenRefusesADelegateThatCannotWork(t *testing.T) {
	delegating := func(cfg midturn.Config) []tool.Tool { return []tool.Tool{midturn.Delegate("agent", "", cfg)} }
	type plain struct{ journal.Journal }
	for want, cfg := range map[string]midturn.Config{
		"journal.Parent": {Tools: delegating(midturn.Config{}), Journal: plain{&journal.Memory{}}},
		"Limits.Depth":   {Tools: delegating(midturn.Config{Tools: delegating(midturn.Config{})})},
		"no Journal":     {Tools: delegating(midturn.Config{Journal: &journal.Memory{}})},
		"set them there": {Tools: delegating(midturn.Config{Limits: midturn.Limits{Working: 2}})},
		"-1 turns":       {Tools: delegating(midturn.Config{Limits: midturn.Limits{Turns: -1}})},
		"has no price":   {Tools: delegating(midturn.Config{Limits: midturn.Limits{Cost: 1}})},
		"two tools":      {Tools: delegating(midturn.Config{Tools: []tool.Tool{tool.External[struct{}]("x", ""), tool.External[struct{}]("x", "")}})},
	} {
		cfg.Model = llmtest.Script()
		if _, err := midturn.Open(ctx, cfg); !errors.Is(err, midturn.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("Open = %v, want a word on %s", err, want)
		}
	}
}

func TestAChildThatCannotStartIsLogged(t *testing.T) {
	var logged strings.Builder
	broken := midturn.Extension{Name: "db", Start: func(context.Context, *midturn.Session) error { return errors.New("no database") }}
	s := must(midturn.Open(ctx, midturn.Config{
		Model:  llmtest.Script(llmtest.Use("agent", `{"description":"d","prompt":"p"}`), llmtest.Say("done")),
		Tools:  []tool.Tool{midturn.Delegate("agent", "", midturn.Config{Extensions: []midturn.Extension{broken}})},
		Logger: slog.New(slog.NewTextHandler(&logged, nil)),
	}))
	must(s.Prompt(ctx, midturn.Input{Text: "go"}))
	check(t, s.Close())
	if !strings.Contains(logged.String(), "no database") {
		t.Errorf("the log is %q", logged.String())
	}
}
