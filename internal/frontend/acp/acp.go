// Package acp is the frontend that editors drive: version 1 of the Agent Client
// Protocol, which is JSON-RPC on standard input and output, one object a line.
package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/wait"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace"
)

// Options say which agent each session gets.
type Options struct {
	// Workspace has its Dir set by each session. Its Warn must not be nil.
	Workspace workspace.Options
	// Target must not name a session.
	Target  app.Target
	Version string
}

type agent struct {
	Options
	app       *app.App
	conn      *conn
	client    atomic.Pointer[capabilities]
	unhandled wire.Unhandled
	watchers  sync.WaitGroup // only a handler adds one

	// lines are the reader's. Each session has one, so that a slow one holds up no other.
	lines map[string]*order.Line

	mu    sync.Mutex
	shown map[string]*session // what the client has been told of the app's sessions, by id
}

// Serve speaks the protocol until in or ctx ends, and then closes the sessions.
func Serve(ctx context.Context, opts Options, in io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	a := &agent{
		Options: opts, app: app.New(), conn: &conn{out: out, fail: stop, asked: map[string]asked{}},
		unhandled: wire.NewUnhandled(), lines: map[string]*order.Line{}, shown: map[string]*session{},
	}
	a.client.Store(&capabilities{})
	reading, readAll := context.WithCancel(ctx) // the reader may never return
	go func() {
		defer readAll()
		a.read(ctx, in)
		for _, line := range a.lines { // until every message has taken effect, or has yielded
			line.Add(func(*order.Ticket) {})()
		}
	}()
	<-reading.Done()
	err := a.app.Close()
	written := make(chan struct{})
	go func() {
		defer close(written)
		a.unhandled.Wait()
		a.watchers.Wait()
	}()
	if wait.For(ctx, written) != nil {
		select {
		case <-written:
		case <-time.After(wire.FinalReadTime):
		}
	}
	return cmp.Or(context.Cause(ctx), err)
}

func (a *agent) read(ctx context.Context, in io.Reader) {
	for m, err := range messages(in) {
		if _, isRefusal := errors.AsType[*rpcError](err); isRefusal {
			a.conn.respond(m.ID, nil, err)
			if m.answers == nil {
				continue
			}
			m = message{ID: m.answers} // no other answer will come, and the run must not wait for one
			err = nil
		}
		if m.Method == "initialize" { // at once, since every session's line needs what it says
			if err := a.initialize(request{id: m.ID, params: m.Params}); err != nil {
				a.conn.respond(m.ID, nil, err)
			}
			continue
		}
		var handled func()
		if err == nil {
			handled, err = a.unhandled.Add(ctx, len(m.Params)+len(m.Result)+len(m.ID)+len(m.Method))
		}
		if err != nil {
			a.conn.fail(err)
			return
		}
		a.inOrder(ctx, m, handled)
	}
}

// route returns the session that a message is about, if any, and what handles it.
func (a *agent) route(ctx context.Context, m message) (session string, handle func(*order.Ticket)) {
	if m.Method == "" {
		ours, open := a.conn.take(m.ID)
		return ours.session, func(*order.Ticket) {
			if open { // else it was withdrawn
				ours.settle(m)
			}
		}
	}
	about, _ := decode[sessionID](m.Params) // the method refuses what does not decode
	return about.SessionID, func(ticket *order.Ticket) {
		if err := a.do(ctx, request{id: m.ID, session: about.SessionID, params: m.Params, ticket: ticket}, m.Method); err != nil {
			a.conn.respond(m.ID, nil, err)
		}
	}
}

// inOrder adds a message to the line of the session that it is about.
func (a *agent) inOrder(ctx context.Context, m message, handled func()) {
	id, handle := a.route(ctx, m)
	maps.DeleteFunc(a.lines, func(_ string, line *order.Line) bool { return line.Empty() })
	line := cmp.Or(a.lines[id], &order.Line{})
	a.lines[id] = line
	do := func(ticket *order.Ticket) {
		defer handled()
		handle(ticket)
	}
	if s := a.session(id); s != nil && m.Method == "session/cancel" {
		go line.AddAbort(s.Cancel, do)()
	} else {
		go line.Add(do)()
	}
}

// request is a request or a notification of the client's.
type request struct {
	id      jsonx.Raw
	session string
	params  jsonx.Raw
	ticket  *order.Ticket
}

type sessionID struct {
	SessionID string `json:"sessionId"`
}

// do carries out a method, which sees to its own response unless it fails.
func (a *agent) do(ctx context.Context, r request, method string) error {
	var onSession func(*session, context.Context, request) error
	switch method {
	case "authenticate":
		return errorf(invalidParams, "midturn has no login: set a key, such as ANTHROPIC_API_KEY, in the environment that the editor gives it")
	case "session/new":
		return a.newSession(ctx, r)
	case "session/load":
		return a.reopen(ctx, r, true)
	case "session/resume":
		return a.reopen(ctx, r, false)
	case "session/list":
		return a.list(r)
	case "session/close":
		onSession = func(s *session, ctx context.Context, r request) error {
			a.conn.respond(r.id, struct{}{}, a.close(ctx, s))
			return nil
		}
	case "session/prompt":
		onSession = (*session).prompt
	case "_session/steering":
		onSession = (*session).steer
	case "session/cancel":
		onSession = (*session).cancel
	case "session/set_mode":
		onSession = (*session).setMode
	case "session/set_config_option":
		onSession = (*session).setOption
	default:
		return errorf(unknownMethod, "midturn has no method %.100q", method)
	}
	switch s := a.session(r.session); {
	case s != nil:
		return onSession(s, ctx, r)
	case r.session == "":
		return errorf(invalidParams, `%s needs a "sessionId", which is a string`, method)
	}
	return errorf(notFound, "no open session has the id %.200q: call session/new or session/load first", r.session)
}

// capabilities are those of the client's that matter here.
type capabilities struct {
	Elicitation struct {
		Form *struct{} `json:"form"`
	} `json:"elicitation"`
	Session struct {
		Notices *struct{} `json:"notices"`
	} `json:"session"`
}

const offer = `{
	"protocolVersion": 1,
	"agentInfo": {"name": "midturn", "version": %s},
	"agentCapabilities": {
		"loadSession": true,
		"promptCapabilities": {"image": true, "embeddedContext": true},
		"mcpCapabilities": {"http": true},
		"sessionCapabilities": {"list": {}, "resume": {}, "close": {}}
	},
	"authMethods": [],
	"_meta": {"steering": {"supported": true}}
}`

// initialize offers version 1 whichever the client asks for, and the client decides whether that will do.
func (a *agent) initialize(r request) error {
	p, err := decode[struct {
		ProtocolVersion    *int         `json:"protocolVersion"`
		ClientCapabilities capabilities `json:"clientCapabilities"`
	}](r.params)
	if err != nil {
		return err
	}
	if p.ProtocolVersion == nil {
		return errorf(invalidParams, `initialize needs a "protocolVersion", such as 1`)
	}
	a.client.Store(&p.ClientCapabilities)
	a.conn.respond(r.id, jsonx.Raw(fmt.Appendf(nil, offer, jsonx.AppendString(nil, a.Version))), nil)
	return nil
}
