package midturn_test

import (
	"context"
	"maps"
	"slices"

	"pgregory.net/rapid"

	"github.com/midturn/midturn"
)

// ask is what the rules say of a call that has asked for approval.
type ask struct{ answered, allowed, started bool }

// parked reports whether a call has asked, and has neither started nor ended.
func (m *machine) parked(id string) bool {
	a, asked := m.asks[id]
	j, isJob := m.jobs[id]
	return asked && !a.started && (slices.Contains(m.running, id) || isJob && j.open())
}

func (m *machine) waitsForAnswer(id string) bool { return m.parked(id) && !m.asks[id].answered }

// newCall returns the id of a call, which at times needs approval. What a full disk does to asks is left to the scenarios.
func (m *machine) newCall(t *rapid.T) string {
	if m.wasFull || rapid.IntRange(0, 2).Draw(t, "asks") > 0 {
		return m.fresh("call")
	}
	id := m.fresh("ask")
	m.asks[id] = ask{}
	return id
}

func (m *machine) answer(t *rapid.T) {
	if len(m.asks) == 0 || m.full {
		t.Skip("nothing has asked")
	}
	ids := slices.Sorted(maps.Keys(m.asks))
	if open := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !m.waitsForAnswer(id) }); len(open) > 0 && rapid.Bool().Draw(t, "open") {
		ids = open
	}
	id, allow := rapid.SampledFrom(ids).Draw(t, "ask"), rapid.Bool().Draw(t, "allow")
	give := m.Allow
	if !allow {
		give = func(ctx context.Context, id string) (bool, error) { return m.Deny(ctx, id, "") }
	}
	first := m.asks[id]
	duplicate, err := give(ctx, id)
	if !expect(t, m.answered(id, err), when(first.answered && first.allowed != allow, midturn.ErrConflict), when(!first.answered && !m.parked(id), midturn.ErrNotOpen)) {
		return
	}
	if duplicate != first.answered {
		t.Fatalf("duplicate = %t after %+v", duplicate, first)
	}
	if !duplicate {
		m.asks[id] = ask{answered: true, allowed: allow}
	}
	if !duplicate && !allow {
		m.endCall(id)
	}
}

// followAsks is the rule for when an allowed call starts, and for a pause that finds only parked calls.
func (m *machine) followAsks() {
	for id, a := range m.asks {
		atRest := m.phase == idle || m.phase == compacting
		if held := atRest && !m.jobs[id].detached && m.stopped == midturn.Paused; m.parked(id) && a.allowed && !held {
			m.asks[id] = ask{true, true, true}
		}
	}
	if m.phase == calling && m.pausing && m.allParked(m.running) {
		running := m.running
		m.settle(midturn.Paused)
		m.running = running
	}
}

func (m *machine) allParked(ids []string) bool {
	return !slices.ContainsFunc(ids, func(id string) bool { return !m.parked(id) })
}

// waiting is the rule for [midturn.State.Waiting].
func (m *machine) waiting() bool {
	calls := slices.Concat(m.running, m.jobIDs(func(j job) bool { return j.work() && j.open() }))
	return len(calls) > 0 && m.allParked(calls) && (m.phase == calling || m.phase == blocked && len(m.queues[0]) == 0)
}

// cutOff is the rule for the end of a process: only parked calls outlive it, and only a run that needs an answer.
func (m *machine) cutOff(reason midturn.Reason) {
	for _, id := range m.jobIDs(job.open) {
		m.jobs[id] = job{m.jobs[id].detached, !m.parked(id)}
	}
	left := slices.DeleteFunc(slices.Clone(m.running), func(id string) bool { return !m.parked(id) })
	rests := m.phase == blocked || m.due && reason == midturn.Crashed && !m.owed()
	switch work := m.jobIDs(job.work); {
	case m.phase == idle:
	case len(left) > 0:
		m.running, m.pausing = left, false
	case rests && len(work) > 0 && !slices.ContainsFunc(work, func(id string) bool { return !m.waitsForAnswer(id) }) && len(m.queues[0]) == 0:
		m.phase, m.pausing, m.resumed, m.due, m.prompts = blocked, false, false, false, nil
	default:
		m.settle(reason)
	}
}

func (m *machine) compareAsks(t *rapid.T, snapshot midturn.Snapshot) {
	if snapshot.State.Waiting != m.waiting() {
		t.Fatalf("waiting = %t in phase %d with %v", snapshot.State.Waiting, m.phase, m.asks)
	}
	for _, c := range snapshot.Calls {
		if asks := c.Ask != nil; asks != m.waitsForAnswer(c.Call.ID) {
			t.Fatalf("%s is %+v, want %+v", c.Call.ID, c, m.asks[c.Call.ID])
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for id, a := range m.asks {
		if m.ran[id] != a.started {
			t.Fatalf("%s has started: %t, want %+v", id, m.ran[id], a)
		}
	}
}
