package order

import (
	"context"
	"sync"
	"time"

	"github.com/midturn/midturn/internal/base/wait"
)

// abortDelay is how long an abort waits for earlier commands, as on a store that hangs, before it cancels the run ahead of them.
const abortDelay = time.Second

// Line is the commands that have not yet taken effect. The zero value is empty.
//
// The methods that add a command never wait. Each returns a function that waits
// for the command's start and then carries it out, which the caller must run on a
// goroutine of its own. A command has taken effect at the latest when it returns.
type Line struct {
	mu      sync.Mutex
	tickets []*Ticket
	last    *Ticket       // of the command that was added last
	aborted chan struct{} // closed by the next abort; nil until a command may wait for that
}

// Add adds a command that starts once the one before it has taken effect or yielded.
// Inputs are added so: they line up inside the session, where a stop finds them.
func (l *Line) Add(do func(*Ticket)) (run func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.addLocked(do)
}

// AddInTurn adds a command that also waits for those that have yielded, unless an abort is behind it.
func (l *Line) AddInTurn(do func(*Ticket)) (run func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.aborted == nil {
		l.aborted = make(chan struct{})
	}
	aborted := l.aborted
	return l.addLocked(func(t *Ticket) {
		select {
		case <-t.turn:
		case <-aborted:
		}
		do(t)
	})
}

// AddAbort adds a command that ends the run. It never waits for a command that has
// yielded, and nor does any before it. If another holds it up for [abortDelay], cancel is called.
func (l *Line) AddAbort(cancel func(), do func(*Ticket)) (run func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.aborted != nil {
		close(l.aborted)
		l.aborted = nil
	}
	late := time.AfterFunc(abortDelay, cancel)
	return l.addLocked(func(t *Ticket) {
		late.Stop()
		do(t)
	})
}

func (l *Line) addLocked(do func(*Ticket)) (run func()) {
	before := l.last
	t := l.joinLocked()
	l.last = t
	return func() {
		defer t.Done()
		if before != nil {
			<-before.released
		}
		do(t)
	}
}

func (l *Line) joinLocked() *Ticket {
	t := &Ticket{line: l, turn: make(chan struct{}), released: make(chan struct{})}
	l.tickets = append(l.tickets, t)
	if len(l.tickets) == 1 {
		close(t.turn)
	}
	return t
}

// Wait returns once the commands that were added so far have taken effect, or ctx has ended.
func (l *Line) Wait(ctx context.Context) {
	l.mu.Lock()
	t := l.joinLocked()
	l.mu.Unlock()
	defer t.Done()
	_ = wait.For(ctx, t.turn)
}

// Empty reports whether every command has taken effect.
func (l *Line) Empty() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.tickets) == 0
}
