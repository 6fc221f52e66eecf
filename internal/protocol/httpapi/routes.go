package httpapi

import (
	"context"
	"net/http"
	"slices"
	"strings"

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

// action is a route of one session.
type action func(*Session, http.ResponseWriter, *http.Request) error

// HostRoutes returns the routes that talk to sessions.
func HostRoutes(host Host) []Route {
	on := func(method, path string, act action) Route {
		return Route{method, path, func(w http.ResponseWriter, r *http.Request) error {
			s, release, err := host.Reach(r.Context(), r.PathValue("id"))
			if err != nil {
				return err
			}
			defer release()
			return act(s, w, r)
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
		on("GET", sessionPath, (*Session).describe),
		on("GET", sessionPath+"/state", always(wire.Command{Type: "get_state"})),
		on("GET", sessionPath+"/messages", always(wire.Command{Type: "get_messages"})),
		on("GET", sessionPath+"/events", (*Session).streamEvents),

		on("POST", inputsPath, (*Session).sendInput),
		on("GET", inputsPath, always(wire.Command{Type: "get_queue"})),
		on("DELETE", inputsPath, (*Session).clearQueue),
		on("GET", inputPath, onInput("get_input")),
		on("PATCH", inputPath, (*Session).editInput),
		on("DELETE", inputPath, onInput("remove_input")),

		on("POST", sessionPath+"/stop", always(wire.Command{Type: "abort", ClearQueue: true})),
		on("POST", sessionPath+"/abort", always(wire.Command{Type: "abort"})),
		on("POST", sessionPath+"/pause", always(wire.Command{Type: "pause"})),
		on("POST", sessionPath+"/resume", always(wire.Command{Type: "resume"})),
		on("POST", sessionPath+"/commands", (*Session).runCommand),
	}
}

// KeeperRoutes returns the routes that make and delete sessions.
func KeeperRoutes(keeper Keeper) []Route {
	create := func(w http.ResponseWriter, r *http.Request) error {
		creation, err := decode[Creation](w, r)
		if err != nil {
			return err
		}
		info, created, err := keeper.Create(r.Context(), creation)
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
		if err != nil {
			return err
		}
		return Reply(w, http.StatusOK, wire.FromInputs(returned))
	}
	return []Route{{"POST", SessionsPath, create}, {"DELETE", sessionPath, remove}}
}

func (s *Session) describe(w http.ResponseWriter, _ *http.Request) error {
	return Reply(w, http.StatusOK, s.Info())
}

// always is a route that takes nothing from its request.
func always(c wire.Command) action {
	return func(s *Session, w http.ResponseWriter, r *http.Request) error { return s.answer(w, r, c) }
}

// answer carries out a command in full, also if its client leaves meanwhile, and
// replies with the data of its response.
func (s *Session) answer(w http.ResponseWriter, r *http.Request, c wire.Command) error {
	data, err := protocol.Do(context.WithoutCancel(r.Context()), s.app, &c)
	if err != nil {
		return err
	}
	if data == nil {
		data = jsonx.Raw("{}")
	}
	return Reply(w, http.StatusOK, data)
}

// Commands lists what may be sent to /commands. Left out are those that take a
// path, run a program or leave the session, and those whose effect could end,
// unannounced, when an idle session is put away.
func Commands() []string {
	return []string{
		"prompt", "steer", "follow_up", "get_queue", "get_input", "edit_input", "remove_input", "clear_queue",
		"abort", "abort_retry", "pause", "resume", "compact", "set_steering_mode", "set_follow_up_mode", "set_session_name",
		"get_state", "get_messages", "get_last_assistant_text", "get_entries", "get_tree", "get_session_stats", "get_commands",
	}
}

func (s *Session) runCommand(w http.ResponseWriter, r *http.Request) error {
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	c, err := wire.Parse(body)
	if err != nil {
		return err
	}
	if !slices.Contains(Commands(), c.Type) {
		return wire.Invalidf("the command %q is not offered over HTTP: use one of %s", c.Type, strings.Join(Commands(), ", "))
	}
	if c.IsInput() {
		if err := adoptKey(c, r); err != nil {
			return err
		}
	}
	return s.answer(w, r, *c)
}
