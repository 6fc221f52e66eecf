package midturn

import (
	"cmp"
	"context"
	"slices"

	"github.com/midturn/midturn/internal/core/inbox"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
)

// Queue returns the waiting inputs in delivery order: steering, then follow-ups.
func (s *Session) Queue() []Accepted {
	s.store.Lock()
	defer s.store.Unlock()
	return s.acceptedLocked(s.state.Inputs.Waiting())
}

// TreeQueue is Queue, and then the inputs that wait in each descendant, with its SessionID.
// A child stays open for as long as it has any.
func (s internals) TreeQueue() []Accepted {
	s.store.Lock()
	defer s.store.Unlock()
	inputs := s.acceptedLocked(s.state.Inputs.Waiting())
	for _, below := range s.treeLocked()[1:] {
		for _, in := range below.acceptedLocked(below.state.Inputs.Waiting()) {
			in.SessionID = below.state.ID
			inputs = append(inputs, in)
		}
	}
	return inputs
}

// Lookup returns the input with this id, in whatever state, also after a restart.
//
// One that has left the queues and the conversation is read from the journal. If
// that fails, as after Close, it has only its id, behavior and state, or is not found.
func (s *Session) Lookup(id string) (Accepted, bool) {
	in, known, err := private.Of(s).LookupWhole(s.ctx, id)
	s.reports.add("looking up an input", err)
	return in, known
}

// LookupWhole is Lookup with its error.
func (s internals) LookupWhole(ctx context.Context, id string) (_ Accepted, known bool, _ error) {
	in, err := s.store.Input(ctx, id)
	if in == nil {
		return Accepted{}, false, err
	}
	return accepted(in), true, err
}

// Clear hands back the inputs in the given queues, or in both, in delivery
// order. The run goes on.
func (s *Session) Clear(ctx context.Context, queues ...Queue) ([]Accepted, error) {
	indexes := make([]inbox.Queue, len(queues))
	for i, q := range queues {
		var err error
		if indexes[i], err = q.index(); err != nil {
			return nil, err
		}
	}
	return store.Change(ctx, s.store, func(w store.Writer) ([]Accepted, error) {
		return s.handBack(w, transcript.OpReturn, s.state.Inputs.Waiting(indexes...), nil)
	})
}

// Remove hands back one queued input. It either wins against delivery, or
// returns [ErrNotQueued].
func (s *Session) Remove(ctx context.Context, id string) (Accepted, error) {
	if err := s.store.RecallInput(ctx, id); err != nil {
		return Accepted{}, err
	}
	return store.Change(ctx, s.store, func(w store.Writer) (Accepted, error) { return s.remove(w, id) })
}

// TakeBack is Remove for a sender whose input may still be on its way. An id that is not known yet is
// stored as handed back, with no content, so the input is refused when it comes. That returns no input.
func (s internals) TakeBack(ctx context.Context, id string) (Accepted, error) {
	if err := checkInputID(id); err != nil {
		return Accepted{}, err
	}
	if err := s.store.RecallInput(ctx, id); err != nil {
		return Accepted{}, err
	}
	return store.Change(ctx, s.store, func(w store.Writer) (Accepted, error) {
		if s.state.Inputs.Get(id) != nil {
			return s.remove(w, id)
		}
		if i := s.arrivals.indexLocked(id); i >= 0 {
			return soleInput(s.handBack(w, transcript.OpReturn, nil, []*arrival{s.arrivals.waiting[i]}))
		}
		if err := s.runner.checkTaskLocked(); err != nil {
			return Accepted{}, err
		}
		// Kept, so that a sender whom a full disk has refused can have its text back.
		return Accepted{}, w.Keep(store.Synced, (&state.Input{ID: id}).Unscreened(state.Returned))
	})
}

func (s *Session) remove(w store.Writer, id string) (Accepted, error) {
	if _, err := s.queuedLocked(id); err != nil {
		return Accepted{}, err
	}
	return soleInput(s.handBack(w, transcript.OpReturn, []string{id}, nil))
}

func soleInput(returned []Accepted, err error) (Accepted, error) {
	if err != nil {
		return Accepted{}, err
	}
	return returned[0], nil
}

// Reset empties the conversation and hands back both queues. It is refused
// during a run or a compaction. It kills the jobs, with no notice. The journal keeps what came before.
//
// Its sub-agents are stopped and deleted first. Their inputs come last, also with an error.
func (s *Session) Reset(ctx context.Context) ([]Accepted, error) {
	s.store.Lock()
	err := cmp.Or(s.onlyAtTheTop("reset"), s.store.CheckOpen(), s.checkResetLocked())
	list := slices.Clone(s.state.Children.All())
	s.arrivals.stops++
	s.store.Unlock()
	defer func() {
		s.store.Lock()
		defer s.store.Unlock()
		s.arrivals.stops--
		s.store.SignalLocked()
	}()
	var theirs []Accepted
	if err == nil && len(list) > 0 {
		theirs, err = s.children.disown(ctx, list...)
	}
	if err != nil {
		return theirs, err
	}
	returned, err := s.reset(ctx)
	return append(returned, theirs...), err
}

func (s *Session) checkResetLocked() error {
	if s.runner.Phase.Busy() {
		return refusal.Newf(ErrBusy, "the session cannot be reset while it is busy: abort first")
	}
	return nil
}

func (s *Session) reset(ctx context.Context) ([]Accepted, error) {
	return store.Change(ctx, s.store, func(w store.Writer) ([]Accepted, error) {
		if err := s.checkResetLocked(); err != nil {
			return nil, err
		}
		jobs := s.calls.ListLocked()
		returned, err := s.handBack(w, transcript.OpReset, s.state.Inputs.Waiting(), nil)
		if err != nil {
			return nil, err
		}
		s.calls.KillLocked(jobs)
		emit(&s.watchers, ConversationReset{})
		return returned, nil
	})
}

// handBack returns queued inputs, and then arrivals, to their senders.
func (s *Session) handBack(w store.Writer, kind transcript.OpKind, ids []string, arriving []*arrival) ([]Accepted, error) {
	var entries []transcript.Body
	if len(ids) > 0 || kind == transcript.OpReset {
		entries = append(entries, &transcript.Op{Kind: kind, InputIDs: ids})
	}
	for _, a := range arriving {
		entries = append(entries, a.stored().Unscreened(state.Returned))
	}
	if len(entries) > 0 {
		if err := w.Commit(store.Synced, entries...); err != nil {
			return nil, err
		}
	}
	returned := s.acceptedLocked(ids)
	for _, a := range arriving {
		a.State = InputReturned
		a.cancel(errHandedBack)
		returned = append(returned, a.Accepted) // whole, also if it was not stored so
	}
	s.queues.relist(&s.state.Inputs, "")
	s.queues.emit()
	for _, in := range returned {
		emit(&s.watchers, InputUpdate{ID: in.ID, State: InputReturned})
	}
	return returned, nil
}

func (p *parts) queuedLocked(id string) (*state.Input, error) {
	switch in := p.state.Inputs.Get(id); {
	case in == nil:
		return nil, refusal.Newf(ErrNotQueued, "no input has the id %q", id)
	case in.Place != state.Queued:
		return nil, refusal.Newf(ErrNotQueued, "input %q is no longer queued: it was %s", id, in.Place)
	default:
		return in, nil
	}
}
