// Package order makes commands that run on their own goroutines take effect in
// the order in which they were read, without one that waits blocking the rest.
//
// A frontend adds each command to a [Line], which starts it with a [Ticket] once
// the one before has let go. The session says when that is: the command has taken
// effect ([Ticket.Done]), or it must first wait for something slow, such as an
// input handler ([Ticket.Yield]).
package order

import (
	"context"
	"slices"
	"sync"
)

// Ticket is a place in a line. A nil Ticket belongs to a caller that is in no
// line: its turn is always now.
type Ticket struct {
	line           *Line
	turn, released chan struct{}
	release        sync.Once
}

// Turn is closed once every earlier command has taken effect.
func (t *Ticket) Turn() <-chan struct{} { return t.turn }

// Waiting reports whether an earlier command has yet to take effect.
func (t *Ticket) Waiting() bool {
	if t == nil {
		return false
	}
	select {
	case <-t.turn:
		return false
	default:
		return true
	}
}

// Yield lets the next command start, and keeps this one's place.
func (t *Ticket) Yield() {
	if t != nil {
		t.release.Do(func() { close(t.released) })
	}
}

// Done leaves the line. It may be called more than once.
func (t *Ticket) Done() {
	if t == nil {
		return
	}
	defer t.Yield()
	l := t.line
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(l.tickets, t); i >= 0 {
		l.tickets = slices.Delete(l.tickets, i, i+1)
		if i == 0 && len(l.tickets) > 0 {
			close(l.tickets[0].turn)
		}
	}
}

type ticketKey struct{}

// In returns the context for the one call of a session that carries out the ticket's command.
func (t *Ticket) In(ctx context.Context) context.Context {
	return context.WithValue(ctx, ticketKey{}, t)
}

// Take returns the ticket in ctx, or nil, and a context without it. So a handler or a command that calls the session is in no line.
func Take(ctx context.Context) (context.Context, *Ticket) {
	t, _ := ctx.Value(ticketKey{}).(*Ticket)
	if t == nil {
		return ctx, nil
	}
	return context.WithValue(ctx, ticketKey{}, nil), t
}
