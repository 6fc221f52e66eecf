// Package httpapi is the protocol over HTTP: the routes under /v1/sessions, and a
// session's events as server-sent events. The server and the socket of a running
// agent both use it; who may connect is their concern.
package httpapi

import (
	"context"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
)

// Host leads requests to the sessions that they name.
type Host interface {
	// List describes every session without opening any.
	List(ctx context.Context) ([]Info, error)
	// Reach returns a session, which is not put away before release is called.
	Reach(ctx context.Context, id string) (s *Session, release func(), err error)
}

// Keeper makes and deletes the sessions of a [Host].
type Keeper interface {
	// Create makes a session, or describes the one that has its id.
	Create(ctx context.Context, c Creation) (info Info, created bool, err error)
	// Delete ends a session for good, and hands back its queues.
	Delete(ctx context.Context, id string) ([]midturn.Accepted, error)
}

// Creation asks for a session. Both fields are optional.
type Creation struct {
	ID  string `json:"id"`
	Cwd string `json:"cwd"`
}

// Info describes a session.
type Info struct {
	ID      string `json:"id"`
	Cwd     string `json:"cwd"`
	Running bool   `json:"running"`
	// Stopped says why the last run stopped. It is empty during a run, and before the first.
	Stopped  midturn.Reason `json:"stopped,omitzero"`
	Error    string         `json:"error,omitzero"`
	Modified time.Time      `json:"modified,omitzero"`
}

// Listing answers GET /v1/sessions.
type Listing struct {
	Sessions []Info `json:"sessions"`
}

// Session is an open session as its clients share it.
type Session struct {
	*app.Session
	app *app.App
	// feed starts with the first client that asks for events, so that a session
	// which nobody watches pays nothing for them.
	feed func() *feed
}

// NewSession shares the session that the app has open.
func NewSession(a *app.App) *Session {
	s := a.Session()
	return &Session{Session: s, app: a, feed: sync.OnceValue(func() *feed { return newFeed(s.Session) })}
}

// Info describes the session as it is now.
func (s *Session) Info() Info {
	state := s.State()
	info := Info{ID: state.ID, Cwd: s.app.Workspace.Dir, Running: state.Busy()}
	if !info.Running {
		if info.Stopped = state.Stopped; state.Err != nil {
			info.Error = state.Err.Error()
		}
	}
	if file, err := os.Stat(s.Path); err == nil {
		info.Modified = file.ModTime().UTC()
	}
	return info
}

// Route is one method of one path.
type Route struct {
	Method, Path string
	// Serve answers the request, unless it returns a refusal.
	Serve func(http.ResponseWriter, *http.Request) error
}

// Handler serves routes, and refuses other paths and methods in the same form as they do.
func Handler(routes []Route) http.Handler {
	mux, methods := http.NewServeMux(), map[string][]string{}
	for _, route := range routes {
		methods[route.Path] = append(methods[route.Path], route.Method)
		mux.HandleFunc(route.Method+" "+route.Path, func(w http.ResponseWriter, r *http.Request) {
			if err := route.Serve(w, r); err != nil {
				Refuse(w, err)
			}
		})
	}
	for path, list := range methods {
		allowed := strings.Join(list, ", ")
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", allowed)
			Refuse(w, Refusalf(WrongMethod, "%s does not take %s: use %s", path, r.Method, allowed))
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		Refuse(w, Refusalf(NotFound, "there is no route %q: see docs/server.md for those under /v1/sessions", r.URL.Path))
	})
	return mux
}
