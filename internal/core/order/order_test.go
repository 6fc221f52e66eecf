package order_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/midturn/midturn/internal/core/order"
)

// rig has commands that do nothing until the test ends, so that the test moves their tickets.
type rig struct {
	order.Line
	t *testing.T

	mu      sync.Mutex
	log     []string
	tickets map[string]*order.Ticket
}

func inBubble(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) { test(&rig{t: t, tickets: map[string]*order.Ticket{}}) })
}

func (r *rig) note(name string, ticket *order.Ticket) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log = append(r.log, name)
	r.tickets[name] = ticket
}

func (r *rig) command(name string) func(*order.Ticket) {
	return func(ticket *order.Ticket) {
		r.note(name, ticket)
		<-r.t.Context().Done()
	}
}

func (r *rig) add(name string)    { go r.Add(r.command(name))() }
func (r *rig) inTurn(name string) { go r.AddInTurn(r.command(name))() }
func (r *rig) abort(name string) {
	go r.AddAbort(func() { r.note("cancel", nil) }, r.command(name))()
}

func (r *rig) ticket(name string) *order.Ticket {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tickets[name]
}

func (r *rig) wantStarted(names string) {
	r.t.Helper()
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.log, strings.Fields(names)) {
		r.t.Fatalf("started %v, want %s", r.log, names)
	}
}

func TestATicketWaitsForAllBeforeIt(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.add("first")
		r.add("second")
		r.add("third")
		r.wantStarted("first")
		r.ticket("first").Yield()
		r.wantStarted("first second")
		r.ticket("second").Done()
		r.ticket("second").Done()
		r.wantStarted("first second third")
		if r.ticket("first").Waiting() || !r.ticket("third").Waiting() {
			r.t.Fatal("a ticket that yields must keep its place")
		}
		r.ticket("first").Done()
		if r.ticket("third").Waiting() {
			r.t.Fatal("the last ticket must have its turn")
		}
	})
}

func TestACommandInTurnWaitsForOneThatHasYielded(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.add("input")
		r.inTurn("query")
		r.add("later")
		r.ticket("input").Yield()
		r.wantStarted("input")
		r.ticket("input").Done()
		r.wantStarted("input query")
	})
}

func TestAnAbortTakesThoseBeforeItPastAHandler(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.add("input")
		r.ticket("input").Yield()
		r.inTurn("query")
		r.wantStarted("input")
		r.abort("abort")
		r.inTurn("after")
		r.wantStarted("input query")
		r.ticket("query").Done()
		r.ticket("abort").Done()
		time.Sleep(time.Hour)
		r.wantStarted("input query abort")
		r.ticket("input").Done()
		r.wantStarted("input query abort after")
	})
}

func TestAnAbortThatIsHeldUpCancelsAfterASecond(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.add("stuck")
		r.abort("abort")
		time.Sleep(time.Second - time.Nanosecond)
		r.wantStarted("stuck")
		time.Sleep(time.Nanosecond)
		r.wantStarted("stuck cancel")
		r.ticket("stuck").Done()
		r.wantStarted("stuck cancel abort")
	})
}

func TestWaitEndsWithTheCommandsBeforeItOrItsContext(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.add("input")
		r.ticket("input").Yield()
		ctx, cancel := context.WithCancel(r.t.Context())
		for name, ctx := range map[string]context.Context{"impatient": ctx, "patient": r.t.Context()} {
			go func() {
				r.Wait(ctx)
				r.note(name, nil)
			}()
		}
		r.wantStarted("input")
		cancel()
		r.wantStarted("input impatient")
		if r.Empty() {
			r.t.Error("a line with a command that has yielded is not empty")
		}
		r.ticket("input").Done()
		r.wantStarted("input impatient patient")
		if !r.Empty() {
			r.t.Error("the line is not empty")
		}
	})
}
