// Package protocol is the one table from a command to its operation, for every
// transport. An operation needs only a Session: a layer that has more, such as
// the user's files, adds rows of its own.
package protocol

import (
	"context"
	"slices"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/wire"
)

// Transport is a way by which commands arrive, or a set of them.
type Transport uint8

// The transports.
const (
	Stdio Transport = 1 << iota
	// HTTP gets no command that takes a path, runs a program or leaves the session,
	// and none whose effect could end, unannounced, when an idle session is evicted.
	HTTP
	// Plugin is an extension program.
	Plugin
)

// Request is a command, with what its transport adds.
type Request struct {
	*wire.Command
	// Ticket is the command's place among those that must take effect in order, or nil.
	Ticket *order.Ticket
	// Emit takes the events that are the command's own, and none of the session's. Only [Stdio] sets it.
	Emit func(record []byte)
}

// Operation carries out a command, and returns the data of its response, if that has any.
// The transport writes that with [wire.Encode], maybe much later, so nothing may change it.
type Operation func(context.Context, *midturn.Session, Request) (any, error)

// Row is one command.
type Row struct {
	Name string
	Via  Transport
	Do   Operation
}

// Table is the commands that a session takes. It is shared, and must not be changed.
type Table []Row

// Commands are those that any session takes.
var Commands = Table{
	{"prompt", Stdio | HTTP | Plugin, accept((*midturn.Session).Send)},
	{"steer", Stdio | HTTP | Plugin, accept((*midturn.Session).Steer)},
	{"follow_up", Stdio | HTTP | Plugin, accept((*midturn.Session).FollowUp)},
	{"get_queue", Stdio | HTTP, Answers(getQueue)},
	{"get_input", Stdio | HTTP, Answers(getInput)},
	{"edit_input", Stdio | HTTP, Answers(editInput)},
	{"remove_input", Stdio | HTTP, Answers(removeInput)},
	{"clear_queue", Stdio | HTTP, Answers(clearQueue)},

	{"abort", Stdio | HTTP, abort},
	{"abort_retry", Stdio | HTTP, Acts(abortRetry)},
	{"pause", Stdio | HTTP, Acts(pause)},
	{"resume", Stdio | HTTP, Acts(resume)},
	{"compact", Stdio | HTTP, Answers(compact)},

	{"get_calls", Stdio | HTTP | Plugin, Answers(getCalls)},
	{"background", Stdio | HTTP, Answers(background)},
	{"cancel_call", Stdio | HTTP, Acts(cancelCall)},
	{"answer_call", Stdio | HTTP | Plugin, Answers(answerCall)},
	{"aside", Stdio | HTTP, Answers(aside)},

	{"set_steering_mode", Stdio | HTTP, setMode((*midturn.Session).SetSteeringMode)},
	{"set_follow_up_mode", Stdio | HTTP, setMode((*midturn.Session).SetFollowUpMode)},
	{"set_session_name", Stdio | HTTP, Acts(setName)},
	{"get_available_thinking_levels", Stdio, Answers(getThinkingLevels)},
	{"set_thinking_level", Stdio, Acts(setThinking)},
	{"cycle_thinking_level", Stdio, Answers(cycleThinking)},

	{"get_state", Stdio | HTTP, Answers(getState)},
	{"get_messages", Stdio | HTTP, fromHistory(getMessages)},
	{"get_last_assistant_text", Stdio | HTTP, Answers(lastAssistantText)},
	{"get_fork_messages", Stdio, fromHistory(getForkMessages)},
	{"get_entries", Stdio | HTTP, fromHistory(getEntries)},
	{"get_tree", Stdio | HTTP, fromHistory(getTree)},
	{"get_session_stats", Stdio | HTTP, Answers(getStats)},
}

// Do carries out a command that came by this transport.
func (t Table) Do(ctx context.Context, via Transport, s *midturn.Session, r Request) (any, error) {
	if i := slices.IndexFunc(t, func(row Row) bool { return row.Name == r.Type && row.Via&via != 0 }); i >= 0 {
		return t[i].Do(ctx, s, r)
	}
	return nil, wire.Invalidf("Unknown command: %s", r.Type)
}

// Names lists the commands that a transport may use.
func (t Table) Names(via Transport) (names []string) {
	for _, row := range t {
		if row.Via&via != 0 && !slices.Contains(names, row.Name) {
			names = append(names, row.Name)
		}
	}
	return names
}

// Answers makes an operation of a function whose result is the response's data.
func Answers[T any](do func(context.Context, *midturn.Session, Request) (T, error)) Operation {
	return func(ctx context.Context, s *midturn.Session, r Request) (any, error) {
		data, err := do(ctx, s, r)
		if err != nil {
			return nil, err
		}
		return data, nil
	}
}

// Acts makes an operation of a function whose response has no data.
func Acts(do func(context.Context, *midturn.Session, Request) error) Operation {
	return func(ctx context.Context, s *midturn.Session, r Request) (any, error) { return nil, do(ctx, s, r) }
}

// Session is an open session, and the commands that it takes.
type Session struct {
	*midturn.Session
	Commands Table
	// Meta is what its creator gave a hosted session.
	Meta jsonx.Raw
	// Leaving, if not nil, reports whether another replica has the session now, or will once its turn has ended.
	Leaving func() bool
}
