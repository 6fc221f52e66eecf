// Package calls decides when each tool call starts, and when a turn's calls are
// over. Like inbox, it is a pure state machine over ids, with no goroutine, lock,
// clock or I/O.
//
// A call moves one way, from in line to running to done, and may skip running.
// So it starts at most once, and has one outcome.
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
	// Resource is what it works on, or "". Calls on one resource run in call order.
	Resource string
}

// Table holds the open calls, in call order.
type Table struct {
	// MaxRunning bounds the calls that run at once.
	MaxRunning int

	calls []Call
}

// Add puts a call in line.
func (t *Table) Add(id string) { t.calls = append(t.calls, Call{ID: id}) }

// Claim says what a call works on. It must come before the call starts.
func (t *Table) Claim(id, resource string) { t.change(id, func(c *Call) { c.Resource = resource }) }

// Start marks the calls that may start now as running, and returns them.
func (t *Table) Start() (ids []string) {
	running, taken := t.count(Running), map[string]bool{}
	for i, c := range t.calls {
		if c.State == InLine && !taken[c.Resource] && running < t.MaxRunning {
			t.calls[i].State = Running
			running++
			ids = append(ids, c.ID)
		}
		if c.State != Done && c.Resource != "" {
			taken[c.Resource] = true
		}
	}
	return ids
}

// End notes that a call has its outcome.
func (t *Table) End(id string) { t.change(id, func(c *Call) { c.State = Done }) }

// Remove closes a call, whose result has joined the conversation.
func (t *Table) Remove(id string) {
	t.calls = slices.DeleteFunc(t.calls, func(c Call) bool { return c.ID == id })
}

// Unfinished returns how many calls the turn still waits for.
func (t *Table) Unfinished() int { return len(t.calls) - t.count(Done) }

// Calls returns the open calls. It is valid until the next change.
func (t *Table) Calls() []Call { return t.calls }

func (t *Table) count(state State) (n int) {
	for _, c := range t.calls {
		if c.State == state {
			n++
		}
	}
	return n
}

func (t *Table) change(id string, change func(*Call)) {
	if i := slices.IndexFunc(t.calls, func(c Call) bool { return c.ID == id }); i >= 0 {
		change(&t.calls[i])
	}
}
