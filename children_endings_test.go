package midturn_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// soon returns a context that ends only if the whole bubble is stuck.
func soon(t *testing.T) context.Context {
	soon, cancel := context.WithTimeout(ctx, time.Minute)
	t.Cleanup(cancel)
	return soon
}

// holding returns a config whose hook keeps the call with this id from starting.
func holding(id string) midturn.Config {
	return midturn.Config{Extensions: []midturn.Extension{{Name: "slow", BeforeCall: func(ctx context.Context, _ *midturn.Session, call llm.Call) error {
		if call.ID == id {
			<-ctx.Done()
		}
		return nil
	}}}}
}

func TestAbortingAChildThatHasEndedReturns(t *testing.T) {
	inTeam(t, midturn.Config{}, func(t *testing.T, m *team) {
		m.delegate(agent("a"))
		m.say("a", "REPORT")
		m.must(m.child("a").Abort(soon(t)))
		m.told("top", "REPORT")
	})
}

func TestAChildThatIsStoppedBeforeItsTaskNeverStarts(t *testing.T) {
	for name, stop := range map[string]func(context.Context, *midturn.Session) error{
		"abort": func(ctx context.Context, s *midturn.Session) error { return s.Abort(ctx) },
		"stop":  func(ctx context.Context, s *midturn.Session) error { _, err := s.Stop(ctx); return err },
	} {
		t.Run(name, func(t *testing.T) {
			inTeam(t, midturn.Config{}, func(t *testing.T, m *team) {
				m.send(m.Session, "top", "")
				m.Pause()
				m.call("top", agent("a"))
				m.want("states", m.states(), "held")
				m.must(stop(soon(t), m.child("a")))
				m.crash()
				m.must(m.Resume(ctx))
				m.told("top", "the user stopped it")
			})
		})
	}
}

func TestCloseLeavesASlowReviewOfAReportToTheNextProcess(t *testing.T) {
	reviews := 0
	slow := midturn.Extension{Name: "slow", AfterCall: func(ctx context.Context, _ *midturn.Session, _ llm.Call, result tool.Result) (tool.Result, error) {
		if reviews++; reviews < 3 {
			<-ctx.Done()
		}
		return result, nil
	}}
	inTeam(t, midturn.Config{Extensions: []midturn.Extension{slow}}, func(t *testing.T, m *team) {
		m.delegate(agent("a"))
		m.say("a", "REPORT")
		m.must(m.Close())
		if reviews != 1 {
			t.Fatalf("Close waited for %d reviews", reviews)
		}
		reviews = 3
		m.start()
		m.must(m.Resume(ctx))
		m.told("top", "REPORT")
	})
}

func TestAnAnswerToAChildDuringAHandOverIsNotLeftWaiting(t *testing.T) {
	inTeam(t, midturn.Config{}, func(_ *testing.T, m *team) {
		ids := m.delegate(agent("a"), "work")
		m.call("a", "deploy")
		left := make(chan error)
		go func() { left <- private.Of(m.Session).HandOver(ctx) }()
		synctest.Wait()
		_, err := m.Allow(ctx, m.ask().Call.ID)
		m.must(err)
		m.finish(ids[1])
		m.must(<-left)
		m.want("the stop that a host goes on from", string(m.State().Stopped), "closed")
	})
}

func TestASlowHookHoldsUpNoOtherChild(t *testing.T) {
	inTeam(t, holding("c1"), func(_ *testing.T, m *team) {
		m.delegate(agent("a"), agent("b"))
		m.want("requests", m.asking(), "b")
	})
}

func TestAChildThatLetsAnEarlierCallGoFirstCanBeCancelled(t *testing.T) {
	config := holding("c1")
	config.Limits.Working = 1
	inTeam(t, config, func(t *testing.T, m *team) {
		ids := m.delegate(agent("a"), agent("b"))
		m.want("requests", m.asking(), "")
		m.must(m.CancelCall(soon(t), ids[1]))
		m.want("states", m.states(), "ended")
	})
}

func TestAChildWithAJobHoldsNoPlaceWhileItWaitsForItsOwn(t *testing.T) {
	inTeam(t, midturn.Config{Limits: midturn.Limits{Working: 1, Depth: 2}}, func(_ *testing.T, m *team) {
		m.delegate(agent("a"))
		_, err := m.child("a").Background(ctx, m.call("a", "work")[0])
		m.must(err)
		m.call("a", agent("b"))
		m.say("b", "REPORT-B")
		m.told("a", "REPORT-B")
	})
}

func TestTheUserAtTheTopIsToldOfAQueueThatIsLeftFarBelow(t *testing.T) {
	inTeam(t, midturn.Config{Limits: midturn.Limits{Depth: 2}}, func(t *testing.T, m *team) {
		m.delegate(agent("a"))
		m.call("a", agent("b"))
		a := m.child("a")
		m.send(m.below(a, a.Children()[0]), "unheard", midturn.AsFollowUp)
		m.request("b").fail <- errors.New("no credit")
		m.told("a", "no credit")
		if !slices.ContainsFunc(m.events, func(e midturn.Event) bool {
			n, ok := e.(midturn.Notice)
			return ok && strings.Contains(n.Text, "has not heard")
		}) {
			t.Error("the user is not told of the queue")
		}
	})
}

