package midturn

import (
	"cmp"
	"context"
	"errors"

	"github.com/midturn/midturn/internal/core/inbox"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/llm"
)

// Change is what [Session.Edit] does to a queued input. A zero field changes nothing.
type Change struct {
	// Text and Images replace what was typed. The input then meets the handlers
	// and templates again, and is still delivered in its old form until that is done.
	Text   *string
	Images *[]llm.Image
	// Behavior moves the input to the end of the other queue, or gives it
	// [AsNow] or [AsInterrupt], which act on the turn under way.
	Behavior Behavior
	// Before is the id of an input in the same queue, to go ahead of.
	Before string
}

// Edit changes a queued input, and returns it as it then is. It either wins
// against delivery, or returns [ErrNotQueued]. It never starts a run.
func (s *Session) Edit(ctx context.Context, id string, c Change) (Accepted, error) {
	ctx, ticket := order.Take(ctx)
	if err := c.Behavior.check(); err != nil {
		return Accepted{}, err
	}
	var sent Accepted
	sent.setContent(c.Text, *cmp.Or(c.Images, new([]llm.Image)), &transcript.Origin{})
	leave, err := s.letIn(sent.size())
	if err != nil {
		return Accepted{}, err
	}
	defer leave()
	return change(ctx, s, func() (Accepted, error) { return s.edit(ctx, ticket, id, c) })
}

func (s *Session) edit(ctx context.Context, ticket *order.Ticket, id string, change Change) (Accepted, error) {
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
		emit(s, InputUpdate{ID: id, State: InputHandled})
	}
	edited := *s.inputs.byID[id].Accepted // before it may be delivered
	if edited.State == InputQueued {
		s.hurry(change.Behavior)
	}
	return edited, nil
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
		in.FromAgent = in.FromAgent && change.Text == nil // new words are the editor's own
		if in.Input, err = in.normalized(); err != nil {
			return nil, err
		}
		if command, isCommand := s.extensions.command(in.Input); isCommand {
			return nil, command.cannotWait()
		}
		in.Typed, in.TypedImages = in.Text, in.Images
		consumed := false
		if in, consumed, err = s.screen(ctx, in, ticket); err != nil {
			return nil, err
		}
		if consumed {
			in.State = InputHandled
		}
		if consumed && s.extensions.redacts() {
			in.setContent(nil, nil, &transcript.Origin{})
		}
		if !s.closed && s.inputs.byID[id].Accepted == old { // else it changed while the handlers ran
			return &in, nil
		}
	}
}

// BeginEdit keeps a queued input, and all behind it, from being delivered until
// EndEdit, an urgent input or a stop. It is not stored, so a crash leaves the input as it was.
func (s internals) BeginEdit(ctx context.Context, id string) (Accepted, error) {
	return change(ctx, s.Session, func() (Accepted, error) {
		in, err := s.queued(id)
		if err != nil {
			return Accepted{}, err
		}
		s.inputs.inbox.Editing = id
		return *in, nil
	})
}

// EndEdit lets the queues move on, unless another input is being edited by now.
func (s internals) EndEdit(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inputs.inbox.Editing == id {
		s.inputs.inbox.Editing = ""
		s.signalChange()
	}
}
