// Package checkpoint lets a session open at the cost of its live context, however long its history.
//
// A checkpoint is the state after a journal's first records, without what only the history needs, and a table
// of the ids that went with that. It is only a cache. It is always folded from the journal, and never taken
// from an open session, whose state also has what a crash must forget. Whatever is wrong with one, the
// journal is folded from its start instead.
package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"iter"
	"slices"

	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/base/shelf"
	"github.com/midturn/midturn/internal/base/snapshot"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/journal"
)

// minBytes is how much an opening must read before a checkpoint is worth making.
const minBytes = 64 << 10

// Folded is what a journal's records add up to. Its state may lack what [state.State.Retire] drops.
type Folded struct {
	transcript.End
	State state.State

	retired *table
	// unsaved is a new checkpoint, or nil.
	unsaved *shelf.Checkpoint
}

// saved is a checkpoint's State.
type saved struct {
	end   transcript.End
	state state.State
	pages []page
}

// Fold reads a journal, from its checkpoint on if it can. It stores nothing: see [Keep].
func Fold(ctx context.Context, j journal.Journal) (*Folded, error) {
	if from := ShelfOf(j); from != nil {
		if f, err := foldFrom(ctx, from); err == nil {
			return f, nil
		}
	}
	return foldAll(ctx, j)
}

// ShelfOf returns nil for a user's journal, also one that embeds a file: it may store other records than it is given.
func ShelfOf(j journal.Journal) shelf.Shelf {
	if file := transcript.FileOf(j); file != nil {
		return shelf.Of(file)
	}
	own, _ := j.(shelf.Shelf)
	return own
}

func foldAll(ctx context.Context, j journal.Journal) (*Folded, error) {
	var size int
	file, err := transcript.Read(measured(ctx, j.Read(ctx, journal.ReadRequest{}), &size), false)
	if err != nil {
		return nil, err
	}
	f := &Folded{End: file.End(), retired: &table{}}
	f.State.Load(file)
	for _, e := range file.Entries { // so that what a compaction drops can leave memory
		e.Parent = nil
	}
	if ShelfOf(j) == nil || !f.isDue(file, size) {
		return f, nil
	}
	return f, f.retire(ctx)
}

func foldFrom(ctx context.Context, from shelf.Shelf) (*Folded, error) {
	data := from.ReadState(ctx)
	last, err := decode(data)
	if err != nil {
		return nil, err
	}
	size := len(data)
	rest, err := transcript.ReadOn(measured(ctx, from.ReadAfter(ctx, last.end.Records), &size), last.end, last.state.Conversation.Items())
	if err != nil {
		return nil, err
	}
	f := &Folded{End: rest.End(), State: last.state, retired: storedTable(from, last.pages)}
	for _, e := range rest.Entries {
		e.Parent = nil
		f.State.Apply(e)
	}
	if !f.isDue(rest, size) {
		return f, nil
	}
	return f, f.retire(ctx)
}

// measured adds the records' bytes to size, and ends with ctx.
func measured(ctx context.Context, records iter.Seq2[[]byte, error], size *int) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for record, err := range records {
			*size += len(record)
			if !yield(record, cmp.Or(err, context.Cause(ctx))) {
				return
			}
		}
	}
}

// isDue reports whether a checkpoint would spare reading much.
func (f *Folded) isDue(read *transcript.File, size int) bool {
	return size >= minBytes && slices.ContainsFunc(read.Entries, Shortens) && mayHaveOne(f.Header.ID)
}

// mayHaveOne leaves out sub-agents, whose parents look their old inputs up under the lock.
func mayHaveOne(sessionID string) bool { return child.Parent(sessionID) == "" }

// Shortens reports whether an entry turns live context into history.
func Shortens(e *transcript.Entry) bool {
	switch body := e.Body.(type) {
	case *transcript.Compaction:
		return true
	case *transcript.Op:
		return body.Kind == transcript.OpReset
	}
	return false
}

// retire makes a checkpoint, and leaves f as if it had been read from that. It fails only if the earlier one's ids cannot be read.
func (f *Folded) retire(ctx context.Context) error {
	retired, ids, err := f.retired.with(ctx, f.State.Retire())
	if err != nil {
		return err
	}
	f.retired = retired
	if data, err := encode(&saved{f.End, f.State, retired.pages}); err == nil {
		f.unsaved = &shelf.Checkpoint{Records: f.Records, State: data, IDs: ids}
	}
	return nil
}

func format() snapshot.Format[saved] { return snapshot.Format[saved]{Dynamic: transcript.BodyTypes()} }

func encode(s *saved) ([]byte, error) {
	data, err := format().Append(slices.Clone(version()), s)
	return withChecksum(data), err
}

func withChecksum(data []byte) []byte {
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

var errUnusable = errors.New("the checkpoint is missing, damaged or of another version")

func decode(data []byte) (*saved, error) {
	end := len(data) - crc32.Size
	if end < 0 || !bytes.HasPrefix(data[:end], version()) || binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return nil, errUnusable
	}
	return format().Decode(data[len(version()):end])
}
