package httpapi

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"

	"github.com/midturn/midturn/internal/wire"
)

// forUsers says of each route whether end users have it. They lack any that is not here.
var forUsers = map[string]bool{
	"GET " + SessionsPath:   true,
	"POST " + SessionsPath:  true,
	"GET " + sessionPath:    true,
	"DELETE " + sessionPath: true,

	"GET " + sessionPath + "/state":    true,
	"GET " + sessionPath + "/messages": true,
	"GET " + eventsPath:                true,

	"GET " + sessionPath + "/calls":                      true,
	"POST " + sessionPath + "/calls/{toolCallId}/answer": true,

	"POST " + inputsPath:           true,
	"GET " + inputsPath:            true,
	"DELETE " + inputsPath:         true,
	"GET " + inputPath:             true,
	"GET " + inputPath + "/answer": true,
	"PATCH " + inputPath:           true,
	"DELETE " + inputPath:          true,

	"POST " + sessionPath + "/stop":   true,
	"POST " + sessionPath + "/abort":  true,
	"POST " + sessionPath + "/pause":  true,
	"POST " + sessionPath + "/resume": true,

	"GET " + sessionPath + "/entries":   false, // the journal has everything
	"POST " + sessionPath + "/commands": false,
	"GET " + HealthPath:                 false,
}

// UserRoutes returns the routes for end users. Fit makes any error one that they may get.
func UserRoutes(choose Chooser, fit func(*http.Request, error) error) []Route {
	routes := slices.DeleteFunc(ChosenRoutes(choose), func(route Route) bool { return !forUsers[route.Method+" "+route.Path] })
	for i, route := range routes {
		routes[i].Serve = func(w http.ResponseWriter, r *http.Request) error {
			err := fit(r, route.Serve(w, r))
			if route.Path == eventsPath && passes(err) {
				putOff(w, err)
				return nil
			}
			return err
		}
	}
	return routes
}

// passes reports whether the same request may succeed later.
func passes(err error) bool {
	status := wire.StatusOf(err)
	return err != nil && (status >= http.StatusInternalServerError || status == http.StatusTooManyRequests)
}

// putOff answers with a stream that ends at once. A browser's EventSource then connects again, which it never does after a refusal.
func putOff(w http.ResponseWriter, err error) {
	out := &eventWriter{w: w}
	pause := 1000 + rand.N(2000) //nolint:gosec // it only keeps clients from coming back together
	_ = cmp.Or(out.write(fmt.Sprintf("retry: %d\n: %s\n\n", pause, wire.CodeOf(err))), out.flush(false))
}
