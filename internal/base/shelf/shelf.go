// Package shelf is where a journal keeps its checkpoint: see internal/core/checkpoint. Only midturn's own journals have one.
package shelf

import (
	"context"
	"iter"
	"os"
)

// Shelf holds at most one checkpoint, and only for as long as the journal begins with the records that it covers.
// What it returns may be damaged. Only ReadIDs and ReadAfter may be called while another method runs.
type Shelf interface {
	// ReadState returns the checkpoint's State, or nil if there is none to be had.
	ReadState(ctx context.Context) []byte
	// ReadIDs returns part of its IDs, or less if they are gone. An error may pass.
	ReadIDs(ctx context.Context, offset, size int) ([]byte, error)
	// ReadAfter yields the journal's records but for the first so many, at a cost that does not grow with those.
	ReadAfter(ctx context.Context, records int) iter.Seq2[[]byte, error]
	// Replace stores a later checkpoint.
	Replace(ctx context.Context, c Checkpoint) error
}

// Checkpoint stands for the first Records of a journal.
type Checkpoint struct {
	Records    int
	State, IDs []byte
}

// Holder gives a public journal that embeds it a shelf, and no exported method.
type Holder struct{ shelf Shelf }

// Hold returns the value to embed.
func Hold(s Shelf) Holder { return Holder{s} }

func (h Holder) held() Shelf { return h.shelf }

// Of returns the shelf of what embeds a [Holder].
func Of(journal interface{ held() Shelf }) Shelf { return journal.held() }

// Extension follows the name of a session's file in that of its checkpoint, and Draft follows both while one is written.
const (
	Extension = ".checkpoint"
	Draft     = ".new"
)

// Remove deletes the checkpoint of a session file that is gone. One that stays cannot be read without the file.
func Remove(sessionFile string) {
	_ = os.Remove(sessionFile + Extension)
	_ = os.Remove(sessionFile + Extension + Draft)
}
