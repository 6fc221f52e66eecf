package httpapi

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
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
	*midturn.Session
	commands protocol.Table
	feeds    *feeds
}

// action is a route of one session.
type action func(session, http.ResponseWriter, *http.Request) error

// HostRoutes returns the routes that talk to sessions.
func HostRoutes(host Host) []Route {
	feeds := &feeds{open: map[*midturn.Session]*feed{}}
	on := func(method, path string, act action) Route {
		return Route{method, path, func(w http.ResponseWriter, r *http.Request) error {
			s, release, err := host.Reach(r.Context(), r.PathValue("id"))
			if err != nil {
				return err
			}
			defer release()
			return act(session{s.Session, s.Commands, feeds}, w, r)
		}}
	}
	return []Route{
		{"GET", SessionsPath, func(w http.ResponseWriter, r *http.Request) error {
			list, err := host.List(r.Context())
			if err != nil {
				return err
			}
			return Reply(w, http.StatusOK, Listing{list})
		}},
		on("GET", sessionPath, session.describe),
		on("GET", sessionPath+"/state", always(wire.Command{Type: "get_state"})),
		on("GET", sessionPath+"/messages", always(wire.Command{Type: "get_messages"})),
		on("GET", sessionPath+"/events", session.streamEvents),

		on("GET", sessionPath+"/calls", always(wire.Command{Type: "get_calls"})),
		on("POST", sessionPath+"/calls/{toolCallId}/answer", session.answerCall),
		on("POST", inputsPath, session.sendInput),
		on("GET", inputsPath, always(wire.Command{Type: "get_queue"})),
		on("DELETE", inputsPath, session.clearQueue),
		on("GET", inputPath, onInput("get_input")),
		on("PATCH", inputPath, session.editInput),
		on("DELETE", inputPath, onInput("remove_input")),

		on("POST", sessionPath+"/stop", always(wire.Command{Type: "abort", ClearQueue: true})),
		on("POST", sessionPath+"/abort", always(wire.Command{Type: "abort"})),
		on("POST", sessionPath+"/pause", always(wire.Command{Type: "pause"})),
		on("POST", sessionPath+"/resume", always(wire.Command{Type: "resume"})),
		on("POST", sessionPath+"/commands", session.runCommand),
	}
}

// KeeperRoutes returns the routes that make and delete sessions.
func KeeperRoutes(keeper Keeper) []Route {
	create := func(w http.ResponseWriter, r *http.Request) error {
		c, err := decode[struct {
			ID  string `json:"id"`
			Cwd string `json:"cwd"`
		}](w, r)
		if err != nil {
			return err
		}
		info, created, err := keeper.Create(r.Context(), c.ID, c.Cwd)
		if err != nil {
			return err
		}
		if !created {
			return Reply(w, http.StatusOK, info)
		}
		w.Header().Set("Location", SessionsPath+"/"+info.ID)
		return Reply(w, http.StatusCreated, info)
	}
	remove := func(w http.ResponseWriter, r *http.Request) error {
		returned, err := keeper.Delete(context.WithoutCancel(r.Context()), r.PathValue("id"))
		switch {
		case err == nil:
			return Reply(w, http.StatusOK, wire.FromInputs(returned))
		case len(returned) == 0:
			return err
		}
		return Reply(w, wire.StatusOf(err), struct { // the session stays, but these have left it
			wire.Refusal
			wire.Inputs
		}{wire.Refusal{Code: wire.CodeOf(err), Message: err.Error()}, wire.FromInputs(returned)})
	}
	return []Route{{"POST", SessionsPath, create}, {"DELETE", sessionPath, remove}}
}

func (s session) describe(w http.ResponseWriter, _ *http.Request) error {
	return Reply(w, http.StatusOK, protocol.Describe(s.Session))
}

func (s session) answerCall(w http.ResponseWriter, r *http.Request) error {
	answer, err := decode[wire.Answer](w, r)
	if err != nil {
		return err
	}
	return s.answer(w, r, wire.Command{Type: "answer_call", ToolCallID: r.PathValue("toolCallId"), Answer: answer})
}

// always is a route that takes nothing from its request.
func always(c wire.Command) action {
	return func(s session, w http.ResponseWriter, r *http.Request) error { return s.answer(w, r, c) }
}

// answer carries out a command in full, also if its client leaves meanwhile, and
// replies with the data of its response.
func (s session) answer(w http.ResponseWriter, r *http.Request, c wire.Command) error {
	data, err := s.commands.Do(context.WithoutCancel(r.Context()), protocol.HTTP, s.Session, protocol.Request{Command: &c})
	if err != nil {
		return err
	}
	if data == nil {
		data = jsonx.Raw("{}")
	}
	return Reply(w, http.StatusOK, data)
}

func (s session) runCommand(w http.ResponseWriter, r *http.Request) error {
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	c, err := wire.Parse(body)
	if err != nil {
		return err
	}
	if offered := s.commands.Names(protocol.HTTP); !slices.Contains(offered, c.Type) {
		return wire.Invalidf("the command %q is not offered over HTTP: use one of %s", c.Type, strings.Join(offered, ", "))
	}
	if c.IsInput() {
		if err := adoptKey(c, r); err != nil {
			return err
		}
	}
	return s.answer(w, r, *c)
}
