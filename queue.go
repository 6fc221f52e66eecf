package midturn

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/midturn/midturn/internal/core/inbox"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/llm"
)

// Queue returns the waiting inputs in delivery order: steering, then follow-ups.
func (s *Session) Queue() []Accepted {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.inputs.waiting()
}

// Lookup returns the input with this id, in whatever state, also after a restart.
func (s *Session) Lookup(id string) (Accepted, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if in, known := s.inputs.byID[id]; known {
		return *in.Accepted, true
	}
	return Accepted{}, false
}

// Clear hands back the inputs in the given queues, or in both, in delivery
// order. The run goes on.
func (s *Session) Clear(_ context.Context, queues ...Queue) ([]Accepted, error) {
	indexes := make([]inbox.Queue, len(queues))
	for i, q := range queues {
		var err error
		if indexes[i], err = q.index(); err != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.handBack(transcript.OpReturn, s.inputs.waitingIDs(indexes...), nil)
}

// Remove hands back one queued input. It either wins against delivery, or
// returns [ErrNotQueued].
func (s *Session) Remove(_ context.Context, id string) (Accepted, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := s.queued(id); err != nil {
		return Accepted{}, err
	}
	returned, err := s.handBack(transcript.OpReturn, []string{id}, nil)
	if err != nil {
		return Accepted{}, err
	}
	return returned[0], nil
}

// Reset empties the conversation and hands back both queues. It is refused
// while the session is busy. The journal keeps what came before.
func (s *Session) Reset(_ context.Context) ([]Accepted, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.active != nil {
		return nil, refuse(ErrBusy, "the session cannot be reset while it is busy: abort first")
	}
	returned, err := s.handBack(transcript.OpReset, s.inputs.waitingIDs(), nil)
	if err == nil {
		emit(s, ConversationReset{})
	}
	return returned, err
}

// handBack returns queued inputs, and arrivals, to their senders.
func (s *Session) handBack(kind transcript.OpKind, ids []string, arrivals []*arrival) ([]Accepted, error) {
	if s.closed {
		return nil, ErrClosed
	}
	var entries []transcript.Body
	if len(ids) > 0 || kind == transcript.OpReset {
		entries = append(entries, &transcript.Op{Kind: kind, InputIDs: ids})
	}
	for _, a := range arrivals {
		entries, ids = append(entries, a.op(transcript.OpAccept, InputReturned)), append(ids, a.ID)
	}
	if len(entries) > 0 {
		if err := s.commit(synced, entries...); err != nil {
			return nil, err
		}
	}
	for _, a := range arrivals {
		a.State = InputReturned
		a.cancel(errHandedBack)
	}
	s.emitQueue()
	for _, id := range ids {
		emit(s, InputUpdate{ID: id, State: InputReturned})
	}
	return s.inputs.get(ids), nil
}

func (s *Session) queued(id string) (*Accepted, error) {
	switch in, known := s.inputs.byID[id]; {
	case s.closed:
		return nil, ErrClosed
	case !known:
		return nil, refuse(ErrNotQueued, "no input has the id %q", id)
	case in.State != InputQueued:
		return nil, refuse(ErrNotQueued, "input %q is no longer queued: it was %s", id, in.State)
	default:
		return in.Accepted, nil
	}
}

// Change is what [Session.Edit] does to a queued input. A zero field changes nothing.
type Change struct {
	// Text and Images replace what was typed. The input then meets the handlers
	// and templates again, and is still delivered in its old form until that is done.
	Text   *string
	Images *[]llm.Image
	// Behavior moves the input to the end of the other queue, or makes it an
	// interrupt, which cuts the turn under way short.
	Behavior Behavior
	// Before is the id of an input in the same queue, to go ahead of.
	Before string
}

// Edit changes a queued input, and returns it as it then is. It either wins
// against delivery, or returns [ErrNotQueued]. It never starts a run.
func (s *Session) Edit(ctx context.Context, id string, change Change) (Accepted, error) {
	return internals{s}.EditAt(ctx, nil, id, change)
}

func (s internals) EditAt(ctx context.Context, ticket *order.Ticket, id string, change Change) (Accepted, error) {
	if err := change.Behavior.check(); err != nil {
		return Accepted{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	in, err := s.rewritten(ctx, id, change, ticket)
	if err != nil {
		return Accepted{}, err
	}
	if err := s.inputs.inbox.CheckChange(in.item(), change.Before); errors.Is(err, inbox.ErrNotQueued) {
		return Accepted{}, refuse(ErrNotQueued, "input %q, which it was to go before, is not queued", change.Before)
	} else if err != nil {
		return Accepted{}, s.refusalOf(err)
	}
	op := &transcript.Op{Kind: transcript.OpEdit, InputID: id, State: string(InputQueued), Origin: transcript.Origin{Behavior: string(in.Behavior)}}
	if change.Text != nil || change.Images != nil {
		op = in.op(transcript.OpEdit, in.State)
	}
	op.Before = change.Before
	if err := s.commit(synced, op); err != nil {
		return Accepted{}, err
	}
	s.emitQueue()
	if in.State == InputHandled {
		emit(s.Session, InputUpdate{ID: id, State: InputHandled})
	} else if change.Behavior == AsInterrupt {
		s.interrupt()
	}
	return *s.inputs.byID[id].Accepted, nil
}

// rewritten returns a queued input as the change would leave it.
func (s *Session) rewritten(ctx context.Context, id string, change Change, ticket *order.Ticket) (*Accepted, error) {
	for {
		old, err := s.queued(id)
		if err != nil {
			return nil, err
		}
		in := *old
		in.Behavior = cmp.Or(change.Behavior, in.Behavior)
		if change.Text == nil && change.Images == nil {
			return &in, nil
		}
		in.Text, in.Images = *cmp.Or(change.Text, &in.Typed), *cmp.Or(change.Images, &in.TypedImages)
		if in.Input, err = in.normalized(); err != nil {
			return nil, err
		}
		if command, isCommand := s.extensions.command(in.Text); isCommand {
			return nil, command.cannotWait()
		}
		in.Typed, in.TypedImages = in.Text, in.Images
		consumed := false
		if in.Input, consumed, err = s.screen(ctx, in.Input, ticket); err != nil {
			return nil, err
		}
		if consumed {
			in.State = InputHandled
		}
		if !s.closed && s.inputs.byID[id].Accepted == old { // else it changed while the handlers ran
			return &in, nil
		}
	}
}

func (s *Session) emitQueue() {
	emit(s, QueueUpdate{Steering: slices.Clip(s.inputs.lists[inbox.Steering]), FollowUp: slices.Clip(s.inputs.lists[inbox.FollowUps])})
}
