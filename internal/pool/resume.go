package pool

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/wire"
)

// roomPause is how often the runs that found no room try again.
const roomPause = 200 * time.Millisecond

// ResumeInterrupted goes on with the runs that a shutdown or a crash cut off.
// Those that there is no room for follow, until ctx ends, as room comes free.
func (p *Pool) ResumeInterrupted(ctx context.Context) error {
	list, err := p.store.List(ctx)
	if err != nil {
		return err
	}
	p.mu.Lock()
	for _, d := range list {
		if transcript.CutOff(string(d.Stopped)) {
			p.due[d.ID] = true
		}
	}
	p.mu.Unlock()
	if !p.openDue(ctx) {
		go func() {
			for ticks := time.Tick(roomPause); ctx.Err() == nil && !p.openDue(ctx); {
				select {
				case <-ticks:
				case <-ctx.Done():
				}
			}
		}()
	}
	return nil
}

// openDue opens the sessions whose runs are due, and reports whether there was room for all.
func (p *Pool) openDue(ctx context.Context) bool {
	p.mu.Lock()
	ids := slices.Sorted(maps.Keys(p.due))
	p.mu.Unlock()
	opening, ctx := errgroup.WithContext(ctx)
	opening.SetLimit(32) // each waits for the disk
	for _, id := range ids {
		if ctx.Err() != nil {
			break
		}
		opening.Go(func() error {
			switch _, release, err := p.Reach(ctx, id); {
			case err == nil:
				release()
			case wire.CodeOf(err) == wire.TooManySessions:
				return err
			case p.takeDue(id) && p.Err() == nil:
				p.log.Error("cannot resume", "session", id, "error", err)
			}
			return nil
		})
	}
	return opening.Wait() == nil
}

// resumeIfDue comes before any client reaches a session, so that no run is resumed after one has stopped it.
func (p *Pool) resumeIfDue(ctx context.Context, id string, s *midturn.Session) {
	if !p.takeDue(id) {
		return
	}
	stopped := s.State().Stopped
	if err := private.Of(s).TakeOver(context.WithoutCancel(ctx)); err != nil {
		p.log.Error("cannot resume", "session", id, "error", err)
	} else {
		p.log.Info("resumed", "session", id, "stopped", stopped)
	}
}

func (p *Pool) takeDue(id string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	due := p.due[id]
	delete(p.due, id)
	return due
}
