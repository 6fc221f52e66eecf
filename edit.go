package midturn

import (
	"cmp"
	"context"
	"errors"

	"github.com/midturn/midturn/internal/core/inbox"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/llm"
)

// Change is what [Session.Edit] does to a queued input. A zero field changes nothing.
type Change struct {
	// Text, Images and Files replace what was typed. The input then meets the handlers
	// and templates again, and is still delivered in its old form until that is done.
	Text   *string
	Images *[]llm.Image
	Files  *[]llm.File
	// Behavior moves the input to the end of the other queue, or gives it
	// [AsNow] or [AsInterrupt], which act on the turn under way.
	Behavior Behavior
	// Before is the id of an input in the same queue, to go ahead of.
	Before string
}

func (c Change) rewrites() bool { return c.Text != nil || c.Images != nil || c.Files != nil }

// Edit changes a queued input, and returns it as it then is. It either wins
// against delivery, or returns [ErrNotQueued]. It never starts a run.
func (s *Session) Edit(ctx context.Context, id string, c Change) (Accepted, error) {
	ctx, ticket := order.Take(ctx)
	if err := c.Behavior.check(); err != nil {
		return Accepted{}, err
	}
	sent := Input{Text: *cmp.Or(c.Text, new(string)), Images: *cmp.Or(c.Images, new([]llm.Image)), Files: *cmp.Or(c.Files, new([]llm.File))}
	leave, err := s.arrivals.letIn(sent.unchanged().stored().Size())
	if err != nil {
		return Accepted{}, err
	}
	defer leave()
	if err := s.store.RecallInput(ctx, id); err != nil {
		return Accepted{}, err
	}
	return store.Change(ctx, s.store, func(w store.Writer) (Accepted, error) {
		in, err := s.arrivals.rewritten(ctx, w, ticket, id, c)
		if err != nil {
			return Accepted{}, err
		}
		return s.storeEdit(w, in, c)
	})
}

func (s *Session) storeEdit(w store.Writer, edited screened, c Change) (Accepted, error) {
	in := edited.stored()
	if err := s.state.Inputs.CheckChange(in.Item(), c.Before); errors.Is(err, inbox.ErrNotQueued) {
		return Accepted{}, refusal.Newf(ErrNotQueued, "input %q, which it was to go before, is not queued", c.Before)
	} else if err != nil {
		return Accepted{}, inboxRefusal(&s.state.Inputs.Inbox, err)
	}
	if err := s.requests.checkPDFsLocked(in); err != nil && c.Files != nil && edited.State == InputQueued {
		return Accepted{}, err
	}
	op := &transcript.Op{Kind: transcript.OpEdit, InputID: in.ID, State: string(InputQueued), Origin: transcript.Origin{Behavior: string(in.Behavior)}}
	if c.rewrites() {
		op = in.Op(transcript.OpEdit, state.Place(edited.State))
	}
	op.Before = c.Before
	if err := w.Commit(store.Synced, op); err != nil {
		return Accepted{}, err
	}
	s.queues.relist(&s.state.Inputs, in.ID)
	s.queues.emit()
	if edited.State == InputHandled {
		emit(&s.watchers, InputUpdate{ID: in.ID, State: InputHandled})
	}
	s.runner.TryAgain()
	return accepted(s.state.Inputs.Get(in.ID)), nil
}

// rewritten returns a queued input as the change would leave it.
func (as *arrivals) rewritten(ctx context.Context, w store.Writer, ticket *order.Ticket, id string, change Change) (screened, error) {
	for {
		old, err := as.queuedLocked(id)
		if err != nil {
			return screened{}, err
		}
		in := screened{Accepted: accepted(old), note: old.Note}
		in.Behavior = cmp.Or(change.Behavior, in.Behavior)
		if !change.rewrites() {
			return in, nil
		}
		in.Text = *cmp.Or(change.Text, &in.Typed)
		in.Images = *cmp.Or(change.Images, &in.TypedImages)
		in.Files = *cmp.Or(change.Files, &in.TypedFiles)
		in.FromAgent = in.FromAgent && change.Text == nil // new words are the editor's own
		typed, err := in.normalized()
		if err != nil {
			return screened{}, err
		}
		if command := as.hooks.command(typed); command != nil {
			return screened{}, command.cannotWait()
		}
		in, err = as.screen(ctx, w, typed.unchanged(), ticket)
		if err = cmp.Or(err, as.store.CheckOpen()); err != nil {
			return screened{}, err
		}
		in.State = InputQueued
		if in.consumed && as.hooks.redact {
			in.Accepted = Accepted{Input: Input{ID: id, Behavior: in.Behavior, Source: in.Source, Meta: in.Meta, FromAgent: in.FromAgent}}
		}
		if in.consumed {
			in.State = InputHandled
			in.note = ""
		}
		if as.state.Inputs.Get(id) == old { // else it changed while the handlers ran
			return in, nil
		}
	}
}

// BeginEdit keeps a queued input, and all behind it, from being delivered until
// EndEdit, an urgent input or a stop. It is not stored, so a crash leaves the input as it was.
func (s internals) BeginEdit(ctx context.Context, id string) (Accepted, error) {
	return store.Change(ctx, s.store, func(store.Writer) (Accepted, error) {
		in, err := s.queuedLocked(id)
		if err != nil {
			return Accepted{}, err
		}
		s.state.Inputs.Editing = id
		return accepted(in), nil
	})
}

// EndEdit lets the queues move on, unless another input is being edited by now.
func (s internals) EndEdit(id string) {
	s.store.Lock()
	defer s.store.Unlock()
	if s.state.Inputs.Editing == id {
		s.state.Inputs.Editing = ""
		s.store.WakeLocked()
	}
}
