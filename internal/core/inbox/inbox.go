// Package inbox decides what becomes of each input, and when. It is the
// scheduling table as a pure state machine over ids and sizes, with no
// goroutine, lock, clock or I/O.
//
// Deciding and doing are apart, so that its owner can write a change to disk in
// between: [Inbox.Admit], [Inbox.CheckChange] and [Inbox.Next] change nothing,
// and [Inbox.Add], [Inbox.Change] and [Inbox.Remove] cannot fail.
package inbox

import (
	"errors"
	"slices"
)

// Behavior is how an input asks to be delivered when the agent is busy.
type Behavior string

// The behaviors. None is a bare prompt, which cannot wait.
const (
	None      Behavior = ""
	Steer     Behavior = "steer"
	FollowUp  Behavior = "followUp"
	Now       Behavior = "now"
	Interrupt Behavior = "interrupt"
)

// Urgent reports whether an input with this behavior does not wait for the turn under way.
func (b Behavior) Urgent() bool { return b == Now || b == Interrupt }

// Queue names one of the two queues.
type Queue int

// The queues, in the order in which they are delivered.
const (
	Steering Queue = iota
	FollowUps
)

// Queue returns the queue in which an input with this behavior waits.
func (b Behavior) Queue() Queue {
	if b == FollowUp {
		return FollowUps
	}
	return Steering
}

// Item is a waiting input.
type Item struct {
	ID       string
	Size     int64
	Behavior Behavior
}

// Inbox holds the two queues.
type Inbox struct {
	// MaxItems and MaxBytes bound both queues together.
	MaxItems int
	MaxBytes int64
	// TakeAll says for each queue whether it is taken whole or one at a time.
	TakeAll [2]bool
	// Editing is the id of an item that is being edited, or "". Neither it nor any
	// item behind it is taken, unless one of those is urgent. A new urgent item ends that, and so does the item's removal.
	Editing string

	queues [2][]Item
	bytes  int64
}

// The refusals.
var (
	ErrBusy       = errors.New("busy")
	ErrFull       = errors.New("queue full")
	ErrNotQueued  = errors.New("not queued")
	ErrOtherQueue = errors.New("not in the same queue")
)

// Verdict is what to do with an input.
type Verdict int

// The verdicts.
const (
	// Start delivers the input as the first of a new run.
	Start Verdict = iota + 1
	// Enqueue adds it to its queue.
	Enqueue
	// EnqueueAndStart adds it behind held inputs, and starts a run with the oldest.
	EnqueueAndStart
)

// Admit decides on a new input. A prompt may start a run; a steer or follow-up alone never does.
// Jobs says that an idle session's work is not done, so that a follow-up must wait.
func (b *Inbox) Admit(item Item, prompt, busy, jobs bool) (Verdict, error) {
	verdict := Enqueue
	switch {
	case item.Behavior == None && busy:
		return 0, ErrBusy
	case item.Behavior == None:
		return Start, nil
	case prompt && !busy && len(b.queues[item.Behavior.Queue()]) == 0 && (!jobs || item.Behavior != FollowUp):
		return Start, nil
	case prompt && !busy:
		verdict = EnqueueAndStart
	}
	if b.Len() >= b.MaxItems || b.bytes+item.Size > b.MaxBytes {
		return 0, ErrFull
	}
	return verdict, nil
}

// Next returns what to deliver before the next model request. Working says that
// the work is not done: the model has something to reply to already, such as a
// prompt or tool results, or a job is open.
func (b *Inbox) Next(working bool) []Item {
	switch {
	case len(b.queues[Steering]) > 0:
		return b.head(Steering)
	case !working && len(b.queues[FollowUps]) > 0:
		return b.head(FollowUps)
	}
	return nil
}

// head returns one taking of a queue, which always reaches its last urgent item.
func (b *Inbox) head(q Queue) []Item {
	items, urgent := b.queues[q], func(item Item) bool { return item.Behavior.Urgent() }
	if i := slices.IndexFunc(items, func(item Item) bool { return item.ID == b.Editing }); i >= 0 && !slices.ContainsFunc(items[i:], urgent) {
		items = items[:i]
	}
	n := len(items)
	for !b.TakeAll[q] && n > 1 && !urgent(items[n-1]) {
		n--
	}
	return slices.Clone(items[:n])
}

// Add puts an item at the end of its queue.
func (b *Inbox) Add(item Item) {
	q := item.Behavior.Queue()
	b.insert(q, len(b.queues[q]), item)
}

func (b *Inbox) insert(q Queue, place int, item Item) {
	b.queues[q] = slices.Insert(b.queues[q], place, item)
	b.bytes += item.Size
	if item.Behavior.Urgent() {
		b.Editing = ""
	}
}

// Remove takes an item out of its queue, if it is in one.
func (b *Inbox) Remove(id string) {
	if q, i := b.find(id); i >= 0 {
		b.take(q, i)
	}
	if id == b.Editing {
		b.Editing = ""
	}
}

func (b *Inbox) take(q Queue, i int) {
	b.bytes -= b.queues[q][i].Size
	if i == 0 {
		b.queues[q] = b.queues[q][1:]
	} else {
		b.queues[q] = slices.Delete(b.queues[q], i, i+1)
	}
}

// CheckChange reports whether [Inbox.Change] may be called with these arguments.
func (b *Inbox) CheckChange(item Item, before string) error {
	q, i := b.find(item.ID)
	if i < 0 {
		return ErrNotQueued
	}
	if growth := item.Size - b.queues[q][i].Size; growth > 0 && b.bytes+growth > b.MaxBytes {
		return ErrFull
	}
	if before == "" || before == item.ID {
		return nil
	}
	switch other, j := b.find(before); {
	case j < 0:
		return ErrNotQueued
	case other != item.Behavior.Queue():
		return ErrOtherQueue
	}
	return nil
}

// Change replaces the waiting item that has the same id. It goes ahead of the
// item named before, if any. Otherwise it keeps its place, or goes to the end
// if it changes queue.
func (b *Inbox) Change(item Item, before string) {
	from, place := b.find(item.ID)
	if place < 0 {
		return
	}
	b.take(from, place)
	to := item.Behavior.Queue()
	if q, i := b.find(before); i >= 0 && q == to {
		place = i
	} else if from != to {
		place = len(b.queues[to])
	}
	b.insert(to, place, item)
}

func (b *Inbox) find(id string) (Queue, int) {
	for q, items := range b.queues {
		if i := slices.IndexFunc(items, func(item Item) bool { return item.ID == id }); i >= 0 {
			return Queue(q), i
		}
	}
	return 0, -1
}

// Items returns a queue, oldest first. It is valid until the next change.
func (b *Inbox) Items(q Queue) []Item { return b.queues[q] }

// Len returns the number of waiting items.
func (b *Inbox) Len() int { return len(b.queues[Steering]) + len(b.queues[FollowUps]) }
