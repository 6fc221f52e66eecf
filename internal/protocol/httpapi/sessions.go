package httpapi

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/midturn/midturn/internal/wire"
)

// PartlyDeleted refuses a deletion: the session stays, but these inputs have left it.
type PartlyDeleted struct {
	wire.Refusal
	wire.Inputs
}

// KeeperRoutes returns the routes that make and delete sessions.
func KeeperRoutes(keeper Keeper) []Route {
	create := func(w http.ResponseWriter, r *http.Request) error {
		c, err := Decode[wire.Creation](w, r)
		if err != nil {
			return err
		}
		info, created, err := keeper.Create(r.Context(), c)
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
		return Reply(w, wire.StatusOf(err), PartlyDeleted{wire.Refusal{Code: wire.CodeOf(err), Message: err.Error()}, wire.FromInputs(returned)})
	}
	return []Route{
		{Method: "POST", Path: SessionsPath, Body: true, Serve: create},
		{Method: "DELETE", Path: sessionPath, Serve: remove},
	}
}

// Creates reports whether a route is the one that makes sessions.
func Creates(r Route) bool { return r.Method == http.MethodPost && r.Path == SessionsPath }

// The sessions in one page of the listing.
const (
	defaultPage = 100
	longestPage = 1000
)

func listRoute(host Host) Route {
	return Route{Method: "GET", Path: SessionsPath, Query: []string{"limit", "after", "waiting"}, Serve: func(w http.ResponseWriter, r *http.Request) error {
		page, err := readPage(r.URL.Query())
		if err != nil {
			return err
		}
		listing, err := host.List(r.Context(), page)
		if err != nil {
			return err
		}
		return Reply(w, http.StatusOK, listing)
	}}
}

func readPage(query url.Values) (page wire.Page, err error) {
	if page.Waiting, err = flag(query, "waiting"); err != nil {
		return page, err
	}
	page.After = query.Get("after")
	if page.Waiting || query.Has("after") {
		page.Limit = defaultPage
	}
	if query.Has("limit") {
		if page.Limit, err = strconv.Atoi(query.Get("limit")); err != nil || page.Limit < 1 {
			return page, wire.Invalidf("limit must be a whole number above zero; a page has at most %d sessions", longestPage)
		}
	}
	page.Limit = min(page.Limit, longestPage)
	return page, nil
}

// flag reads a parameter that is true, false, or for true has no value.
func flag(query url.Values, name string) (bool, error) {
	if !slices.Contains([]string{"true", "false", ""}, query.Get(name)) {
		return false, wire.Invalidf("%s must be true or false", name)
	}
	return query.Has(name) && query.Get(name) != "false", nil
}
