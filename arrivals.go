package midturn

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/midturn/midturn/internal/core/observe"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
)

// arrivals has the inputs between their sending and their acceptance.
type arrivals struct {
	*parts
	// waiting has those that wait: for their turn, a handler, or the end of an abort. Nobody sees the others.
	waiting []*arrival
	// These count all that was sent, answers and questions too, and is neither accepted nor refused yet.
	count int
	bytes int64
	// stops counts the calls of Stop that are under way. No run starts until they are done.
	stops int
}

type arrival struct {
	Accepted
	prompt     bool
	fromParent bool
	command    *invocation // or nil
	ticket     *order.Ticket
	// fingerprint is set if the input must not be stored as it was typed.
	fingerprint string
	note        string // of the handlers
	senders     observe.Senders

	cancel  context.CancelCauseFunc
	gone    chan struct{}
	aborted bool // an abort that was read after it has passed it
}

func (a *arrival) stored() *state.Input {
	in := a.Accepted.stored()
	in.Fingerprint = a.fingerprint
	in.FromParent = a.fromParent
	in.Note = a.note
	return in
}

// arrivalKey marks the context of an arrival's handlers.
type arrivalKey struct{ *arrival }

var errHandedBack = errors.New("the input was handed back")

// letIn bounds what waits for a handler or the store, as the queues are bounded by default.
func (as *arrivals) letIn(size int64) (leave func(), _ error) {
	as.store.Lock()
	defer as.store.Unlock()
	switch most := max(as.state.Inputs.MaxBytes, defaultMaxBytes); {
	case size > most:
		return nil, refusal.Newf(ErrQueueFull, "the input is larger than %d MiB: send less, or name a file for the agent to read", most>>20)
	case as.count >= max(as.state.Inputs.MaxItems, defaultMaxInputs) || as.bytes+size > most:
		return nil, refusal.Newf(ErrQueueFull, "%d inputs of %d MiB already wait for an input handler or the store: send this again later", as.count, as.bytes>>20)
	}
	as.count++
	as.bytes += size
	return func() {
		as.store.Lock()
		defer as.store.Unlock()
		as.count--
		as.bytes -= size
	}, nil
}

func (as *arrivals) indexLocked(id string) int {
	return slices.IndexFunc(as.waiting, func(a *arrival) bool { return a.ID == id })
}

// awaitTwin waits until no other input with this one's id is on its way in.
func (as *arrivals) awaitTwin(ctx context.Context, w store.Writer, a *arrival) error {
	for {
		i := as.indexLocked(a.ID)
		switch {
		case i < 0:
			return as.store.CheckOpen()
		case ctx.Value(arrivalKey{as.waiting[i]}) != nil:
			return ErrDeadlock
		}
		a.ticket.Yield()
		if err := w.StepAside(ctx, as.waiting[i].gone); err != nil {
			return err
		}
	}
}

// enter takes an input through whatever it must wait for, and a prompt also through windDown.
// One that waits for nothing never steps aside, and so is accepted in one step.
func (as *arrivals) enter(ctx context.Context, w store.Writer, a *arrival, windDown func(context.Context) error) (consumed bool, err error) {
	ctx, a.cancel = context.WithCancelCause(context.WithValue(ctx, arrivalKey{a}, true))
	defer context.AfterFunc(as.store.Open, func() { a.cancel(ErrClosed) })()
	a.gone = make(chan struct{})
	as.waiting = append(as.waiting, a)
	defer func() {
		// Stop and Close act under the lock, so they have won if they came at all.
		err = cmp.Or(as.store.CheckOpen(), context.Cause(ctx), err)
		if a.State == InputReturned {
			err = errHandedBack
		}
		as.waiting = slices.DeleteFunc(as.waiting, func(other *arrival) bool { return other == a })
		a.cancel(nil)
		close(a.gone)
	}()

	if a.ticket.Waiting() {
		a.ticket.Yield()
		if err := w.StepAside(ctx, a.ticket.Turn()); err != nil {
			return false, err
		}
	}
	if a.command != nil {
		return true, nil
	}
	in, err := as.screen(ctx, w, a.Accepted, a.ticket)
	if err != nil || in.consumed || a.State == InputReturned {
		return in.consumed, err
	}
	a.Accepted = in.Accepted
	a.note = in.note
	if !a.prompt {
		return false, nil
	}
	return false, windDown(ctx)
}

// screen passes an input through the handlers and the expansion, if any. They
// get a goroutine of their own, so that one that hangs holds nobody once ctx ends.
func (as *arrivals) screen(ctx context.Context, w store.Writer, in Accepted, ticket *order.Ticket) (screened, error) {
	if as.hooks.handleInput {
		ticket.Yield()
	} else if !as.hooks.expands(in.Input) {
		return screened{Accepted: in}, nil
	}
	var (
		out     screened
		failure = errors.New("an input handler ended its goroutine")
		done    = make(chan struct{})
	)
	go func() {
		defer close(done)
		out, failure = as.hooks.screen(ctx, in)
	}()
	// If ctx ends first, the goroutine may still write its results, so they are not read.
	if err := w.StepAside(ctx, done); err != nil {
		return screened{}, err
	}
	return out, cmp.Or(context.Cause(ctx), failure)
}
