package httpapi

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/wire"
)

// What a route would ignore is refused. It is most often meant to narrow the
// request, which would then do more than its sender asked for.

// maxEmptyBody is how much is read of a body that must say nothing.
const maxEmptyBody = 1 << 10

// check refuses a request that has more than the route reads.
func (route Route) check(r *http.Request) error {
	if r.Body == nil { // as from http.NewRequest, with no server in between
		r.Body = http.NoBody
	}
	if err := route.checkQuery(r.URL.RawQuery); err != nil || route.Body {
		return err
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxEmptyBody+1))
	if err != nil {
		return cutOff(err)
	}
	if len(body) > maxEmptyBody || !isEmpty(body) {
		return wire.Invalidf("%s %s takes no body, and %s: leave the body out", route.Method, route.Path, route.parameters())
	}
	return nil
}

func isEmpty(body []byte) bool {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	var fields map[string]jsonx.Raw
	return len(body) == 0 || jsonx.Unmarshal(body, &fields) == nil && len(fields) == 0
}

func (route Route) checkQuery(raw string) error {
	query, err := url.ParseQuery(raw)
	if err != nil {
		return wire.Invalidf("the query cannot be read (%v): escape its values, and join them with &", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(route.Query, name) {
			return wire.Invalidf("there is no parameter %.100q: %s %s takes %s", name, route.Method, route.Path, route.parameters())
		}
		if len(query[name]) > 1 {
			return wire.Invalidf("the parameter %s is given %d times: give it once", name, len(query[name]))
		}
	}
	return nil
}

func (route Route) parameters() string {
	if len(route.Query) == 0 {
		return "no query"
	}
	return "only ?" + strings.Join(route.Query, ", ?")
}
