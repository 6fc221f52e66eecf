// Package family decides what is due between a parent and one of its children. Like run it is pure, with
// no goroutine, lock, clock or I/O. What is due follows from the two journals, so a crash can come at any point.
package family

import (
	"slices"

	"github.com/midturn/midturn/internal/core/run"
)

// Facts are gathered anew each time, and kept nowhere.
type Facts struct {
	// Calls are the parent's that wait for the child, the oldest first.
	Calls []Call
	// Going says that the parent lets its children start and go on. One that is Refusing takes no more changes, and one that is Closing has cancelled its work.
	Going, Refusing, Closing bool

	// Kept says that someone holds the child, or that a stop must find its queue.
	Kept bool
	// Open says that it is in memory, and Failed that it could not be opened. The rest is known only of one that is open.
	Open, Failed bool
	Task         run.Task
	// Over says that it is Idle with no task, and has nothing left of the last.
	Idle, Over bool
	// Interrupted says that its last run stopped only because its parent or its process did, or that its parent has been resumed since.
	Interrupted bool
	// Unsettled says that closing it would lose something.
	Unsettled bool
}

// Call is one that was handed to the child.
type Call struct {
	// Given says that the child has its prompt, and IsTask that this began the child's last task. Any other has steered.
	Given, IsTask, Cancelled bool
}

// Step is one slow thing to do for a child. Each can be repeated, and a child has one under way at a time.
type Step int

// The steps.
const (
	Wait Step = iota
	Open
	// Give sends a call's prompt.
	Give
	Resume
	// Conclude gives a call its result.
	Conclude
	Close
	// Delete is only ever the user's choice.
	Delete
)

// Next says what is due, and for [Give] and [Conclude] for which of the calls.
func Next(f Facts) (_ Step, call int) {
	if !f.Open {
		return nextUnopened(f)
	}
	for i, c := range f.Calls {
		switch {
		case f.Closing && !c.Cancelled: // that is for the next process
		case c.Given && (!c.IsTask || f.Over), !c.Given && c.Cancelled:
			return Conclude, i
		case !f.Going:
		case c.Given && f.Resumable():
			return Resume, i
		case !c.Given && i == 0 && f.Over, !c.Given && i > 0 && f.Task == run.TaskOpen:
			return Give, i
		}
	}
	if f.Over && !f.Wanted() && !f.Unsettled {
		return Close, 0
	}
	return Wait, 0
}

func nextUnopened(f Facts) (_ Step, call int) {
	switch i := slices.IndexFunc(f.Calls, func(c Call) bool { return c.Cancelled }); {
	case i >= 0 && f.Failed:
		return Conclude, i
	case i < 0 && f.Refusing: // that is for the next process
		return Wait, 0
	case !f.Failed && f.Wanted():
		return Open, 0
	case len(f.Calls) > 0:
		return Conclude, 0
	}
	return Wait, 0
}

// Standing is what the parent's run goes by while no step is under way. Waits says that only an answer can move the child on.
func Standing(f Facts, waits bool) run.Child {
	switch step, _ := Next(f); {
	case step != Wait:
		return run.ChildMoves
	case waits:
		return run.ChildWaits
	case !f.Open, f.Over, f.Idle && f.Task == run.TaskOpen:
		return run.ChildHeld
	}
	return run.ChildMoves
}

// Wanted reports whether the child belongs in memory.
func (f Facts) Wanted() bool { return f.Kept || len(f.Calls) > 0 }

// Resumable reports whether the child goes on as soon as its parent is going.
func (f Facts) Resumable() bool { return f.Idle && f.Task == run.TaskOpen && f.Interrupted }

// Untasked reports whether the child has yet to be given the task that its parent waits for.
func (f Facts) Untasked() bool { return len(f.Calls) > 0 && !f.Calls[0].Given }

// Due reports whether the child is about to work, and so must stand in line for a place.
func (f Facts) Due() bool { return f.Going && (f.Untasked() || f.Resumable()) }

// Orphaned reports whether the child has a task whose report nobody waits for.
func (f Facts) Orphaned() bool {
	return f.Task != run.NoTask && !slices.ContainsFunc(f.Calls, func(c Call) bool { return c.IsTask && !c.Cancelled })
}

// Withholds reports whether a call has yet to end that was cancelled before the child got its prompt.
func (f Facts) Withholds() bool {
	return slices.ContainsFunc(f.Calls, func(c Call) bool { return c.Cancelled && !c.Given })
}
