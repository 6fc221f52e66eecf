package pool

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
)

// Reach opens the session if it is not in memory.
func (p *Pool) Reach(ctx context.Context, id string) (protocol.Session, func(), error) {
	s, _, err := p.acquire(ctx, OpenRequest{ID: id})
	if err != nil {
		return protocol.Session{}, nil, err
	}
	return s.Session, func() { p.release(s) }, nil
}

// List takes a session's own word over the store's, to which a run under way looks like a crash.
func (p *Pool) List(ctx context.Context) ([]wire.Description, error) {
	open := p.sessions()
	list, err := p.store.List(ctx)
	maps.Copy(open, p.sessions())
	for i, info := range list {
		if s := open[info.ID]; s != nil {
			list[i] = protocol.Describe(s)
		}
	}
	slices.SortFunc(list, func(a, b wire.Description) int { return cmp.Compare(a.ID, b.ID) })
	return list, err
}

// Create refuses a known id only if it is asked for in another working folder.
func (p *Pool) Create(ctx context.Context, id, cwd string) (wire.Description, bool, error) {
	dir, err := p.store.Folder(cwd)
	if err != nil {
		return wire.Description{}, false, err
	}
	s, created, err := p.acquire(ctx, OpenRequest{ID: cmp.Or(id, transcript.NewID()), CreateIn: dir})
	if err != nil {
		return wire.Description{}, false, err
	}
	defer p.release(s)
	info := protocol.Describe(s.Session.Session)
	if cwd != "" && info.Cwd != dir {
		return info, false, wire.Refusef(wire.Conflict, "session %q exists, and works in %s: use another id", id, info.Cwd)
	}
	return info, created, nil
}

// Delete removes a session and hands back its queues. If it fails, it has handed
// back only those that it returns, and the others are still stored.
func (p *Pool) Delete(ctx context.Context, id string) (returned []midturn.Accepted, err error) {
	if err := checkID(id); err != nil {
		return nil, err
	}
	if _, err := p.lockSlot(id); err != nil {
		return nil, err
	}
	s := p.claim(id)
	p.mu.Unlock()
	defer p.drop(s)

	opened := s.Opened
	if opened != nil {
		returned, _ = opened.Session.Stop(ctx) // a full disk is a good reason to delete a session
	} else if opened, err = p.store.Open(ctx, OpenRequest{ID: id, QueueOnly: true}); err != nil {
		return nil, err
	}
	_ = opened.Close() // that it cannot be saved no longer matters
	if err := p.store.Remove(ctx, id); err != nil {
		return returned, err
	}
	p.takeDue(id)
	for _, in := range opened.Session.Queue() {
		in.State = midturn.InputReturned
		returned = append(returned, in)
	}
	return returned, nil
}
