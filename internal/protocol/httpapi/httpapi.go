// Package httpapi is the protocol over HTTP: the routes under /v1/sessions, and a
// session's events as server-sent events. The server and the socket of a running
// agent both use it; who may connect is their concern.
package httpapi

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/midturn/midturn/internal/wire"
)

// Route is one method of one path.
type Route struct {
	Method, Path string
	// Query names the parameters that it reads, and Body says whether it reads one. Any other is refused.
	Query []string
	Body  bool
	Serve Serve
}

// Serve answers a request, unless it returns a refusal.
type Serve func(http.ResponseWriter, *http.Request) error

// ErrClientLeft stands for a cancelled request, which is no failure of ours.
var ErrClientLeft = wire.Refusef(wire.TooSlow, "the client left before its answer: keep the connection open")

// Handler serves routes, and refuses other paths and methods in the same form as they do.
func Handler(routes []Route) http.Handler {
	mux := http.NewServeMux()
	methods := map[string][]string{}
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
			if errors.Is(err, context.Canceled) && ctx.Err() != nil {
				err = ErrClientLeft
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
	status := wire.StatusOf(err)
	if status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	if log, ok := w.(interface{ Refused(error) }); ok {
		log.Refused(err)
	}
	_ = Reply(w, status, wire.RefusalOf(err)) // two strings always encode
}
