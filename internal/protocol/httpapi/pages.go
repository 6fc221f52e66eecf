package httpapi

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"

	"github.com/midturn/midturn/internal/wire"
)

// pageFields choose a page of messages or entries, in a command or a query.
var pageFields = []string{"first", "last", "since", "before"}

func onPage(command string) action {
	return func(s session, w http.ResponseWriter, r *http.Request) error {
		query := r.URL.Query()
		first, badFirst := count(query, "first")
		last, badLast := count(query, "last")
		since, badSince := entryID(query, "since")
		before, badBefore := entryID(query, "before")
		if err := cmp.Or(badFirst, badLast, badSince, badBefore); err != nil {
			return err
		}
		return s.answer(w, r, wire.Command{Type: command, First: first, Last: last, Since: since, Before: before})
	}
}

// count returns nil if the parameter is not given.
func count(query url.Values, name string) (*int, error) {
	if !query.Has(name) {
		return nil, nil
	}
	n, err := strconv.Atoi(query.Get(name))
	if err != nil || n < 0 {
		return nil, wire.Invalidf("%s must be a whole number, 0 or more", name)
	}
	return &n, nil
}

func entryID(query url.Values, name string) (string, error) {
	if query.Has(name) && query.Get(name) == "" {
		return "", wire.Invalidf("%s is empty: give an entry's id, or leave it out", name)
	}
	return query.Get(name), nil
}
