package program

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"unicode"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace/plugin"
)

// maxArriving bounds the inputs that an extension has sent and had no response to.
const maxArriving = 10_000

// ownInput marks the context of an input that this program sent.
type ownInput struct{ *program }

// garbled reports a process's first unusable line. More would bury the rest of the screen.
func (p *program) garbled(problem error) {
	p.mu.Lock()
	again := p.complained
	p.complained = true
	p.mu.Unlock()
	if !again {
		p.notifyAll(slog.LevelWarn, plugin.Line(problem.Error()))
	}
}

func (p *program) receive(c *conn, command *wire.Command, record []byte) {
	var to address
	err := jsonx.Unmarshal(record, &to)
	switch {
	case err != nil:
		err = wire.Misfit(err)
	case command.IsInput():
		err = p.submit(c, command, to.SessionID)
	case command.Type != "notify":
		err = wire.Invalidf("Unknown command: %s; an extension can send prompt, steer, follow_up and notify", command.Type)
	case command.Message == nil:
		err = wire.Invalidf(`notify needs a "message"`)
	default:
		p.notify(to, *command.Message)
	}
	if err != nil {
		send(c, wire.Respond(command, nil, err))
	}
}

func (p *program) notify(to address, text string) {
	level := map[string]slog.Level{"warning": slog.LevelWarn, "error": slog.LevelError}[to.NotifyType]
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, plugin.Head(text))
	if to.SessionID == "" {
		p.notifyAll(level, text)
	} else if s, err := p.seat(to.SessionID); err == nil {
		s.notify(level, text)
	}
}

// seat finds an open session. With no id, there must be just one.
func (p *program) seat(id string) (*seat, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.seats[id]; s != nil {
		return s, nil
	}
	if id != "" {
		return nil, wire.Invalidf("the session %q is not open", id)
	}
	if len(p.seats) == 1 {
		for _, s := range p.seats {
			return s, nil
		}
	}
	return nil, wire.Invalidf(`%d sessions are open: give the "sessionId" of a session_start record`, len(p.seats))
}

// submit sends an input on its way, behind the program's earlier ones to that session.
func (p *program) submit(c *conn, command *wire.Command, sessionID string) error {
	s, err := p.seat(sessionID)
	in, inputErr := command.Input()
	if err = cmp.Or(err, inputErr); err != nil {
		return err
	}
	in.Source = cmp.Or(in.Source, p.name())
	select {
	case p.arriving <- struct{}{}:
	default:
		return fmt.Errorf("%w: %d inputs await their responses", midturn.ErrQueueFull, maxArriving)
	}
	accept := s.session.Send
	switch command.Type {
	case "steer":
		accept = s.session.Steer
	case "follow_up":
		accept = s.session.FollowUp
	}
	ticket := s.line.Join()
	p.running.Go(func() {
		defer func() { <-p.arriving }()
		defer ticket.Done()
		<-ticket.Turn()
		receipt, err := accept(order.With(context.WithValue(p.life, ownInput{p}, true), ticket), in)
		data, encodeErr := jsonx.Marshal(wire.FromReceipt(receipt))
		send(c, wire.Respond(command, data, cmp.Or(err, encodeErr)))
	})
	return nil
}
