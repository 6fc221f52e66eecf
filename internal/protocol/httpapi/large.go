package httpapi

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/midturn/midturn/internal/wire"
)

// Large bodies share the process's memory, however many senders there are. A small one, such as an abort, is never held up.
const (
	smallBody = 256 << 10
	// maxArriving counts only bytes that have come, so a slow sender keeps nobody out.
	maxArriving = 4 * wire.MaxRecord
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
	piece, err := io.ReadAll(io.LimitReader(body, smallBody))
	if err != nil || len(piece) < smallBody {
		return piece, err
	}
	pieces, size, err := gather(io.MultiReader(bytes.NewReader(piece), body))
	if errors.Is(err, errCrowded) {
		_, _ = io.Copy(io.Discard, body) // or the sender may see a broken connection, and no refusal
	}
	if err != nil {
		return nil, err
	}
	defer arriving.Release(size)
	if err := takeTurn(ctx, min(size, wire.MaxRecord)); err != nil {
		return nil, err
	}
	return bytes.Join(pieces, nil), nil
}

// gather counts what it reads as arriving, until it fails or the caller releases that.
func gather(body io.Reader) (pieces [][]byte, size int64, _ error) {
	for {
		piece, err := io.ReadAll(io.LimitReader(body, smallBody))
		if err == nil && !arriving.TryAcquire(int64(len(piece))) {
			err = errCrowded
		}
		if err != nil {
			arriving.Release(size)
			return nil, 0, err
		}
		pieces = append(pieces, piece)
		size += int64(len(piece))
		if len(piece) < smallBody {
			return pieces, size, nil
		}
	}
}

// takeTurn waits until a body may be handled. Its turn ends with the context, or after [handlingTime].
func takeTurn(ctx context.Context, size int64) error {
	if err := handling.Acquire(ctx, size); err != nil {
		return err
	}
	release := sync.OnceFunc(func() { handling.Release(size) })
	timer := time.AfterFunc(handlingTime, release)
	context.AfterFunc(ctx, func() {
		timer.Stop()
		release()
	})
	return nil
}
