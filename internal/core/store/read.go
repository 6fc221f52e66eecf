package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/panics"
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
		found = transcript.FindLines(s.journal.Read(ctx, journal.ReadRequest{}), items)
		return nil
	}) == nil && found
}

// Input returns the input with this id, or nil. If it is forgotten and the journal fails, it comes as it is, with the error.
func (s *Store) Input(ctx context.Context, id string) (*state.Input, error) {
	in := Read(s, func(s *state.State) *state.Input { return s.Inputs.Get(id) })
	if in == nil || !in.Forgotten {
		return in, nil
	}
	var stored *state.Inputs
	err := panics.Catch(s.ctx, "the journal", func() (err error) {
		stored, err = state.FoldInputs(transcript.Mentions(ctx, s.journal.Read(ctx, journal.ReadRequest{}), jsonx.AppendString(nil, id)), s.Header.ID)
		return err
	})
	if err != nil || stored.Get(id) == nil {
		return in, fmt.Errorf("%w: cannot read input %q from it: %w", refusal.ErrStorage, id, cmp.Or(err, errors.New("it is missing")))
	}
	return stored.Get(id), nil
}
