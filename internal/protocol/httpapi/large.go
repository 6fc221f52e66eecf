package httpapi

import (
	"bytes"
	"context"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/midturn/midturn/internal/wire"
)

// Large bodies share the process's memory, however many senders there are. A small one, such as an abort, is never held up.
const (
	smallBody = 256 << 10
	// maxArriving counts only bytes that have come, and a sender loses them if a further piece takes stallTime.
	maxArriving = 4 * wire.MaxRecord
	stallTime   = 10 * time.Second
	// handlingTime is enough to decode and store a body. A request that lasts longer
	// waits for something, such as its answer, and gives up its turn.
	handlingTime = 2 * time.Second
)

var (
	arriving = semaphore.NewWeighted(maxArriving)
	handling = semaphore.NewWeighted(wire.MaxRecord) // decoding makes several copies

	errCrowded = wire.Refusef(wire.QueueFull, "more than %d MiB of large requests are arriving at once: send this one again in a moment", maxArriving>>20)
)

// receive reads a body. The context must end with the request.
func receive(ctx context.Context, body io.Reader) ([]byte, error) {
	var pieces [][]byte
	var counted int64
	release := sync.OnceFunc(func() {
		pieces = nil
		arriving.Release(counted)
	})
	defer release()
	for more := true; more; {
		inTime := func() bool { return true }
		if counted > 0 {
			inTime = time.AfterFunc(stallTime, release).Stop
		}
		piece, err := io.ReadAll(io.LimitReader(body, smallBody))
		if !inTime() {
			return nil, os.ErrDeadlineExceeded
		}
		more = len(piece) == smallBody
		if err != nil || !more && counted == 0 {
			return piece, err
		}
		if !arriving.TryAcquire(int64(len(piece))) {
			release()
			_, _ = io.Copy(io.Discard, body) // or the sender may see a broken connection, and no refusal
			return nil, errCrowded
		}
		pieces = append(pieces, piece)
		counted += int64(len(piece))
	}
	if err := takeTurn(ctx, min(counted, wire.MaxRecord)); err != nil {
		return nil, err
	}
	return bytes.Join(pieces, nil), nil
}

// takeTurn waits until a body may be handled. Its turn ends with the context, or after [handlingTime].
func takeTurn(ctx context.Context, size int64) error {
	if err := handling.Acquire(ctx, size); err != nil {
		return err
	}
	turn, end := context.WithTimeout(ctx, handlingTime)
	context.AfterFunc(turn, func() {
		end()
		handling.Release(size)
	})
	return nil
}
