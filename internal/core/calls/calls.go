// Package calls decides when each tool call starts, when a turn's calls are over,
// and which jobs the work still waits for. Like inbox, it is a pure state machine
// over ids, with no goroutine, lock, clock or I/O.
//
// A call moves one way, from in line to running to done, and may skip running.
// So it starts at most once, and has one outcome. It leaves the table when that
// outcome reaches the conversation, which so happens once too.
package calls

import "slices"

// State is how far a call has come.
type State int

// The states.
const (
	InLine State = iota
	Running
	Done
)

// Call is a call whose outcome has not reached the conversation yet.
type Call struct {
	ID    string
	State State
	// InTurn says that the conversation has no result for it yet, not even an interim one.
	InTurn bool
	// Job says that its turn does not wait for it, and Detached that nothing does.
	Job, Detached bool

	// Resource is what it works on, or "". Calls on one resource run in call order.
	Resource string
	claimed  bool
}

// Awaited reports whether the turn waits for the call.
func (c Call) Awaited() bool { return !c.Job && c.State != Done }

// OpenJob reports whether the call is a job that has yet to end.
func (c Call) OpenJob() bool { return c.Job && c.State != Done }

// Work reports whether the call is a job that keeps a run from settling: until it has ended, and the model knows.
func (c Call) Work() bool { return c.Job && !c.Detached }

// Table holds the open calls, in call order.
type Table struct {
	// MaxRunning bounds the calls of a turn that run at once, and MaxJobs the jobs that have yet to end.
	MaxRunning, MaxJobs int

	calls []Call
}

// Add puts a call in line.
func (t *Table) Add(id string) { t.calls = append(t.calls, Call{ID: id, InTurn: true}) }

// Claim says what a call works on. Until then it cannot start.
func (t *Table) Claim(id, resource string) {
	t.change(id, func(c *Call) { c.Resource, c.claimed = resource, true })
}

// Start marks the calls that may start now as running, and returns them. A turn never
// waits for a job, and nothing for a detached one, so a call whose resource such a job has is among them: see [Table.Holder].
func (t *Table) Start() (ids []string) {
	running := t.Count(func(c Call) bool { return c.Awaited() && c.State == Running })
	last := map[string]Call{} // on each resource
	for i, c := range t.calls {
		ahead, taken := last[c.Resource]
		free := !taken || ahead.Detached || ahead.Job && !c.Job
		if c.State == InLine && c.claimed && free && (c.Job || running < t.MaxRunning) {
			t.calls[i].State = Running
			ids = append(ids, c.ID)
			if !c.Job {
				running++
			}
		}
		if c.State != Done && c.Resource != "" {
			last[c.Resource] = c
		}
	}
	return ids
}

// Holder returns the earlier job that has the resource of a call, which then must not run, or else "".
func (t *Table) Holder(id string) string {
	call, _ := t.Find(id)
	for _, c := range t.calls {
		if c.ID == id || call.Resource == "" {
			break
		}
		if c.OpenJob() && c.Resource == call.Resource {
			return c.ID
		}
	}
	return ""
}

// HasRoom reports whether so many calls more may become jobs.
func (t *Table) HasRoom(jobs int) bool { return t.Count(Call.OpenJob)+jobs <= t.MaxJobs }

// MakeJob lets a call outlive its turn. A job that is detached stays so.
func (t *Table) MakeJob(id string, detached bool) {
	t.change(id, func(c *Call) { c.Job, c.Detached = true, c.Detached || detached })
}

// End notes that a call has its outcome.
func (t *Table) End(id string) { t.change(id, func(c *Call) { c.State = Done }) }

// Answer notes that a call's result has joined the conversation. A job's is only an interim one, so it stays.
func (t *Table) Answer(id string) { t.change(id, func(c *Call) { c.InTurn = false }) }

// Report notes that a job's outcome has joined the conversation.
func (t *Table) Report(id string) {
	t.change(id, func(c *Call) { c.State, c.Job, c.Detached = Done, false, false })
}

// Find returns an open call.
func (t *Table) Find(id string) (Call, bool) {
	if i := t.index(id); i >= 0 {
		return t.calls[i], true
	}
	return Call{}, false
}

// Select returns the open calls of some kind, in call order.
func (t *Table) Select(wanted func(Call) bool) (list []Call) {
	for _, c := range t.calls {
		if wanted(c) {
			list = append(list, c)
		}
	}
	return list
}

// Count counts the open calls of some kind.
func (t *Table) Count(wanted func(Call) bool) (n int) {
	for _, c := range t.calls {
		if wanted(c) {
			n++
		}
	}
	return n
}

func (t *Table) index(id string) int {
	return slices.IndexFunc(t.calls, func(c Call) bool { return c.ID == id })
}

// change also closes a call that has nothing left to tell the conversation.
func (t *Table) change(id string, change func(*Call)) {
	i := t.index(id)
	if i < 0 {
		return
	}
	c := &t.calls[i]
	change(c)
	if !c.InTurn && !c.Job {
		t.calls = slices.Delete(t.calls, i, i+1)
	}
}
