// Package journal is the append-only log in which a session keeps its
// conversation and its queue. [OpenFile] keeps one in a JSON Lines file and
// [Memory] in memory; implement [Journal] to keep one anywhere else.
package journal

import (
	"context"
	"errors"
	"fmt"
	"iter"
)

// Journal is a list of records that only grows. A record is one line of JSON,
// without its line end. Its methods may be called concurrently.
//
// A session makes one append at a time, and its other changes wait for that. So a
// Journal must not change the session. A panic counts as an error. The context of
// an append ends if it takes more than 5 seconds while the session closes.
//
// Store records as bytes: a jsonb or text column changes or refuses some.
type Journal interface {
	// Read yields the records in order. Each is valid only until the next.
	Read(ctx context.Context, req ReadRequest) iter.Seq2[[]byte, error]

	// Append adds all of the records or, if it returns an error, none. A crash
	// may lose records that were not synced, but only from the end. A journal that
	// cannot know what it has stored, as when a connection breaks, wraps [ErrStale].
	Append(ctx context.Context, req AppendRequest) error

	// Close lets another writer open the journal.
	Close() error
}

// ReadRequest asks for all records. It is there so that Read can gain options.
type ReadRequest struct{}

// AppendRequest holds records to add.
type AppendRequest struct {
	// At is the number of records that the writer believes the journal holds. If
	// it is wrong, Append fails with [ErrStale], which fences off an old writer.
	At int
	// Records may be empty, to sync alone. The journal may keep the slices.
	Records [][]byte
	// Sync asks that these records and all before them survive a power cut
	// before Append returns.
	Sync bool
}

var (
	// ErrStale reports that someone else has appended to the journal, or that it cannot know what it has stored.
	ErrStale = errors.New("another writer has changed the session")
	// ErrLocked reports that another process has the file open.
	ErrLocked = errors.New("the session is open in another midturn")
)

func checkPosition(at, count int) error {
	if at != count {
		return fmt.Errorf("%w (it has %d records, not %d): open it again", ErrStale, count, at)
	}
	return nil
}
