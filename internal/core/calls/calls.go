// Package calls decides when each tool call starts, when a turn's calls are over,
// and which jobs the work still waits for. Like inbox, it is a pure state machine
// over ids, with no goroutine, lock, clock or I/O.
//
// A call moves from in line to running to done, and may skip running. The only way
// back is through an ask, before its tool has done anything. So its work starts at
// most once, and has one outcome. It leaves the table when that outcome reaches the
// conversation, which so happens once too.
package calls

import (
	"iter"
	"slices"
)

// State is how far a call has come.
type State int

// The states.
const (
	InLine State = iota
	Running
	Waiting   // for an answer
	Delegated // to a child, whose report is its outcome
	Done
)

// Role orders calls that share no resource.
type Role string

// A call that Observes starts only once the earlier ones of its turn with the role Changes have ended. It has no resource.
const (
	Changes  Role = "changes"
	Observes Role = "observes"
)

// Tool is a tool whose calls have a role.
type Tool interface{ CallRole() Role }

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
	Role     Role
	// Parked says that it is delegated, or has asked or is in line behind one that has and has not started since. So it can outlive the process.
	Parked  bool
	claimed bool
	turn    int
}

// observes reports whether the call must see what an earlier one has yet to change.
func (c Call) observes(ahead Call) bool {
	return c.Role == Observes && ahead.Role == Changes && ahead.State != Done && c.turn == ahead.turn
}

// waitsFor reports whether the call stays in line for one that is ahead of it. A turn never waits for a job, and nothing for a detached one.
func (c Call) waitsFor(ahead Call) bool { return !ahead.Detached && (!ahead.Job || c.Job) }

// Awaited reports whether the turn waits for the call.
func (c Call) Awaited() bool { return !c.Job && c.State != Done }

// Asks reports whether the call waits for an answer.
func (c Call) Asks() bool { return c.State == Waiting }

// IsDelegated reports whether the call waits for a child.
func (c Call) IsDelegated() bool { return c.State == Delegated }

// Unfinished reports whether the call has no outcome yet.
func (c Call) Unfinished() bool { return c.State != Done }

// IsJob reports whether the call is a job, which may have ended.
func (c Call) IsJob() bool { return c.Job }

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
func (t *Table) Add(id string) {
	var turn int
	if len(t.calls) > 0 {
		turn = t.calls[len(t.calls)-1].turn
	}
	if !slices.ContainsFunc(t.calls, func(c Call) bool { return c.InTurn }) {
		turn++
	}
	t.calls = append(t.calls, Call{ID: id, InTurn: true, turn: turn})
}

// Claim says what a call works on. Until then it cannot start.
func (t *Table) Claim(id, resource string, role Role) {
	t.change(id, func(c *Call) { c.Resource, c.Role, c.claimed = resource, role, true })
}

// Ready returns the calls that no earlier one keeps in line, of those that may start.
// A call that cannot wait for the job ahead of it is among them: see [Table.Holder].
func (t *Table) Ready(mayStart func(Call) bool) (ready []Call) {
	running := t.Count(func(c Call) bool { return c.Awaited() && c.State == Running })
	last := map[string]Call{} // on each resource
	var changing []Call
	for _, c := range t.calls {
		ahead, taken := last[c.Resource]
		free := !taken || !c.waitsFor(ahead)
		if c.Role == Observes {
			free = !slices.ContainsFunc(changing, func(ahead Call) bool { return c.observes(ahead) && c.waitsFor(ahead) })
		}
		if c.State == InLine && c.claimed && free && (c.Job || running < t.MaxRunning) && mayStart(c) {
			ready = append(ready, c)
			if !c.Job {
				running++
			}
		}
		if c.State != Done && c.Resource != "" {
			last[c.Resource] = c
		}
		if c.State != Done && c.Role == Changes {
			changing = append(changing, c)
		}
	}
	return ready
}

// Start notes that a call which was ready runs.
func (t *Table) Start(id string) {
	t.change(id, func(c *Call) {
		c.State = Running
		c.Parked = false
	})
}

