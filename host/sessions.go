package host

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/wire"
)

// Create makes a session. A known id is no error if each field that is set in
// spec is the session's, and otherwise [midturn.ErrConflict].
//
// An id is a letter or digit, and up to 127 letters, digits and . _ : @ -
func (h *Host) Create(ctx context.Context, id string, spec Spec) (created bool, _ error) {
	if id == "" {
		return false, wire.Invalidf("the session needs an id")
	}
	return within(ctx, true, func() (bool, error) {
		_, created, err := h.sessions.Create(ctx, spec.creation(id))
		return created, err
	})
}

// Delete is [Host.Stop], and removes the session and its descendants for good. If it fails, it still returns the inputs that it has handed back.
func (h *Host) Delete(ctx context.Context, id string) (returned []midturn.Accepted, _ error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	return h.sessions.Delete(context.WithoutCancel(ctx), id)
}

// Page chooses a part of the sessions, which are in the order of their ids.
type Page struct {
	// After is the id after which the page begins.
	After string
	// Limit is the most sessions that it has. The default is 100, and the highest 1,000.
	Limit int
	// Waiting leaves out the sessions that wait for no answer.
	Waiting bool
	// Parent, if not empty, lists that session's own children. No other page has a child.
	Parent string
	// Owner, if not empty, leaves out the sessions with another [Spec.Owner].
	Owner string
	// ModifiedBefore, if not zero, leaves out the sessions that have changed since.
	ModifiedBefore time.Time
}

// Description is a session as [Host.List] shows it.
type Description struct {
	ID string
	// Parent is the id of the session whose sub-agent this is, or empty.
	Parent string
	// Dir is the working folder, and Meta that of the [Spec]: for a child, its root's.
	Dir  string
	Meta json.RawMessage
	// Running is true during a run, and Waiting if only the answer to an ask can move that on.
	Running, Waiting bool
	// Asks says that a call of its own or of a sub-agent has an open ask, whatever else goes on.
	Asks bool
	// Stopped says why the last run stopped, unless another has begun. Error is what a failed one said.
	Stopped  midturn.Reason
	Error    string
	Modified time.Time
	// Owner is that of the [Spec]: for a child, its root's.
	Owner string
	// Title is how the first input begins, as it was typed: one line of up to 100 characters.
	Title string
	// Name is the session's display name, or empty.
	Name string
}

// List describes sessions, and opens none but for a [Page.Parent]. Next is the After of the next page, or empty on the last.
func (h *Host) List(ctx context.Context, page Page) (sessions []Description, next string, _ error) {
	if page.Limit < 0 {
		return nil, "", wire.Invalidf("a page's limit must be above zero, or left out")
	}
	page.Limit = min(cmp.Or(page.Limit, wire.DefaultPage), wire.LongestPage)
	asked := wire.Page{After: page.After, Limit: page.Limit, Waiting: page.Waiting, Parent: page.Parent, Owner: page.Owner, ModifiedBefore: page.ModifiedBefore}
	listing, err := within(ctx, false, func() (wire.Listing, error) { return h.sessions.List(ctx, asked) })
	for _, d := range listing.Sessions {
		sessions = append(sessions, Description{
			ID: d.ID, Parent: d.Parent, Dir: d.Cwd, Meta: json.RawMessage(d.Meta), Running: d.Running, Waiting: d.Waiting, Asks: d.Asks,
			Stopped: d.Stopped, Error: d.Error, Modified: d.Modified, Owner: d.Owner, Title: d.Title, Name: d.Name,
		})
	}
	return sessions, listing.Next, err
}
