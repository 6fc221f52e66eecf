// Package aisdk serves a host's sessions to useChat of the Vercel AI SDK, versions 6 and 7, with its default transport.
// A chat is a session of the user who asks, and a user message is an input with the same id.
//
// docs/aisdk.md is its manual.
//
// # Messages
//
// An assistant message has the id of its user message, with "-reply". Several responses may be open for one
// chat, and none repeats another. Each changes only its own message, so the result of a call in an earlier one
// shows when the messages are loaded again. A resumed stream goes on through the replies to the messages that
// waited, and a response follows its session to another replica. An input from elsewhere is the part
// {type: "data-steering-message", id, data: {parts}}, at the place where the model got it.
//
// A refused message is sent again only by regenerate(). An edit is refused with 409, when the page has
// already dropped the later messages, so load them again.
//
// # Asks
//
// A call that runs on the server is providerExecuted. Of a sub-agent, a page sees only the asks and the report.
// Asks come at the end of a response, once nothing else in the turn can move. The SDK sends answers only from
// its last message, and only when every call of its last step has ended, so:
//
//   - A call that waits beside an approval shows as output-error, with "No result yet", until that is answered.
//   - If a message waits behind an ask, the ask comes again below it, under another toolCallId, and is answered
//     there. The replies that follow join that assistant message. A page that had got onToolCall gets it again.
//   - A steer overtakes a waiting follow-up, whose reply is then not the page's last message. After an answer
//     there, call sendMessage() with no arguments.
package aisdk

import (
	"context"
	"net/http"
	"path"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/host"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/protocol/redact"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
)

// Options are a service's choices for its chats. Behavior is required.
type Options struct {
	// Behavior is how a message joins a run if its request does not say. To refuse such a
	// message would lose it, since the SDK clears its error while another response streams.
	Behavior midturn.Behavior
	// Reasoning shows users the model's thinking, which may quote its instructions and its tools' errors.
	Reasoning bool
}

// source is that of the inputs which come through the handler.
const source = "aisdk"

// Handler serves chats to end users, with the guarantees of [host.Host.UserHandler].
// Mount it at the transport's api and below that, such as "/api/chat" and "/api/chat/":
//
//	POST {api}                a message, or answers to calls; the response is the reply
//	GET  {api}/{id}/stream    the last reply, from its start; 204 for a new chat
//	GET  {api}/{id}/messages  the whole chat so far, and the messages that wait
//	POST {api}/{id}/stop      ends the run, and hands back the messages that waited
func Handler(h *host.Host, users host.Users, options Options) (http.Handler, error) {
	if err := checkBehavior("Options.Behavior", options.Behavior); err != nil {
		return nil, err
	}
	gate, err := private.Of(h).Gate(users)
	if err != nil {
		return nil, err
	}
	gate.View = protocol.View{Source: source, Thinking: options.Reasoning}
	return gate.Guard(handler{gate.Sessions, gate.Fit, options.Behavior}), nil
}

func checkBehavior(name string, b midturn.Behavior) error {
	switch b {
	case midturn.AsSteer, midturn.AsFollowUp, midturn.AsNow, midturn.AsInterrupt:
		return nil
	}
	return wire.Invalidf(`%s is %.40q: use "steer", "followUp", "now" or "interrupt"`, name, b)
}

type handler struct {
	sessions func(*http.Request) (protocol.Sessions, error)
	// fit makes an error one that a user may get.
	fit      func(*http.Request, error) error
	behavior midturn.Behavior
}

// ServeHTTP refuses in plain text, since the SDK makes the body its error's message.
func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context()) // also with no server in between
	defer cancel()
	r = r.WithContext(ctx)
	out := &eventWriter{w: w}
	err := h.fit(r, h.route(out, r))
	if err != nil && !out.begun {
		http.Error(w, err.Error(), wire.StatusOf(err))
	} else if out.begun {
		out.end(err)
	}
}

// route goes by the end of the path, and so needs no word of where it is mounted.
func (h handler) route(out *eventWriter, r *http.Request) error {
	sessions, err := h.sessions(r)
	if err != nil {
		return err
	}
	ctx := r.Context()
	c := &chat{sessions: sessions, id: path.Base(path.Dir(r.URL.Path)), extras: extrasIn(r.URL.Query())}
	switch r.Method + " " + path.Base(r.URL.Path) {
	case "GET stream":
		return resumeStream(ctx, c, out)
	case "GET messages":
		messages, err := loadMessages(ctx, c)
		if err != nil {
			return err
		}
		return httpapi.Reply(out.w, http.StatusOK, messages)
	case "POST stop":
		return stop(ctx, c, out.w)
	}
	if r.Method != http.MethodPost {
		return redact.Refusef(wire.NotFound, "there is no such route: POST to the chat's api, or use GET {api}/{id}/stream, GET {api}/{id}/messages or POST {api}/{id}/stop")
	}
	req, err := readRequest(r, h.behavior)
	if err != nil {
		return err
	}
	c.id = req.ID
	if req.target.Role == llm.Assistant {
		return continueReply(ctx, c, req, out)
	}
	return submit(ctx, c, req, out)
}
