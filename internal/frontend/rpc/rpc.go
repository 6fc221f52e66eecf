// Package rpc is the frontend that programs drive: commands on standard input, and
// responses and events on standard output, one JSON object a line.
package rpc

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
)

var errNotReading = errors.New("the client did not read the last records")

// Serve answers commands until in ends and all are answered, or until ctx ends.
// Then it closes the app, and writes the last events.
func Serve(ctx context.Context, a *app.App, in io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := &server{app: a, out: newOutput(out, stop), unanswered: wire.NewUnhandled()}
	s.out.follow(a)

	serving, answeredAll := context.WithCancel(ctx) // the reader may never return
	go func() {
		defer answeredAll()
		s.read(ctx, in)
		s.unanswered.Wait()
	}()
	<-serving.Done()
	err := a.Close()
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(wire.FinalReadTime, func() { s.out.abandon(errNotReading) })
	})()
	s.unanswered.Wait()
	return errors.Join(err, s.out.finish())
}

type server struct {
	app        *app.App
	out        *output
	line       order.Line
	unanswered wire.Unhandled
}

// request is a command, or the reason to refuse what should have been one.
type request struct {
	command *wire.Command
	err     error
	dialog  *dialogResponse // if that is what it is
}

func (s *server) read(ctx context.Context, in io.Reader) {
	for record, err := range wire.Lines(in) {
		r := request{err: err}
		if err == nil {
			r.command, r.err = wire.Parse(record)
		} else {
			r.command = wire.Peek(record)
		}
		if r.command.Type == dialogResponseType && jsonx.Unmarshal(record, &r.dialog) != nil {
			continue // it answers nothing that midturn has asked
		}
		answered, err := s.unanswered.Add(ctx, len(record))
		if err != nil {
			return
		}
		answer := func(ticket *order.Ticket) {
			defer answered()
			if ctx.Err() == nil {
				s.answer(ctx, r, ticket)
			}
		}
		switch {
		case r.command.IsInput():
			go s.line.Add(answer)()
		case r.command.Type == "abort" && r.err == nil:
			go s.line.AddAbort(s.canceller(r.command), answer)()
		default:
			go s.line.AddInTurn(answer)()
		}
	}
}

func (s *server) answer(ctx context.Context, r request, ticket *order.Ticket) {
	if r.dialog != nil {
		r.dialog.answer(ctx, s.app.Current())
		return
	}
	var data protocol.Result
	if r.err == nil {
		data, r.err = s.do(ctx, r.command, ticket)
	}
	s.out.follow(s.app)
	s.out.respond(wire.Respond(r.command, data, r.err))
}

// do carries out a command. Watch and unwatch are about this client, and so are in no session's table.
func (s *server) do(ctx context.Context, c *wire.Command, ticket *order.Ticket) (protocol.Result, error) {
	root := s.app.Current()
	switch {
	case c.Type != "watch" && c.Type != "unwatch":
		return s.app.Do(ctx, root.ID, protocol.Request{Command: c, Via: protocol.Stdio, Ticket: ticket, Emit: s.out.emit})
	case c.SessionID == nil || *c.SessionID == root.ID:
		return nil, wire.Invalidf(`%s needs the "sessionId" of a sub-agent: the main session's events always come`, c.Type)
	case c.Type == "watch":
		return nil, s.out.watch(root, *c.SessionID)
	}
	return nil, s.out.unwatch(root, *c.SessionID)
}

// canceller returns what cancels the run that an abort is meant for, and no other.
func (s *server) canceller(abort *wire.Command) func() {
	root := s.app.Current()
	if abort.SessionID == nil {
		return root.Cancel
	}
	return func() {
		if named, release, err := root.Reach(*abort.SessionID); err == nil { // else the abort itself is refused
			defer release()
			named.Cancel()
		}
	}
}
