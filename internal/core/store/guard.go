package store

import (
	"context"
	"errors"
	"fmt"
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
	closing chan struct{}
	// lost is why nothing more can be appended, ever.
	lost error
	// returned is closed once the journal's last call has returned.
	returned chan struct{}
}

// newGuard guards j, whose appends will see the values of ctx.
func newGuard(ctx context.Context, j journal.Journal) *guard {
	g := &guard{journal: j, closing: make(chan struct{})}
	g.ctx, g.giveUp = context.WithCancel(ctx)
	return g
}

// hurry limits each call from now on, the one under way too, to [Patience].
// Any goroutine may call it, once.
func (g *guard) hurry() { close(g.closing) }

var errHung = fmt.Errorf("the store did not answer within %v, so its last records may be missing", Patience)

// append fails without asking once another writer has fenced this one off.
func (g *guard) append(req journal.AppendRequest) error {
	if g.lost != nil {
		return g.lost
	}
	err := g.call(func() error { return g.journal.Append(g.ctx, req) })
	if errors.Is(err, journal.ErrStale) || errors.Is(err, errHung) {
		g.lost = err
	}
	return err
}

// close closes the journal: if an append hangs, then once that has returned.
func (g *guard) close() error {
	if !errors.Is(g.lost, errHung) {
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
