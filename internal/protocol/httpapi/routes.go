package httpapi

import (
	"net/http"
	"slices"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
)

// The paths that the routes begin with.
const (
	SessionsPath = "/v1/sessions"
	sessionPath  = SessionsPath + "/{id}"
	inputsPath   = sessionPath + "/inputs"
	inputPath    = inputsPath + "/{inputId}"
)

// session is what a request has reached.
type session struct {
	protocol.Session
	feeds *feeds
}

// action is a route of one session.
type action func(session, http.ResponseWriter, *http.Request) error

// HostRoutes returns the routes that talk to sessions.
func HostRoutes(host Host) []Route {
	feeds := &feeds{open: map[*midturn.Session]*feed{}}
	reach := func(w http.ResponseWriter, r *http.Request, command string, act action) error {
		s, release, err := host.Reach(r.Context(), r.PathValue("id"), protocol.Commands.Find(command).Is(protocol.Halts))
		if err != nil {
			return err
		}
		defer release()
		return act(session{s, feeds}, w, r)
	}
	on := func(method, path string, act action) Route {
		return Route{Method: method, Path: path, Serve: func(w http.ResponseWriter, r *http.Request) error { return reach(w, r, "", act) }}
	}
	// always is a route that takes nothing from its request.
	always := func(method, path string, c wire.Command) Route {
		return Route{Method: method, Path: path, Serve: func(w http.ResponseWriter, r *http.Request) error {
			return reach(w, r, c.Type, func(s session, w http.ResponseWriter, r *http.Request) error { return s.answer(w, r, c) })
		}}
	}
	anyCommand := func(w http.ResponseWriter, r *http.Request) error {
		c, err := readCommand(w, r)
		if err != nil {
			return err
		}
		return reach(w, r, c.Type, func(s session, w http.ResponseWriter, r *http.Request) error { return s.runCommand(w, r, c) })
	}
	return []Route{
		listRoute(host),
		on("GET", sessionPath, session.describe),
		always("GET", sessionPath+"/state", wire.Command{Type: "get_state"}),
		on("GET", sessionPath+"/messages", onPage("get_messages")).withQuery(pageFields...),
		on("GET", sessionPath+"/entries", onPage("get_entries")).withQuery(pageFields...),
		on("GET", sessionPath+"/events", session.streamEvents).withQuery("last"),

		always("GET", sessionPath+"/calls", wire.Command{Type: "get_calls"}),
		on("POST", sessionPath+"/calls/{toolCallId}/answer", session.answerCall).withBody(),
		on("POST", inputsPath, session.sendInput).withBody().withQuery("wait"),
		always("GET", inputsPath, wire.Command{Type: "get_queue"}),
		on("DELETE", inputsPath, session.clearQueue).withQuery("queue"),
		on("GET", inputPath, onInput("get_input")),
		on("GET", inputPath+"/answer", session.getAnswer),
		on("PATCH", inputPath, session.editInput).withBody(),
		on("DELETE", inputPath, onInput("remove_input")),

		always("POST", sessionPath+"/stop", wire.Command{Type: "abort", ClearQueue: true}),
		always("POST", sessionPath+"/abort", wire.Command{Type: "abort"}),
		always("POST", sessionPath+"/pause", wire.Command{Type: "pause"}),
		always("POST", sessionPath+"/resume", wire.Command{Type: "resume"}),
		{Method: "POST", Path: sessionPath + "/commands", Body: true, Serve: anyCommand},
	}
}

func (s session) describe(w http.ResponseWriter, _ *http.Request) error {
	return Reply(w, http.StatusOK, s.Describe())
}

func (s session) answerCall(w http.ResponseWriter, r *http.Request) error {
	answer, err := Decode[wire.Answer](w, r)
	if err != nil {
		return err
	}
	return s.answer(w, r, wire.Command{Type: "answer_call", ToolCallID: r.PathValue("toolCallId"), Answer: answer})
}

// answer carries out a command in full, also if its client leaves meanwhile, and
// replies with the data of its response.
func (s session) answer(w http.ResponseWriter, r *http.Request, c wire.Command) error {
	data, err := s.Commands.Do(r.Context(), protocol.HTTP, s.Session.Session, protocol.Request{Command: &c})
	if err != nil {
		return err
	}
	if data == nil {
		return Reply(w, http.StatusOK, struct{}{})
	}
	return Reply(w, http.StatusOK, data)
}

func readCommand(w http.ResponseWriter, r *http.Request) (*wire.Command, error) {
	body, err := ReadBody(w, r)
	if err != nil {
		return nil, err
	}
	c, err := wire.Parse(body)
	if err == nil && c.IsInput() {
		err = adoptKey(c, r)
	}
	return c, err
}

func (s session) runCommand(w http.ResponseWriter, r *http.Request, c *wire.Command) error {
	if offered := s.Commands.Names(protocol.HTTP); !slices.Contains(offered, c.Type) {
		return wire.Invalidf("the command %q is not offered over HTTP: use one of %s", c.Type, strings.Join(offered, ", "))
	}
	body, err := ReadBody(w, r)
	if err == nil {
		err = checkFields(c.Type, body)
	}
	if err != nil {
		return err
	}
	return s.answer(w, r, *c)
}
