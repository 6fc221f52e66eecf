package app

import (
	"context"
	"slices"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
)

var _ protocol.Sessions = (*App)(nil)

// Create refuses: a user's session needs a workspace, which [App.Open] is given.
func (a *App) Create(context.Context, wire.Creation) (wire.Description, bool, error) {
	return wire.Description{}, false, wire.Refusef(wire.Forbidden, "only its user opens a session in a running agent: use midturn serve")
}

// Delete refuses, since the files are the user's.
func (a *App) Delete(context.Context, string) ([]midturn.Accepted, error) {
	return nil, wire.Refusef(wire.Forbidden, "a running agent deletes no session: remove its file once it is closed")
}

// List describes the sessions that are open, or the children of one.
func (a *App) List(_ context.Context, page wire.Page) (listing wire.Listing, _ error) {
	if page.Parent != "" {
		parent, release, err := a.Local(page.Parent)
		if err != nil {
			return listing, err
		}
		defer release()
		return parent.ListChildren(page)
	}
	var list []wire.Description
	for _, s := range a.all() {
		if d := s.served.Describe(); d.ID > page.After && page.Admits(d) {
			list = append(list, d)
		}
	}
	if page.Recent {
		slices.SortFunc(list, wire.ByRecency)
	}
	return page.Cut(list), nil
}