func TestAReportThatIsCutOffSaysSo(t *testing.T) {
	inTeam(t, midturn.Config{}, func(_ *testing.T, m *team) {
		m.delegate(agent("a"))
		m.end("a", llm.StopLength, llm.Chunk{Type: llm.TextBlock, Text: "The three faults are: 1."})
		m.told("top", "The three faults", "cut off")
	})
}

func TestAChildIsStillChargedAfterAPowerCutTookADelivery(t *testing.T) {
	inTeam(t, midturn.Config{}, func(t *testing.T, m *team) {
		m.delegate(agent("a"))
		name := child.Name(m.Children()[0].SessionID)
		before, _ := m.journal.Child(ctx, name)
		work := m.call("a", "work")
		m.send(m.child("a"), "only EU", midturn.AsSteer)
		synced := m.records(before)
		m.finish(work[0])
		m.crash()
		m.must(m.Close())
		m.must(m.journal.RemoveChild(ctx, name))
		j, _ := m.journal.Child(ctx, name)
		m.must(j.Append(ctx, journal.AppendRequest{Records: synced}))
		m.start()
		_, err := m.child("a").Clear(ctx)
		m.must(err)
		m.must(m.Resume(ctx))
		m.say("a", "REPORT")
		if usage := m.Usage(); usage.Output != 3 {
			t.Errorf("usage = %+v", usage)
		}
	})
}

func TestAFencedTreeDeletesNoChild(t *testing.T) {
	inTeam(t, midturn.Config{}, func(t *testing.T, m *team) {
		m.delegate(agent("a"))
		m.call("a", "work")
		stale := m.Session
		id := m.Children()[0].SessionID
		m.start() // it records the crash, and so fences the other off
		if _, err := private.Of(stale).DeleteChild(ctx, id); !errors.Is(err, journal.ErrStale) {
			t.Errorf("DeleteChild = %v", err)
		}
		_ = stale.Close() // it says the same
		m.crash()
		m.must(m.Resume(ctx))
		m.want("requests", m.asking(), "a")
	})
}

func TestAFencedTreeResetsNoChild(t *testing.T) {
	inTeam(t, midturn.Config{}, func(t *testing.T, m *team) {
		ids := m.delegate(agent("a"))
		m.say("a", "REPORT")
		m.say("top", "done")
		stale := m.Session
		m.start()
		m.send(m.Session, "more", "")
		if _, err := stale.Reset(ctx); !errors.Is(err, journal.ErrStale) {
			t.Errorf("Reset = %v", err)
		}
		_ = stale.Close() // it says the same
		m.call("top", agent("go on", withID(ids[0])))
		m.want("requests", m.asking(), "a")
	})
}

// A parent looks at each child at every change, so that look must not take in the whole tree.
func TestListingChildrenGrowsWithTheirNumberOnly(t *testing.T) {
	const children = 100
	inTeam(t, midturn.Config{Limits: midturn.Limits{Turns: 1000}}, func(t *testing.T, m *team) {
		var calls []string
		for i := range children {
			calls = append(calls, agent(fmt.Sprint("child", i)))
		}
		m.delegate(calls...)
		if allocations := testing.AllocsPerRun(1, func() { m.Children() }); allocations > 20*children {
			t.Errorf("listing %d children takes %v allocations", children, allocations)
		}
	})
}

func TestAResumeReachesADetachedChildAfterARestart(t *testing.T) {
	for name, resume := range map[string]func(*team) error{
		"resume":   func(m *team) error { return m.Resume(ctx) },
		"takeover": func(m *team) error { return private.Of(m.Session).TakeOver(ctx) },
	} {
		t.Run(name, func(t *testing.T) {
			inTeam(t, midturn.Config{}, func(_ *testing.T, m *team) {
				_, err := m.Detach(ctx, m.delegate(agent("a"))[0])
				m.must(err)
				m.say("top", "done")
				m.crash()
				m.want("states", m.states(), "held")
				m.must(resume(m))
				m.want("requests", m.asking(), "a")
			})
		})
	}
}

func TestANewTaskShowsNoActionOfTheLast(t *testing.T) {
	inTeam(t, midturn.Config{}, func(t *testing.T, m *team) {
		first := m.delegate(agent("a"))
		m.finish(m.call("a", "work")[0])
		m.say("a", "REPORT")
		second := m.call("top", agent("more", withID(first[0])))
		for _, e := range m.events {
			if e, ok := e.(midturn.ToolUpdate); ok && e.Call.ID == second[0] {
				t.Errorf("the new call shows %+v", e.Partial)
			}
		}
	})
}

func TestAChildThatHasEndedLeavesMemoryAfterASideQuestion(t *testing.T) {
	inTeam(t, midturn.Config{Retry: midturn.Retry{Off: true}}, func(t *testing.T, m *team) {
		m.delegate(agent("a"))
		m.say("a", "REPORT")
		m.say("top", "done")
		pinned, unpin := context.WithCancel(ctx)
		a, err := m.Child(pinned, m.Children()[0].SessionID)
		m.must(err)
		go a.Aside(ctx, "why?") //nolint:errcheck // it is meant to fail
		request := m.request("a")
		unpin()
		synctest.Wait()
		request.fail <- &llm.Error{Status: 401, Message: "no key"}
		synctest.Wait()
		if _, err := a.Clear(ctx); !errors.Is(err, midturn.ErrClosed) {
			t.Errorf("the child is still open: %v", err)
		}
	})
}
