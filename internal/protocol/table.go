// Package protocol is the one table from a command to its operation, for every
// transport. An operation needs only a Session: a layer that has more, such as
// the user's files, adds rows of its own.
package protocol

import (
	"slices"

	"github.com/midturn/midturn"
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
	// Direct is a route or a host's method, which makes its own command. No client can name one of these.
	Direct
)

// The commands that are only [Direct].
const (
	Describe    = "describe"
	Send        = "send"
	SendAndWait = "send_and_wait"
	Wait        = "wait"
	State       = "state"
	History     = "history"
	Usage       = "usage"
)

// Request is a command, with what its transport adds.
type Request struct {
	*wire.Command
	// Via is the transport that it came by.
	Via Transport
	// Ticket is the command's place among those that must take effect in order, or nil.
	Ticket *order.Ticket
	// Emit takes the events that are the command's own, and none of the session's. Only [Stdio] sets it.
	Emit func(record []byte)
	// Values says that the sender wants the Go value of the result, also from another replica, and not its record.
	Values bool
	// Create has a store make a plain session if there is none. It is removed again if the command is refused.
	Create bool
}

// Trait is what a transport must know of a command, or a set of such facts.
type Trait uint8

// The traits.
const (
	// Reads changes nothing.
	Reads Trait = 1 << iota
	// Repeats changes nothing a second time.
	Repeats
	// Sends carries a new input, and so repeats once that has an id.
	Sends
	// Halts ends or holds a run.
	Halts
	// Waits may take any time, and so ends when its sender leaves.
	Waits
	// RootOnly is refused on a sub-agent.
	RootOnly
)

// Row is one command.
type Row struct {
	Name   string
	Via    Transport
	Traits Trait
	// Fields are those that it reads, besides its type. HTTP refuses any other.
	Fields []string
	Do     Operation
}

// Is reports whether the command has any of these traits.
func (row Row) Is(traits Trait) bool { return row.Traits&traits != 0 }

// Table is the commands that a session takes. It is shared, and must not be changed.
type Table []Row

const clients = Stdio | HTTP

func fields(names ...string) []string { return names }

var (
	inputFields = fields("message", "images", "files", "inputId", "source", "meta", "fromAgent")
	pageFields  = fields("first", "last", "since", "before")
)

// Commands are those that any session takes.
var Commands = Table{
	{"prompt", clients | Plugin, Sends, append(inputFields, "streamingBehavior"), accept(Session.Send)},
	{"steer", clients | Plugin, Sends, inputFields, accept(Session.Steer)},
	{"follow_up", clients | Plugin, Sends, inputFields, accept(Session.FollowUp)},
	{"get_queue", clients, Reads, nil, Shows(current(Session.Queue), wire.FromInputs)},
	{"get_input", clients, Reads, fields("inputId"), onInput(getInput)},
	{"edit_input", clients, 0, fields("inputId", "message", "images", "files", "behavior", "before"), onInput(editInput)},
	{"remove_input", clients, 0, fields("inputId"), onInput(removeInput)},
	{"take_back_input", HTTP, 0, fields("inputId"), onInput(takeBackInput)},
	{"clear_queue", clients, 0, fields("queue"), Shows(clearQueue, wire.FromCleared)},

	{"abort", clients, Halts, fields("clearQueue"), lasting(abort, midturn.Aborted)},
	{"abort_retry", clients, 0, nil, Acts(abortRetry)},
	{"pause", clients, Halts, nil, lasting(Acts(pause), midturn.Paused)},
	{"resume", clients, 0, nil, Acts(resume)},
	{"compact", clients, RootOnly, fields("customInstructions"), Shows(compact, wire.FromCompacted)},

	{"get_calls", clients | Plugin, Reads, nil, Shows(calls, wire.FromCalls)},
	{"background", clients, 0, fields("toolCallId", "detach"), Shows(background, wire.FromCalls)},
	{"cancel_call", clients, 0, fields("toolCallId"), Acts(cancelCall)},
	{"answer_call", clients | Plugin, Repeats, fields("toolCallId", "allow", "reason", "content", "details", "isError", "final", "by"), Answers(answerCall)},
	{"preview_call", clients, Reads, fields("toolCallId"), Refuses(wire.Invalidf("only the coding agent previews its calls"))},
	{"get_children", clients, Reads, nil, Shows(current(Session.Children), wire.FromChildren)},
	{"aside", clients, 0, fields("message"), Shows(aside, wire.FromAside)},

	{"set_steering_mode", clients, 0, fields("mode"), setMode(Session.SetSteeringMode)},
	{"set_follow_up_mode", clients, 0, fields("mode"), setMode(Session.SetFollowUpMode)},
	{"set_session_name", clients, RootOnly, fields("name"), Acts(setName)},
	{"get_available_thinking_levels", Stdio, Reads, nil, Answers(getThinkingLevels)},
	{"set_thinking_level", Stdio, 0, fields("level"), Acts(setThinking)},
	{"cycle_thinking_level", Stdio, 0, nil, Answers(cycleThinking)},

	{"get_state", clients, Reads, nil, Answers(current(getState))},
	{"get_messages", clients, Reads, pageFields, Answers(inTurn(getMessages))},
	{"get_last_assistant_text", clients, Reads, nil, Answers(current(lastAssistantText))},
	{"get_fork_messages", Stdio, Reads | RootOnly, nil, fromHistory(getForkMessages)},
	{"get_entries", clients, Reads, pageFields, fromHistory(getEntries)},
	{"get_tree", clients, Reads, nil, fromHistory(getTree)},
	{"get_session_stats", clients, Reads, nil, Answers(current(getStats))},
	{"get_commands", clients, Reads, nil, Refuses(wire.Invalidf("only the coding agent lists its commands"))},

	{Describe, Direct, Reads, nil, Answers(current(Session.Describe))},
	{Send, Direct, Sends, nil, Shows(send, receiptOf)},
	{SendAndWait, Direct, Sends | Waits, nil, Shows(sendAndWait, wire.FromSent)},
	{Wait, Direct, Reads | Waits, nil, Shows(wait, wire.FromSent)},
	{State, Direct, Reads, nil, Answers(current(Session.State))},
	{History, Direct, Reads, nil, Answers(inTurn(history))},
	{Usage, Direct, Reads, nil, Answers(current(Session.Usage))},
}

// Find returns a command's row, or else an empty one.
func (t Table) Find(name string) Row {
	if i := slices.IndexFunc(t, func(row Row) bool { return row.Name == name }); i >= 0 {
		return t[i]
	}
	return Row{}
}

// With returns a table in which a command has another operation.
func (t Table) With(name string, do Operation) Table {
	t = slices.Clone(t)
	t[slices.IndexFunc(t, func(row Row) bool { return row.Name == name })].Do = do
	return t
}

// Names lists the commands that a transport may use.
func (t Table) Names(via Transport) (names []string) {
	for _, row := range t {
		if row.Via&via != 0 {
			names = append(names, row.Name)
		}
	}
	return names
}
