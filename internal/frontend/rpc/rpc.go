// Package rpc is the frontend that programs drive: commands on standard input, and
// responses and events on standard output, one JSON object a line.
package rpc

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
)

// readAhead bounds the commands that are read and not yet started.
const readAhead = 256

// maxUnanswered bounds the bytes of the commands that are read and not yet
// answered, each counted as at least leastWeight. Past it, reading waits.
const (
	maxUnanswered = 4 * wire.MaxRecord
	leastWeight   = 32 << 10
)

// lastWords is how long a client gets to read the last records, once the server must end.
const lastWords = 2 * time.Second

var errNotReading = errors.New("the client did not read the last records")

// Serve answers commands until in ends and all are answered, or until ctx ends.
// Then it closes the app, and writes the last events.
func Serve(ctx context.Context, a *app.App, in io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := &server{app: a, commands: a.Commands(), out: newOutput(out, stop), room: semaphore.NewWeighted(maxUnanswered), abortRead: make(chan struct{}, readAhead+2)}
	s.out.follow(a)

	requests := make(chan request, readAhead)
	go s.read(ctx, in, requests)
	s.dispatch(ctx, requests)

	answered := make(chan struct{})
	go func() {
		s.running.Wait()
		close(answered)
	}()
	select {
	case <-answered:
	case <-ctx.Done():
	}
	err := a.Close()
	finished := make(chan error, 1)
	go func() {
		<-answered
		finished <- s.out.finish()
	}()
	select {
	case failure := <-finished:
		return errors.Join(err, failure)
	case <-ctx.Done():
	}
	giveUp := time.AfterFunc(lastWords, func() { s.out.abandon(errNotReading) })
	defer giveUp.Stop()
	return errors.Join(err, <-finished)
}

type server struct {
	app      *app.App
	commands protocol.Table
	out      *output
	line     order.Line
	room     *semaphore.Weighted
	running  sync.WaitGroup
	// abortRead holds one value for each abort that was read and not yet started.
	abortRead chan struct{}
}

// request is a command, or the reason to refuse what should have been one.
type request struct {
	command *wire.Command
	err     error
	dialog  *dialogResponse // if that is what it is
	weight  int64
	started func() bool // of an abort: see protocol.UrgeAbort
}

func (r request) isAbort() bool { return r.err == nil && r.command.Type == "abort" }

func (s *server) read(ctx context.Context, in io.Reader, requests chan<- request) {
	defer close(requests)
	for record, err := range wire.Lines(in) {
		r := request{weight: int64(max(len(record), leastWeight))}
		if err == nil {
			r.command, r.err = wire.Parse(record)
		} else {
			r.command, r.err = wire.Peek(record), err
		}
		if r.command.Type == dialogResponseType && jsonx.Unmarshal(record, &r.dialog) != nil {
			continue // it answers nothing that midturn has asked
		}
		if s.room.Acquire(ctx, r.weight) != nil {
			return
		}
		if r.isAbort() {
			r.started = protocol.UrgeAbort(s.app.Session().Session)
			s.abortRead <- struct{}{}
		}
		select {
		case requests <- r:
		case <-ctx.Done():
			return
		}
	}
}

// dispatch starts each command once the one before it has taken effect.
//
// An input that is held up in a handler keeps its place but lets go of the
// dispatcher. Later inputs then line up inside the session, where a stop finds
// them. Other commands wait here, unless an abort is behind them: that must
// never wait for a handler.
func (s *server) dispatch(ctx context.Context, requests <-chan request) {
	hurry := false
	for {
		var r request
		select {
		case r = <-requests:
		case <-ctx.Done():
		}
		if r.command == nil {
			return
		}
		ticket := s.line.Join()
		if !hurry && (r.isAbort() || !r.command.IsInput() && ticket.Waiting()) {
			hurry = s.awaitTurn(ctx, ticket, r.isAbort())
		}
		hurry = hurry && !r.isAbort()
		s.running.Go(func() { s.answer(ctx, r, ticket) })
		select {
		case <-ticket.Released():
		case <-ctx.Done():
		}
	}
}

// awaitTurn waits for the ticket's turn, or else claims an abort that was read and reports that.
func (s *server) awaitTurn(ctx context.Context, ticket *order.Ticket, isAbort bool) (hurry bool) {
	turn := ticket.Turn()
	if isAbort {
		turn = nil // its own value is there to claim
	}
	select {
	case <-s.abortRead:
		return true
	case <-turn:
	case <-ctx.Done():
	}
	return false
}

func (s *server) answer(ctx context.Context, r request, ticket *order.Ticket) {
	defer ticket.Done()
	defer s.room.Release(r.weight)
	if r.started != nil {
		r.started()
	}
	if r.dialog != nil {
		r.dialog.answer(ctx, s.app.Session().Session)
		return
	}
	var data any
	if r.err == nil {
		data, r.err = s.commands.Do(ctx, protocol.Stdio, s.app.Session().Session, protocol.Request{Command: r.command, Ticket: ticket, Emit: s.out.emit})
	}
	s.out.follow(s.app)
	s.out.respond(wire.Respond(r.command, data, r.err))
}
