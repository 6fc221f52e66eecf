package midturn_test

import (
	"maps"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/midturn/midturn"
)

// job is what the rules say of a call that has become one.
type job struct{ detached, done bool }

func (j job) open() bool  { return !j.done }
func (j job) ended() bool { return j.done }
func (j job) work() bool  { return !j.detached }
func (j job) due() bool   { return j.done && !j.detached }

func (m *machine) jobIDs(wanted func(job) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.jobs)), func(id string) bool { return !wanted(m.jobs[id]) })
}

func (m *machine) countJobs(wanted func(job) bool) int { return len(m.jobIDs(wanted)) }

func (m *machine) hasWork(owed bool) bool {
	return owed || len(m.waitingIDs(0, 1)) > 0 || m.countJobs(job.work) > 0 || len(m.running) > 0
}

// tell is the rule that a request has one notice for each job that has ended.
func (m *machine) tell() {
	for _, id := range m.jobIDs(job.ended) {
		m.notices[id]--
		delete(m.jobs, id)
	}
}

func (m *machine) killJobs(wanted func(job) bool) {
	for _, id := range m.jobIDs(wanted) {
		m.jobs[id] = job{m.jobs[id].detached, true}
	}
}

func (m *machine) leaveTurn(ids ...string) {
	waited := len(m.running) > 0 && m.phase == calling
	m.running = slices.DeleteFunc(slices.Clone(m.running), func(id string) bool { return slices.Contains(ids, id) })
	if waited && len(m.running) == 0 {
		m.endTurn(true)
	}
}

func (m *machine) nowWaits() bool {
	return m.phase == calling && slices.ContainsFunc(m.queues[0], func(w waiter) bool { return w.behavior == midturn.AsNow })
}

// makeWay is the rule that now makes jobs of the running calls, if there is room for all.
func (m *machine) makeWay() {
	if !m.nowWaits() {
		return
	}
	m.sleep(50 * time.Millisecond)
	if m.countJobs(job.open)+len(m.running) <= jobLimit {
		for _, id := range m.running {
			m.jobs[id] = job{}
		}
		m.leaveTurn(m.running...)
	}
}

// anyCall draws the id of an open call, or at times one that is not.
func (m *machine) anyCall(t *rapid.T) (id string, open bool) {
	id = rapid.SampledFrom(slices.Concat(m.running, m.jobIDs(job.open), []string{"none"})).Draw(t, "call")
	return id, id != "none"
}

func (m *machine) background(t *rapid.T) {
	id, open := m.anyCall(t)
	detach, makeJobs := rapid.IntRange(0, 2).Draw(t, "detach") == 0, m.Background
	if detach {
		makeJobs = m.Detach
	}
	old, isJob := m.jobs[id]
	if isJob && (old.detached || !detach) {
		t.Skip("it is that already")
	}
	_, err := makeJobs(ctx, id)
	if expect(t, err, when(!open, midturn.ErrNotOpen), when(!isJob && m.countJobs(job.open) == jobLimit, midturn.ErrTooManyJobs), when(m.full, midturn.ErrStorage)) {
		m.jobs[id] = job{detached: detach}
		m.leaveTurn(id)
	}
}

func (m *machine) endJob(t *rapid.T) {
	running := slices.DeleteFunc(m.jobIDs(job.open), m.parked)
	if len(running) == 0 {
		t.Skip("no job is running")
	}
	id := rapid.SampledFrom(running).Draw(t, "job")
	m.finishCalls(id)
	m.jobs[id] = job{m.jobs[id].detached, true}
}

func (m *machine) cancelCall(t *rapid.T) {
	id, open := m.anyCall(t)
	if expect(t, m.CancelCall(ctx, id), when(!open, midturn.ErrNotOpen)) {
		m.endCall(id)
	}
}

func (m *machine) endCall(id string) {
	if j, isJob := m.jobs[id]; isJob {
		m.jobs[id] = job{j.detached, true}
	}
	m.leaveTurn(id)
}
