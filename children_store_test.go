package midturn_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/journal"
)

// slowStore holds up or fails the next use of a kind: "top append", "child append", "open" or "remove".
type slowStore struct {
	next sync.Map
	// full has a child's syncs fail, as a database does that takes the rest only with them.
	full atomic.Bool
}

func (s *slowStore) use(kind string) error {
	if do, ok := s.next.LoadAndDelete(kind); ok {
		return do.(func() error)()
	}
	return nil
}

func (s *slowStore) fail(kind string) {
	s.next.Store(kind, func() error { return errors.New("the store is away") })
}

func (s *slowStore) hold(kind string) (release func()) {
	released := make(chan struct{})
	s.next.Store(kind, func() error {
		<-released
		return nil
	})
	return func() {
		close(released)
		synctest.Wait()
	}
}

type slowJournal struct {
	*journal.Memory
	store *slowStore
	whose string
}

func (j slowJournal) Append(ctx context.Context, req journal.AppendRequest) error {
	if err := j.store.use(j.whose + " append"); err != nil {
		return err
	}
	if req.Sync && j.whose == "child" && j.store.full.Load() {
		return errDiskFull
	}
	return j.Memory.Append(ctx, req)
}

func (j slowJournal) Child(ctx context.Context, name string) (journal.Journal, error) {
	if err := j.store.use("open"); err != nil {
		return nil, err
	}
	kept, err := j.Memory.Child(ctx, name)
	return slowJournal{kept.(*journal.Memory), j.store, "child"}, err
}

func (j slowJournal) RemoveChild(ctx context.Context, name string) error {
	return errors.Join(j.store.use("remove"), j.Memory.RemoveChild(ctx, name))
}

func inSlowTeam(t *testing.T, test func(*testing.T, *team)) {
	inTeam(t, midturn.Config{}, func(t *testing.T, m *team) {
		m.store = &slowStore{}
		m.crash()
		test(t, m)
	})
}

// meanwhile runs f as far as it gets, and returns a function that waits for its end.
func (m *team) meanwhile(f func() error) (await func()) {
	ended := make(chan error, 1)
	go func() { ended <- f() }()
	synctest.Wait()
	return func() {
		m.t.Helper()
		m.must(<-ended)
	}
}

// restartWithoutChildren opens the team again while its child cannot be, until the second that a retry waits is over.
func (m *team) restartWithoutChildren() {
	m.must(m.Close())
	m.store.next.Store("open", func() error {
		m.store.fail("open")
		return errors.New("the store is away")
	})
	m.start()
}

func TestAnAnswerThatIsStoredAsAHandOverEndsIsNotLeftWaiting(t *testing.T) {
	inSlowTeam(t, func(_ *testing.T, m *team) {
		ids := m.delegate(agent("a"), "work")
		m.call("a", "deploy")
		left := m.meanwhile(func() error { return private.Of(m.Session).HandOver(ctx) })
		release := m.store.hold("child append")
		ask := m.ask()
		allowed := m.meanwhile(func() error { _, err := m.Allow(ctx, ask.Call.ID); return err })
		m.finish(ids[1])
		release()
		allowed()
		left()
		m.want("the stop that a host goes on from", string(m.State().Stopped), "closed")
	})
}

func TestTheAskOfAChildThatOpensLateIsAnnounced(t *testing.T) {
	inSlowTeam(t, func(t *testing.T, m *team) {
		m.delegate(agent("a"))
		m.call("a", "deploy")
		m.restartWithoutChildren()
		_, events := m.Watch(soon(t))
		for e, err := range events {
			m.must(err)
			if update, ok := e.(midturn.CallUpdate); ok && update.Ask != nil && update.Call.ID == m.ask().Call.ID {
				return
			}
		}
		t.Error("no watcher hears of the ask")
	})
}

func TestAResetHandsBackTheQueueOfAChildThatOpensLate(t *testing.T) {
	inSlowTeam(t, func(t *testing.T, m *team) {
		m.delegate(agent("a"))
		m.send(m.child("a"), "only EU", midturn.AsSteer)
		m.restartWithoutChildren()
		if back, err := m.Reset(ctx); err != nil || len(back) != 1 {
			t.Errorf("Reset = %+v, %v", back, err)
		}
	})
}

func TestAChildThatIsBeingDeletedTakesNoTask(t *testing.T) {
	inSlowTeam(t, func(_ *testing.T, m *team) {
		ids := m.delegate(agent("a"))
		release := m.store.hold("remove")
		id := m.Children()[0].SessionID
		deleted := m.meanwhile(func() error { _, err := private.Of(m.Session).DeleteChild(ctx, id); return err })
		m.call("top", agent("again", withID(ids[0])))
		release()
		deleted()
		m.want("requests", m.asking(), "top")
	})
}

func TestACancelThatACloseOvertakesReturns(t *testing.T) {
	inSlowTeam(t, func(t *testing.T, m *team) {
		id := m.delegate(agent("a"))[0]
		_, err := m.Detach(ctx, id)
		m.must(err)
		m.say("top", "done")
		release := m.store.hold("child append")
		cancelled := m.meanwhile(func() error {
			if err := m.CancelCall(soon(t), id); !errors.Is(err, midturn.ErrClosed) {
				return err
			}
			return nil
		})
		closed := m.meanwhile(m.Close)
		release()
		closed()
		cancelled()
		m.start()
		m.want("states", m.states(), "ended")
	})
}

func TestAReportWaitsForTheStoreHoweverTheTaskEnds(t *testing.T) {
	for name, end := range map[string]func(*team){
		"with a job left, whose outcome is taken unsynced": func(m *team) {
			id := m.call("a", "work")[0]
			_, err := m.child("a").Detach(ctx, id)
			m.must(err)
			m.store.full.Store(true)
			m.say("a", "found it")
		},
		"in a failure": func(m *team) {
			m.store.full.Store(true)
			m.request("a").fail <- errors.New("the model is gone")
		},
	} {
		t.Run(name, func(t *testing.T) {
			inSlowTeam(t, func(_ *testing.T, m *team) {
				m.delegate(agent("a"))
				end(m)
				asking := m.asking()
				m.store.full.Store(false)
				m.want("requests", asking, "")
				time.Sleep(time.Second)
				m.want("requests", m.asking(), "top")
			})
		})
	}
}

func TestAReportCountsOnlyOnceTheChildHasSavedIt(t *testing.T) {
	for name, then := range map[string]func(*team){
		"the store recovers": func(m *team) {
			m.store.full.Store(false)
			time.Sleep(time.Second)
			m.told("top", "The report of the sub-agent", "found it")
		},
		"it stays full": func(m *team) {
			time.Sleep(time.Minute)
			m.told("top", "did not finish", errDiskFull.Error(), "found it")
		},
		"an abort": func(m *team) {
			began := time.Now()
			m.must(m.Abort(ctx))
			m.want("states", m.states(), "ended")
			m.want("the wait", time.Since(began).String(), "0s")
		},
		"a restart": func(m *team) {
			m.store.full.Store(false)
			m.must(m.Close())
			m.start()
			m.must(m.Resume(ctx))
			m.told("top", "The report of the sub-agent", "found it")
		},
	} {
		t.Run(name, func(t *testing.T) {
			inSlowTeam(t, func(_ *testing.T, m *team) {
				m.delegate(agent("a"))
				m.store.full.Store(true)
				defer m.store.full.Store(false)
				m.say("a", "found it")
				m.want("requests", m.asking(), "")
				then(m)
			})
		})
	}
}
