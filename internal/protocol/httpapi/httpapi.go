// Package httpapi is the protocol over HTTP: the routes under /v1/sessions, and a
// session's events as server-sent events. The server and the socket of a running
// agent both use it; who may connect is their concern.
package httpapi

import (
	"context"
	"net/http"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
)

// Host leads requests to the sessions that they name.
type Host interface {
	// List describes sessions without opening any.
	List(ctx context.Context, page wire.Page) (wire.Listing, error)
	// Reach returns a session, which is not evicted before release is called. For
	// a request that halts it, a run that was cut off is not resumed first.
	Reach(ctx context.Context, id string, halts bool) (s protocol.Session, release func(), err error)
}

// Keeper makes and deletes the sessions of a [Host].
type Keeper interface {
	// Create makes a session, or describes the one that has its id.
	Create(ctx context.Context, c wire.Creation) (d wire.Description, created bool, err error)
	// Delete ends a session for good, and hands back its queues.
	Delete(ctx context.Context, id string) ([]midturn.Accepted, error)
}

// Route is one method of one path.
type Route struct {
	Method, Path string
	// Query names the parameters that it reads, and Body says whether it reads one. Any other is refused.
	Query []string
	Body  bool
	// Serve answers the request, unless it returns a refusal.
	Serve func(http.ResponseWriter, *http.Request) error
}

func (route Route) withBody() Route {
	route.Body = true
	return route
}

func (route Route) withQuery(names ...string) Route {
	route.Query = names
	return route
}

// Handler serves routes, and refuses other paths and methods in the same form as they do.
func Handler(routes []Route) http.Handler {
	mux, methods := http.NewServeMux(), map[string][]string{}
	for _, route := range routes {
		methods[route.Path] = append(methods[route.Path], route.Method)
		mux.HandleFunc(route.Method+" "+route.Path, func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithCancel(r.Context()) // also with no server in between
			defer cancel()
			r = r.WithContext(ctx)
			err := route.check(r)
			if err == nil {
				err = route.Serve(w, r)
			}
			if err != nil {
				Refuse(w, err)
			}
		})
	}
	for path, list := range methods {
		allowed := strings.Join(list, ", ")
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", allowed)
			Refuse(w, wire.Refusef(wire.WrongMethod, "%s does not take %s: use %s", path, r.Method, allowed))
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		Refuse(w, wire.Refusef(wire.NotFound, "there is no route %q: see docs/server.md for those under /v1/sessions", r.URL.Path))
	})
	return mux
}

// Refuse answers with an error's code, and the status that fits it.
func Refuse(w http.ResponseWriter, err error) {
	refusal, status := wire.Refusal{Code: wire.CodeOf(err), Message: err.Error()}, wire.StatusOf(err)
	if status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	if log, ok := w.(interface{ Refused(error) }); ok {
		log.Refused(err)
	}
	_ = Reply(w, status, refusal) // two strings always encode
}

// HealthPath answers whether requests are taken.
const HealthPath = "/health"

// HealthRoute succeeds for as long as check does.
func HealthRoute(check func() error) Route {
	return Route{Method: "GET", Path: HealthPath, Serve: func(w http.ResponseWriter, _ *http.Request) error {
		if err := check(); err != nil {
			return err
		}
		return Reply(w, http.StatusOK, jsonx.Raw(`{"status":"ok"}`))
	}}
}
