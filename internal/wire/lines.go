package wire

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"golang.org/x/sync/semaphore"
)

// FinalReadTime is how long a client gets to read what is left for it, once midturn must end.
const FinalReadTime = 2 * time.Second

// Lines yields the records of a JSON Lines stream, each valid until the next.
// Only LF ends a record; blank lines are skipped. A record past [MaxRecord] is
// yielded, cut short, with [ErrTooLarge] as soon as it is that long, and the
// stream goes on after it. Any other error is the last thing yielded.
func Lines(r io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		reader := bufio.NewReaderSize(r, 64<<10)
		for {
			line, err := readLine(reader)
			if len(bytes.TrimRight(line, "\r\n")) > MaxRecord {
				if !yield(line, ErrTooLarge) {
					return
				}
				for line = nil; errors.Is(err, bufio.ErrBufferFull); {
					_, err = reader.ReadSlice('\n')
				}
			}
			line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
			if len(line) > 0 && !yield(line, nil) {
				return
			}
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(nil, err)
				}
				return
			}
		}
	}
}

// readLine stops with bufio.ErrBufferFull once the line is too long.
func readLine(reader *bufio.Reader) ([]byte, error) {
	part, err := reader.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return part, err
	}
	line := bytes.Clone(part)
	for errors.Is(err, bufio.ErrBufferFull) && len(line) <= MaxRecord+len("\r") {
		part, err = reader.ReadSlice('\n')
		line = append(line, part...)
	}
	return line, err
}

const maxUnhandled = 4 * MaxRecord

// Unhandled bounds the records that are read and not yet handled, in bytes and in number.
type Unhandled struct{ room *semaphore.Weighted }

// NewUnhandled returns a count of none.
func NewUnhandled() Unhandled { return Unhandled{semaphore.NewWeighted(maxUnhandled)} }

// Add waits until there is room for a record of this size, or ctx ends.
func (u Unhandled) Add(ctx context.Context, size int) (handled func(), _ error) {
	weight := int64(max(size, 32<<10)) // so one sum bounds their number too
	return func() { u.room.Release(weight) }, u.room.Acquire(ctx, weight)
}

// Wait returns once all are handled.
func (u Unhandled) Wait() {
	_ = u.room.Acquire(context.Background(), maxUnhandled)
	u.room.Release(maxUnhandled)
}
