package pool

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
)

// reach opens the session if it is not in memory.
func (p *Pool) reach(id string) (protocol.Session, func(), error) {
	return p.reachFor(visit{id: id})
}

func (p *Pool) reachFor(v visit) (protocol.Session, func(), error) {
	s, _, err := p.acquire(v)
	if err != nil {
		return protocol.Session{}, nil, err
	}
	named, leave, err := s.For(v.user).Reach(v.id)
	if err != nil {
		p.release(s, false)
		return protocol.Session{}, nil, v.blame(err)
	}
	return named, func() {
		leave()
		p.release(s, false)
	}, nil
}

// Do implements [protocol.Sessions].
func (p *Pool) Do(ctx context.Context, id string, r protocol.Request) (_ protocol.Result, err error) {
	if child.Parent(id) != "" {
		return p.Local.Do(ctx, id, r)
	}
	v := visit{id: id, onTrial: r.Create, halts: protocol.Commands.Find(r.Type).Is(protocol.Halts)}
	if r.Create {
		v.begin = func() ([][]byte, error) {
			dir, err := p.Folder("")
			if err != nil {
				return nil, err
			}
			return transcript.FirstRecords(id, dir, jsonx.Raw("{}"))
		}
	}
	s, _, err := p.acquire(v)
	if err != nil {
		return nil, err
	}
	defer func() { p.release(s, err != nil && !errors.Is(err, midturn.ErrOutcomeUnknown)) }()
	return s.Do(ctx, r)
}

// List takes a session's own word over the store's, to which a run under way looks like a crash.
func (p *Pool) List(ctx context.Context, page wire.Page) (listing wire.Listing, _ error) {
	if page.Parent != "" {
		return listChildren(p.reach, page)
	}
	open := p.sessions()
	oneMore := page
	if page.Limit > 0 {
		oneMore.Limit++
	}
	list, err := p.Store.List(ctx, oneMore)
	stored := page.Cut(list)
	listing = wire.Listing{Next: stored.Next, More: stored.More}
	maps.Copy(open, p.sessions())
	for _, d := range stored.Sessions {
		if s, ok := open[d.ID]; ok {
			modified := d.Modified
			d = s.Describe()
			d.Modified = modified
		}
		if page.Admits(d) {
			listing.Sessions = append(listing.Sessions, d)
		}
	}
	if page.Recent {
		slices.SortFunc(listing.Sessions, wire.ByRecency)
	}
	return listing, err
}

func listChildren(reach protocol.Local, page wire.Page) (wire.Listing, error) {
	parent, release, err := reach(page.Parent)
	if err != nil {
		return wire.Listing{}, err
	}
	defer release()
	return parent.ListChildren(page)
}

// Create refuses a known id only if a field that is given is not the session's.
func (p *Pool) Create(_ context.Context, c wire.Creation) (wire.Description, bool, error) {
	return p.create(c, nil)
}

func (p *Pool) create(c wire.Creation, user *protocol.User) (d wire.Description, created bool, _ error) {
	data, err := c.Encode()
	if child.Parent(c.ID) != "" {
		err = badID(c.ID)
	}
	if err != nil {
		return d, false, err
	}
	v := visit{id: cmp.Or(c.ID, transcript.NewID()), user: user}
	dir, err := p.Folder(c.Cwd)
	if err != nil {
		return d, false, v.blame(err)
	}
	v.begin = func() ([][]byte, error) { return transcript.FirstRecords(v.id, dir, data) }
	s, created, err := p.acquire(v)
	if err != nil {
		return d, false, err
	}
	defer p.release(s, false)
	d = s.For(user).Describe()
	if created {
		return d, true, nil
	}
	if c.Cwd != "" && dir != s.dir {
		return d, false, wire.Refusef(wire.Conflict, "session %q exists, and works in %s: use another id", d.ID, d.Cwd)
	}
	if field := c.Differs(s.spec); field != "" {
		return d, false, wire.Refusef(wire.Conflict, "session %q exists, with another value of %s: use another id", d.ID, field)
	}
	return d, false, nil
}
