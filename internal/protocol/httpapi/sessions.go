package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
)

// partlyDeleted refuses a deletion: the session stays, but these inputs have left it.
type partlyDeleted struct {
	wire.Refusal
	wire.Inputs
}

// ChosenRoutes returns [SessionRoutes] and those that make and delete sessions, for sessions that depend on who asks.
func ChosenRoutes(choose Chooser) []Route {
	return append(sessionRoutes(choose),
		Route{Method: "POST", Path: SessionsPath, Body: true, Serve: choose.serve(api.create)},
		Route{Method: "DELETE", Path: sessionPath, Serve: choose.serve(api.delete)},
	)
}

// Routes is [ChosenRoutes] with the same sessions for all, and a route that succeeds for as long as health does.
func Routes(sessions protocol.Sessions, health func() error) []Route {
	return append(ChosenRoutes(always(sessions)), Route{Method: "GET", Path: HealthPath, Serve: func(w http.ResponseWriter, _ *http.Request) error {
		if err := health(); err != nil {
			return err
		}
		return Reply(w, http.StatusOK, jsonx.Raw(`{"status":"ok"}`))
	}})
}

func (a api) create(w http.ResponseWriter, r *http.Request) error {
	c, err := Decode[wire.Creation](r)
	if err != nil {
		return err
	}
	d, created, err := a.sessions.Create(r.Context(), c)
	if err != nil {
		return err
	}
	if !created {
		return Reply(w, http.StatusOK, d)
	}
	w.Header().Set("Location", SessionsPath+"/"+d.ID)
	return Reply(w, http.StatusCreated, d)
}

func (a api) delete(w http.ResponseWriter, r *http.Request) error {
	returned, err := a.sessions.Delete(context.WithoutCancel(r.Context()), r.PathValue("id"))
	switch {
	case err == nil:
		return Reply(w, http.StatusOK, wire.FromInputs(returned))
	case len(returned) == 0:
		return err
	}
	return Reply(w, wire.StatusOf(err), partlyDeleted{*wire.RefusalOf(err), wire.FromInputs(returned)})
}

func (a api) list(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	waiting, badWaiting := flag(query, "waiting")
	parent, badParent := text(query, "parent", "a session's id, or leave it out")
	owner, badOwner := text(query, "owner", "an owner, or leave it out")
	before, badBefore := moment(query, "modifiedBefore")
	recent, badOrder := isRecent(query)
	if err := cmp.Or(badWaiting, badParent, badOwner, badBefore, badOrder); err != nil {
		return err
	}
	page := wire.Page{After: query.Get("after"), Waiting: waiting, Parent: parent, Owner: owner, ModifiedBefore: before, Recent: recent}
	switch limit, err := count(query, "limit"); {
	case err != nil || limit != nil && *limit == 0:
		return wire.Invalidf("limit must be a whole number above zero; a page has at most %d sessions", wire.LongestPage)
	case limit != nil:
		page.Limit = min(*limit, wire.LongestPage)
	case query.Has("order") || waiting || query.Has("after") || parent != "" || owner != "" || !before.IsZero():
		page.Limit = wire.DefaultPage
	}
	listing, err := a.sessions.List(r.Context(), page)
	if err != nil {
		return err
	}
	return Reply(w, http.StatusOK, listing)
}

func isRecent(query url.Values) (bool, error) {
	switch order := query.Get("order"); {
	case !query.Has("order") || order == "id":
		return false, nil
	case order != "recent":
		return false, wire.Invalidf("order must be id or recent")
	case query.Has("after") || query.Has("parent"):
		return false, wire.Invalidf("order=recent has one page, and no sub-agents: leave out after and parent, and raise limit for more")
	}
	return true, nil
}
