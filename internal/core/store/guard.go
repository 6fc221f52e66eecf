package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/midturn/midturn/internal/base/panics"
	"github.com/midturn/midturn/journal"
)

// Patience is how long each call of the journal may take once the session is closing.
const Patience = 5 * time.Second

// guard turns the hangs and panics of a journal into errors. Only one goroutine at a time may append or close.
type guard struct {
	journal journal.Journal
	ctx     context.Context
	giveUp  context.CancelFunc
	closing <-chan struct{}
	// With either of these nothing more can be appended, ever.
	stale *atomic.Pointer[error]
	hung  bool
	// returned is closed once the journal's last call has returned.
	returned chan struct{}
}

// newGuard guards j, whose appends will see the values of ctx. Its end limits each call, the one under way too, to [Patience].
func newGuard(ctx context.Context, j journal.Journal, stale *atomic.Pointer[error]) *guard {
	g := &guard{journal: j, closing: ctx.Done(), stale: stale}
	g.ctx, g.giveUp = context.WithCancel(context.WithoutCancel(ctx))
	return g
}

var errHung = fmt.Errorf("the store did not answer within %v, so its last records may be missing", Patience)

// append fails without asking once another writer has fenced this one off.
func (g *guard) append(req journal.AppendRequest) error {
	if stale := g.stale.Load(); stale != nil {
		return *stale
	}
	if g.hung {
		return errHung
	}
	err := g.call(func() error { return g.journal.Append(g.ctx, req) })
	if errors.Is(err, journal.ErrStale) {
		g.stale.Store(new(err))
	}
	g.hung = errors.Is(err, errHung)
	return err
}

// close closes the journal: if an append hangs, then once that has returned.
func (g *guard) close() error {
	if !g.hung {
		return g.call(g.journal.Close)
	}
	go func() {
		<-g.returned
		_ = panics.Catch(g.ctx, "", g.journal.Close) // nobody is left to tell
	}()
	return nil
}

// call gives f a goroutine of its own, which can be left behind.
func (g *guard) call(f func() error) error {
	err := errors.New("the journal ended its goroutine")
	returned := make(chan struct{})
	g.returned = returned
	go func() {
		defer close(returned)
		err = panics.Catch(g.ctx, "the journal", f)
	}()
	select {
	case <-returned:
		return err
	case <-g.closing:
	}
	select {
	case <-returned:
		return err
	case <-time.After(Patience):
		g.giveUp()
		return errHung
	}
}
