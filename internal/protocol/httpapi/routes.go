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

// SessionRoutes returns the routes that list sessions and talk to them.
func SessionRoutes(sessions protocol.Sessions) []Route {
	a := api{sessions}
	page := protocol.Commands.Find("get_messages").Fields
	return []Route{
		{Method: "GET", Path: SessionsPath, Query: []string{"limit", "after", "waiting", "parent", "owner", "modifiedBefore", "order"}, Serve: a.list},
		{Method: "GET", Path: sessionPath, Serve: a.does(named(protocol.Describe))},
		{Method: "GET", Path: sessionPath + "/state", Serve: a.does(named("get_state"))},
		{Method: "GET", Path: sessionPath + "/messages", Query: page, Serve: a.does(named("get_messages"))},
		{Method: "GET", Path: sessionPath + "/entries", Query: page, Serve: a.does(named("get_entries"))},
		{Method: "GET", Path: eventsPath, Query: []string{"last"}, Serve: a.streamEvents},

		{Method: "GET", Path: sessionPath + "/calls", Serve: a.does(named("get_calls"))},
		{Method: "POST", Path: sessionPath + "/calls/{toolCallId}/answer", Body: true, Serve: a.does(readAnswer)},
		{Method: "POST", Path: inputsPath, Query: []string{"wait"}, Body: true, Serve: a.sendInput},
		{Method: "GET", Path: inputsPath, Serve: a.does(named("get_queue"))},
		{Method: "DELETE", Path: inputsPath, Query: []string{"queue"}, Serve: a.does(named("clear_queue"))},
		{Method: "GET", Path: inputPath, Serve: a.ifInputKnown(a.does(named("get_input")))},
		{Method: "GET", Path: inputPath + "/answer", Serve: a.does(named(protocol.Wait))},
		{Method: "PATCH", Path: inputPath, Body: true, Serve: a.ifInputKnown(a.does(readChange))},
		{Method: "DELETE", Path: inputPath, Serve: a.ifInputKnown(a.does(named("remove_input")))},

		{Method: "POST", Path: sessionPath + "/stop", Serve: a.does(readStop)},
		{Method: "POST", Path: sessionPath + "/abort", Serve: a.does(named("abort"))},
		{Method: "POST", Path: sessionPath + "/pause", Serve: a.does(named("pause"))},
		{Method: "POST", Path: sessionPath + "/resume", Serve: a.does(named("resume"))},
		{Method: "POST", Path: sessionPath + "/commands", Body: true, Serve: a.does(readCommand)},
	}
}

// does serves a route with the command that read makes of its request.
func (a api) does(read reader) Serve {
	return func(w http.ResponseWriter, r *http.Request) error {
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
		return a.does(readInput(protocol.SendAndWait))(w, r)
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
func (a api) ifInputKnown(serve Serve) Serve {
	return func(w http.ResponseWriter, r *http.Request) error {
		switch found, err := protocol.As[[]midturn.Accepted](a.do(r, named("get_input"))); {
		case err != nil:
			return err
		case len(found) == 0:
			return protocol.NoSuchInput(r.PathValue("inputId"))
		}
		return serve(w, r)
	}
}
