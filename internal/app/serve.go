package app

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"reflect"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/sessionfiles"
)

var _ protocol.Sessions = (*App)(nil)

// Create opens a session beside the current one, in its workspace. If one is saved
// under the id, that is opened, and counts as created unless something was said in it.
func (a *App) Create(ctx context.Context, c wire.Creation) (d wire.Description, created bool, err error) {
	beside := a.Current()
	if beside == nil || !reflect.DeepEqual(c, wire.Creation{ID: c.ID}) {
		return d, false, wire.Invalidf("a new session is like the one that the user is in, and takes only an id")
	}
	if err := sessionfiles.CheckID(c.ID); c.ID != "" && err != nil {
		return d, false, wire.Invalidf("%v", err)
	}
	err = beside.change(func() (err error) {
		s, _ := a.Find(c.ID)
		if s == nil {
			if s, err = beside.openTarget(ctx, Target{Unsaved: beside.Path == "", ID: c.ID, ByID: c.ID != ""}, workspace.Opening{}); err != nil {
				return err
			}
			created = len(s.Snapshot().Messages) == 0
		}
		d = s.served.Describe()
		return nil
	})
	return d, created, err
}

// Delete stops an open session, closes it and removes its file.
func (a *App) Delete(ctx context.Context, id string) ([]midturn.Accepted, error) {
	s, err := a.Find(id)
	if err != nil {
		return nil, err
	}
	if s == a.Current() {
		return nil, wire.Invalidf("the user is in the session %q: switch to another first", id)
	}
	returned, err := s.Stop(ctx)
	if err != nil {
		return returned, err
	}
	closeErr := s.Close()
	if err = os.Remove(s.Path); errors.Is(err, fs.ErrNotExist) { // it is unsaved, or was never used
		err = nil
	}
	return append(returned, s.handBackLate()...), cmp.Or(err, closeErr)
}

// List describes the sessions that are open.
func (a *App) List(_ context.Context, page wire.Page) (listing wire.Listing, _ error) {
	for _, s := range a.all() {
		d := s.served.Describe()
		if d.ID <= page.After || page.Waiting && !d.Waiting {
			continue
		}
		if page.Limit > 0 && len(listing.Sessions) == page.Limit {
			listing.Next = listing.Sessions[page.Limit-1].ID
			break
		}
		listing.Sessions = append(listing.Sessions, d)
	}
	return listing, nil
}
