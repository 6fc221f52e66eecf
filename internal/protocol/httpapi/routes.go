package httpapi

import (
	"net/http"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
)

// The paths that the routes begin with.
const (
	HealthPath   = "/health"
	SessionsPath = "/v1/sessions"
	sessionPath  = SessionsPath + "/{id}"
	eventsPath   = sessionPath + "/events"
	inputsPath   = sessionPath + "/inputs"
	inputPath    = inputsPath + "/{inputId}"
)

// api translates between requests and sessions.
type api struct{ sessions protocol.Sessions }

// handler is a [Serve] that has yet to be given its sessions.
type handler func(api, http.ResponseWriter, *http.Request) error

// Chooser returns the sessions that a request may reach.
type Chooser func(*http.Request) (protocol.Sessions, error)

func always(sessions protocol.Sessions) Chooser {
	return func(*http.Request) (protocol.Sessions, error) { return sessions, nil }
}

// serve chooses once for each request.
func (choose Chooser) serve(handle handler) Serve {
	return func(w http.ResponseWriter, r *http.Request) error {
		sessions, err := choose(r)
		if err != nil {
			return err
		}
		return handle(api{sessions}, w, r)
	}
}

// SessionRoutes returns the routes that list sessions and talk to them.
func SessionRoutes(sessions protocol.Sessions) []Route { return sessionRoutes(always(sessions)) }

func sessionRoutes(choose Chooser) []Route {
	serve := choose.serve
	page := protocol.Commands.Find("get_messages").Fields
	return []Route{
		{Method: "GET", Path: SessionsPath, Query: []string{"limit", "after", "waiting", "parent", "owner", "modifiedBefore", "order"}, Serve: serve(api.list)},
		{Method: "GET", Path: sessionPath, Serve: serve(does(named(protocol.Describe)))},
		{Method: "GET", Path: sessionPath + "/state", Serve: serve(does(named("get_state")))},
		{Method: "GET", Path: sessionPath + "/messages", Query: page, Serve: serve(does(named("get_messages")))},
		{Method: "GET", Path: sessionPath + "/entries", Query: page, Serve: serve(does(named("get_entries")))},
		{Method: "GET", Path: eventsPath, Query: []string{"last"}, Serve: serve(api.streamEvents)},

		{Method: "GET", Path: sessionPath + "/calls", Serve: serve(does(named("get_calls")))},
		{Method: "POST", Path: sessionPath + "/calls/{toolCallId}/answer", Body: true, Serve: serve(does(readAnswer))},
		{Method: "POST", Path: inputsPath, Query: []string{"wait"}, Body: true, Serve: serve(api.sendInput)},
		{Method: "GET", Path: inputsPath, Serve: serve(does(named("get_queue")))},
		{Method: "DELETE", Path: inputsPath, Query: []string{"queue"}, Serve: serve(does(named("clear_queue")))},
		{Method: "GET", Path: inputPath, Serve: serve(ifInputKnown(does(named("get_input"))))},
		{Method: "GET", Path: inputPath + "/answer", Serve: serve(does(named(protocol.Wait)))},
		{Method: "PATCH", Path: inputPath, Body: true, Serve: serve(ifInputKnown(does(readChange)))},
		{Method: "DELETE", Path: inputPath, Serve: serve(ifInputKnown(does(named("remove_input"))))},

		{Method: "POST", Path: sessionPath + "/stop", Serve: serve(does(readStop))},
		{Method: "POST", Path: sessionPath + "/abort", Serve: serve(does(named("abort")))},
		{Method: "POST", Path: sessionPath + "/pause", Serve: serve(does(named("pause")))},
		{Method: "POST", Path: sessionPath + "/resume", Serve: serve(does(named("resume")))},
		{Method: "POST", Path: sessionPath + "/commands", Body: true, Serve: serve(does(readCommand))},
	}
}

// does serves a route with the command that read makes of its request.
func does(read reader) handler {
	return func(a api, w http.ResponseWriter, r *http.Request) error {
		result, err := a.do(r, read)
		switch {
		case err != nil:
			return err
		case result == nil:
			return Reply(w, http.StatusOK, struct{}{})
		}
		return Reply(w, http.StatusOK, result)
	}
}

func (a api) do(r *http.Request, read reader) (protocol.Result, error) {
	c, err := read(r)
	if err != nil {
		return nil, err
	}
	return a.sessions.Do(r.Context(), r.PathValue("id"), protocol.Request{
		Command: &c, Via: protocol.HTTP | protocol.Direct, Values: peerAsks(r, ValuesHeader), Create: peerAsks(r, CreateHeader),
	})
}

func (a api) sendInput(w http.ResponseWriter, r *http.Request) error {
	switch wait, err := flag(r.URL.Query(), "wait"); {
	case err != nil:
		return err
	case wait:
		return does(readInput(protocol.SendAndWait))(a, w, r)
	}
	result, err := a.do(r, readInput(protocol.Send))
	switch sent, err := protocol.As[wire.Sent](result, err); {
	case err != nil:
		return err
	case sent.Receipt.Duplicate:
		return Reply(w, http.StatusOK, result)
	}
	return Reply(w, http.StatusAccepted, result)
}

// ifInputKnown refuses a path with an unknown input as not found, which no command does.
func ifInputKnown(handle handler) handler {
	return func(a api, w http.ResponseWriter, r *http.Request) error {
		switch found, err := protocol.As[[]midturn.Accepted](a.do(r, named("get_input"))); {
		case err != nil:
			return err
		case len(found) == 0:
			return protocol.NoSuchInput(r.PathValue("inputId"))
		}
		return handle(a, w, r)
	}
}
