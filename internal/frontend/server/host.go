package server

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace/sessionfiles"
	"github.com/midturn/midturn/journal"
)

// Reach opens the session if it is not in memory.
func (p *pool) Reach(ctx context.Context, id string) (*httpapi.Session, func(), error) {
	s, _, err := p.acquire(ctx, OpenRequest{ID: id})
	if err != nil {
		return nil, nil, err
	}
	return s.session, func() { p.release(s) }, nil
}

// List takes a session's own word over the store's, to which a run under way looks like a crash.
func (p *pool) List(ctx context.Context) ([]httpapi.Info, error) {
	open := p.sessions()
	list, err := p.store.List(ctx)
	maps.Copy(open, p.sessions())
	for i, info := range list {
		if s := open[info.ID]; s != nil {
			list[i] = s.Info()
		}
	}
	slices.SortFunc(list, func(a, b httpapi.Info) int { return cmp.Compare(a.ID, b.ID) })
	return list, err
}

// Create refuses a known id only if it is asked for in another working folder.
func (p *pool) Create(ctx context.Context, c httpapi.Creation) (httpapi.Info, bool, error) {
	dir, err := p.store.Folder(c.Cwd)
	if err != nil {
		return httpapi.Info{}, false, err
	}
	s, created, err := p.acquire(ctx, OpenRequest{ID: cmp.Or(c.ID, sessionfiles.NewID()), CreateIn: dir})
	if err != nil {
		return httpapi.Info{}, false, err
	}
	defer p.release(s)
	info := s.session.Info()
	if c.Cwd != "" && info.Cwd != dir {
		return info, false, httpapi.Refusalf(wire.Conflict, "session %q exists, and works in %s: use another id", c.ID, info.Cwd)
	}
	return info, created, nil
}

// Delete removes a session that no longer opens too, unless another program has it open.
func (p *pool) Delete(ctx context.Context, id string) (returned []midturn.Accepted, err error) {
	if err := checkID(id); err != nil {
		return nil, err
	}
	if _, err := p.lockSlot(id); err != nil {
		return nil, err
	}
	s := p.claim(id)
	p.mu.Unlock()
	defer p.drop(s)

	if s.session != nil {
		returned = end(ctx, s.session.Session.Session, s.close)
	} else if opened, err := p.store.Open(ctx, OpenRequest{ID: id}); err == nil {
		returned = end(ctx, opened.App.Session().Session, opened.Close)
	} else if errors.Is(err, journal.ErrLocked) {
		return nil, err
	}
	return returned, p.store.Remove(ctx, id)
}

// end closes a session and hands back its queues. That it cannot be saved no
// longer matters, and a full disk is a good reason to delete one.
func end(ctx context.Context, s *midturn.Session, closeSession func() error) []midturn.Accepted {
	returned, _ := s.Stop(ctx)
	_ = closeSession()
	for _, in := range s.Queue() { // it came after the stop
		in.State = midturn.InputReturned
		returned = append(returned, in)
	}
	return returned
}

// resumeInterrupted goes on with the runs that a shutdown or a crash cut off.
func (p *pool) resumeInterrupted(ctx context.Context) error {
	list, err := p.store.List(ctx)
	if err != nil {
		return err
	}
	var resuming errgroup.Group
	resuming.SetLimit(32) // each waits for the disk
	for _, info := range list {
		if ctx.Err() != nil || info.Stopped != midturn.Crashed && info.Stopped != midturn.Closed {
			continue
		}
		resuming.Go(func() error {
			if err := p.resume(ctx, info.ID); err != nil {
				p.log.Error("cannot resume", "session", info.ID, "error", err)
			} else {
				p.log.Info("resumed", "session", info.ID, "stopped", info.Stopped)
			}
			return nil
		})
	}
	return resuming.Wait()
}

func (p *pool) resume(ctx context.Context, id string) error {
	s, release, err := p.Reach(ctx, id)
	if err != nil {
		return err
	}
	defer release()
	return s.Resume(ctx)
}
