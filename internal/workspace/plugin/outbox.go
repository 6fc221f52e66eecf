package plugin

import (
	"errors"
	"io"
	"os"
	"sync"

	"github.com/midturn/midturn/internal/wire"
)

// maxUnread bounds what waits for a process that does not read it.
const maxUnread = 4 * wire.MaxRecord

var errUnread = errors.New("it stopped reading its input")

// outbox is a process's input. Writing never blocks, so a process that hangs
// holds up only those who wait for its answer, and they can give up.
type outbox struct {
	wake   chan struct{} // there is something to write, or to close
	broken func()        // ends a process that can no longer be asked anything

	mu      sync.Mutex
	pending []byte
	closed  bool
	err     error // why we gave up on the process, if we did
}

func (o *outbox) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return 0, os.ErrClosed
	}
	defer o.wakeWriter()
	if len(o.pending) > maxUnread {
		o.pending, o.closed, o.err = nil, true, errUnread
		go o.broken()
		return 0, o.err
	}
	o.pending = append(o.pending, data...)
	return len(data), nil
}

// Close closes the process's input, once what is pending has been written.
func (o *outbox) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.wakeWriter()
	return nil
}

func (o *outbox) failure() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}

func (o *outbox) wakeWriter() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

func (o *outbox) writeTo(pipe io.WriteCloser) {
	defer pipe.Close()
	for closed := false; !closed; {
		<-o.wake
		o.mu.Lock()
		data := o.pending
		o.pending, closed = nil, o.closed
		o.mu.Unlock()
		if _, err := pipe.Write(data); err != nil {
			o.broken()
			return
		}
	}
}
