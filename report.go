package midturn

import (
	"log/slog"
	"sync"
	"time"

	"github.com/midturn/midturn/internal/core/turn"
)

// report logs a failure that no caller is waiting for. It may be called with or without the lock.
func (s *Session) report(doing string, err error) {
	if err != nil {
		s.reports.add(func() { s.reports.logger.Error(doing, "session", s.header.ID, "error", err) })
	}
}

// reports writes a session's log lines in order. Each gets a goroutine, since a handler may be slow or call the session.
type reports struct {
	logger *slog.Logger

	mu   sync.Mutex
	last chan struct{} // closed once the latest line is written
}

func (r *reports) add(write func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	previous, written := r.last, make(chan struct{})
	r.last = written
	go func() {
		defer close(written)
		if previous != nil {
			<-previous
		}
		write()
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
