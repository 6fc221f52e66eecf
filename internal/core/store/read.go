package store

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/midturn/midturn/internal/base/panics"
	"github.com/midturn/midturn/internal/core/checkpoint"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/journal"
)

// Read returns what f makes of the state. F runs under the lock, so it must be brief and keep nothing that can change.
func Read[T any](s *Store, f func(*state.State) T) T {
	s.Lock()
	defer s.Unlock()
	return f(s.State)
}

// Summary returns what the session's entries add up to.
func (s *Store) Summary() transcript.Summary {
	return Read(s, func(s *state.State) transcript.Summary { return s.Summary })
}

// Path returns the session's file, or "" if its journal is no file.
func (s *Store) Path() string { return transcript.PathOf(s.journal) }

// File reads all that the session has stored, each entry with its line.
func (s *Store) File(ctx context.Context) (file *transcript.File, _ error) {
	if s.journal == nil {
		return nil, refusal.Newf(refusal.ErrInvalid, "the session stores no history: open it with a journal")
	}
	err := panics.Catch(s.ctx, "the journal", func() (err error) {
		file, err = transcript.Read(s.journal.Read(ctx, journal.ReadRequest{}), true)
		return err
	})
	return file, err
}

// FindLines is [transcript.FindLines] in the journal.
func (s *Store) FindLines(ctx context.Context, items []transcript.Item) (found bool) {
	return s.journal != nil && panics.Catch(s.ctx, "the journal", func() error {
		first := math.MaxInt
		for _, it := range items {
			first = min(first, it.Entry.Index)
		}
		if tail := checkpoint.ShelfOf(s.journal); tail != nil && len(items) > 0 { // which a blank line in the history throws off
			found = transcript.FindLines(tail.ReadAfter(ctx, first), first, items)
		}
		found = found || transcript.FindLines(s.journal.Read(ctx, journal.ReadRequest{}), 0, items)
		return nil
	}) == nil && found
}

// Input returns the input with this id, or nil. If it is forgotten and the journal fails, it comes as it is, with the error.
func (s *Store) Input(ctx context.Context, id string) (*state.Input, error) {
	if err := s.RecallInput(ctx, id); err != nil {
		return nil, err
	}
	in := Read(s, func(s *state.State) *state.Input { return s.Inputs.Get(id) })
	if in == nil || !in.Forgotten {
		return in, nil
	}
	recalled, err := s.readAbout(ctx, id)
	if err != nil {
		return in, err
	}
	if recalled.Input() == nil {
		return in, fmt.Errorf("%w: cannot read input %q from it: it is missing", refusal.ErrStorage, id)
	}
	return recalled.Input(), nil
}

// RecallInput comes before the state is asked for an input by an id from outside, which may be retired.
func (s *Store) RecallInput(ctx context.Context, id string) error {
	known := func(s *state.State) bool { return s.Inputs.Get(id) != nil }
	return s.recall(ctx, id, known, s.State.Inputs.Recall)
}

// RecallAnswers is [Store.RecallInput] for the answers that a call has had.
func (s *Store) RecallAnswers(ctx context.Context, callID string) error {
	known := func(s *state.State) bool { return s.Calls.Ordinal(callID) > 0 }
	return s.recall(ctx, callID, known, s.State.Calls.Recall)
}

// MayBeRetired reports whether an input or a call that the state does not know may have had this id.
func (s *Store) MayBeRetired(ctx context.Context, id string) bool {
	return s.keeper.MayBeRetired(ctx, id)
}

// recall reads the journal only for an id that was probably retired.
func (s *Store) recall(ctx context.Context, id string, known func(*state.State) bool, restore func(*state.Recalled)) error {
	if s.keeper == nil || Read(s, known) || !s.MayBeRetired(ctx, id) {
		return nil
	}
	recalled, err := s.readAbout(ctx, id)
	if err != nil {
		return cmp.Or(s.CheckOpen(), s.UnlessFenced(err))
	}
	_, err = Do(ctx, s, func(Writer) (none struct{}, _ error) {
		restore(recalled)
		return none, nil
	})
	return err
}

func (s *Store) readAbout(ctx context.Context, id string) (recalled *state.Recalled, _ error) {
	err := panics.Catch(s.ctx, "the journal", func() (err error) {
		mentions := transcript.MayName(ctx, s.journal.Read(ctx, journal.ReadRequest{}), id)
		recalled, err = state.FoldRecalled(mentions, s.Header.ID, id)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%w: cannot read what it has under the id %q: %w", refusal.ErrStorage, id, err)
	}
	return recalled, nil
}