// Behind returns the calls that cannot start before this one has ended and are not parked yet, and the roles of them and it.
func (t *Table) Behind(id string) (ids []string, roles map[string]Role) {
	i := t.index(id)
	stuck := []Call{t.calls[i]}
	for _, c := range t.calls[i+1:] {
		shares := c.Resource != "" && c.Resource == t.calls[i].Resource
		if c.State == InLine && !c.Parked && (shares || slices.ContainsFunc(stuck, c.observes)) {
			ids = append(ids, c.ID)
			stuck = append(stuck, c)
		}
	}
	roles = map[string]Role{}
	for _, c := range stuck {
		if c.Role != "" {
			roles[c.ID] = c.Role
		}
	}
	return ids, roles
}

// Ask lets a call wait for an answer, and parks it with those behind it.
func (t *Table) Ask(id, resource string, behind []string, roles map[string]Role) {
	for _, id := range append(slices.Clip(behind), id) {
		t.change(id, func(c *Call) {
			c.Role = roles[id]
			c.claimed = true
			c.Parked = true
			if c.Role != Observes {
				c.Resource = resource
			}
		})
	}
	t.change(id, func(c *Call) { c.State = Waiting })
}

// Allow puts a call that was waiting in line again.
func (t *Table) Allow(id string) { t.change(id, func(c *Call) { c.State = InLine }) }

// Park lets a call that has done nothing outlive the process.
func (t *Table) Park(id string) {
	t.change(id, func(c *Call) {
		c.claimed = true
		c.Parked = true
	})
}

// Delegate parks a call until its child reports.
func (t *Table) Delegate(id string) {
	t.Park(id)
	t.change(id, func(c *Call) { c.State = Delegated })
}

// Unpark notes that a call may have started.
func (t *Table) Unpark(id string) { t.change(id, func(c *Call) { c.Parked = false }) }

// Blocked reports whether calls wait for answers or children, and no other can move before one of those. Detached ones do not count, nor do jobs that run.
func (t *Table) Blocked() bool {
	asked := map[string]bool{} // by resource
	for i, c := range t.calls {
		switch {
		case c.Detached || c.State == Done || c.Job && c.State == Running:
		case c.Asks() || c.IsDelegated():
			asked[c.Resource] = true
		case c.Parked && slices.ContainsFunc(t.calls[:i], func(ahead Call) bool { return c.observes(ahead) && c.waitsFor(ahead) }):
		case !c.Parked || c.Resource == "" || !asked[c.Resource]:
			return false
		}
	}
	return len(asked) > 0
}

// NeedsAnswer reports whether a call asks, or is in line behind one that does.
func (t *Table) NeedsAnswer(id string) bool {
	call, open := t.Find(id)
	if !open || !call.Parked {
		return false
	}
	return call.Asks() || slices.ContainsFunc(t.calls[:t.index(id)], func(ahead Call) bool {
		shares := ahead.Resource != "" && ahead.Resource == call.Resource
		return (shares || call.observes(ahead)) && call.waitsFor(ahead) && (ahead.Asks() || !shares && t.NeedsAnswer(ahead.ID))
	})
}

// Holder returns the earlier job that has the resource of a call or a change that it must see, which then must not run, or else "".
func (t *Table) Holder(id string) string {
	call, _ := t.Find(id)
	for _, c := range t.calls {
		if c.ID == id {
			break
		}
		if c.OpenJob() && (c.Resource != "" && c.Resource == call.Resource || call.observes(c)) {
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
func (t *Table) End(id string) { t.change(id, func(c *Call) { c.State, c.Parked = Done, false }) }

// Answer notes that a call's result has joined the conversation. A job's is only an interim one, so it stays.
func (t *Table) Answer(id string) { t.change(id, func(c *Call) { c.InTurn = false }) }

// Report notes that a job's outcome has joined the conversation.
func (t *Table) Report(id string) {
	t.change(id, func(c *Call) { c.State, c.Job, c.Detached, c.Parked = Done, false, false, false })
}

// Find returns an open call.
func (t *Table) Find(id string) (Call, bool) {
	if i := t.index(id); i >= 0 {
		return t.calls[i], true
	}
	return Call{}, false
}

// Len returns the number of open calls.
func (t *Table) Len() int { return len(t.calls) }

// All yields the open calls, in call order.
func (t *Table) All() iter.Seq[Call] { return slices.Values(t.calls) }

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
