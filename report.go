package midturn

import (
	"sync"
	"time"

	"github.com/midturn/midturn/internal/base/panics"
	"github.com/midturn/midturn/internal/core/turn"
)

// reports logs the failures that no caller is waiting for, in order. Each line gets a goroutine, since a handler may be slow or call the session.
type reports struct {
	panics.Log

	mu   sync.Mutex
	last chan struct{} // closed once the latest line is written
}

// add does nothing for a nil error.
func (r *reports) add(doing string, err error) {
	if err == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	previous := r.last
	written := make(chan struct{})
	r.last = written
	go func() {
		defer close(written)
		if previous != nil {
			<-previous
		}
		r.Logger.Error(doing, "session", r.Session, "error", err)
	}()
}

// flush waits for the lines so far, but not for a handler that hangs or is itself closing the session.
func (r *reports) flush() {
	r.mu.Lock()
	last := r.last
	r.mu.Unlock()
	if last == nil {
		return
	}
	select {
	case <-last:
	case <-time.After(turn.Grace):
	}
}
