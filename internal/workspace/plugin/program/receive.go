package program

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"unicode"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace/plugin"
	"github.com/midturn/midturn/internal/workspace/shell"
)

// The bounds of the inputs that an extension has sent and had no response to.
const (
	maxArriving      = 10_000
	maxArrivingBytes = 64 << 20
)

// ownInput marks the context of an input that this program sent. Its own hook must
// not wait for it, since it may be waiting for the response.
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
	offered := protocol.Commands.Names(protocol.Plugin)
	switch {
	case err != nil:
		err = wire.Misfit(err)
	case slices.Contains(offered, command.Type):
		err = p.submit(c, command, to.SessionID, len(record))
	case command.Type != "notify":
		err = wire.Invalidf("Unknown command: %s; an extension can send %s and notify", command.Type, strings.Join(offered, ", "))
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
	}, shell.Head(p.hide(text)))
	if to.SessionID == "" {
		p.notifyAll(level, text)
	} else if m, err := p.member(to.SessionID); err == nil {
		m.notify(level, text)
	}
}

// member finds an open session. With no id, there must be just one beside its sub-agents.
func (p *program) member(id string) (*member, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if m := p.members[id]; m != nil {
		return m, nil
	}
	if id != "" {
		return nil, wire.Invalidf("the session %q is not open", id)
	}
	roots := p.rootsLocked()
	if len(roots) != 1 {
		return nil, wire.Invalidf(`%d sessions are open: give the "sessionId" of a session_start record`, len(roots))
	}
	return roots[0], nil
}

// submit sends an input on its way, behind the program's earlier ones to that session.
func (p *program) submit(c *conn, command *wire.Command, sessionID string, size int) error {
	m, err := p.member(sessionID)
	if err != nil {
		return err
	}
	command.Source = cmp.Or(command.Source, p.name())
	weight := int64(max(size, maxArrivingBytes/maxArriving)) // so one sum bounds their number too
	if !p.arriving.TryAcquire(weight) {
		return fmt.Errorf("%w: up to %d inputs or %d MiB may await their responses", midturn.ErrQueueFull, maxArriving, maxArrivingBytes>>20)
	}
	p.running.Go(m.line.AddInTurn(func(ticket *order.Ticket) {
		defer p.arriving.Release(weight)
		ctx := context.WithValue(p.life, ownInput{p}, true)
		data, err := protocol.NewSession(m.session, protocol.Commands).Do(ctx, protocol.Request{Command: command, Via: protocol.Plugin, Ticket: ticket})
		send(c, wire.Respond(command, data, err))
	}))
	return nil
}
