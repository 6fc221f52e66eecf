package pool

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/journal"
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

// Delete removes a session that no longer opens too, unless another program has it open.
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

	if s.Opened != nil {
		returned = s.end(ctx)
	} else if opened, err := p.store.Open(ctx, OpenRequest{ID: id}); err == nil {
		returned = opened.end(ctx)
	} else if errors.Is(err, journal.ErrLocked) {
		return nil, err
	}
	return returned, p.store.Remove(ctx, id)
}

// end closes a session and hands back its queues. That it cannot be saved no
// longer matters, and a full disk is a good reason to delete one.
func (o *Opened) end(ctx context.Context) []midturn.Accepted {
	returned, _ := o.Session.Stop(ctx)
	_ = o.Close()
	for _, in := range o.Session.Queue() { // it came after the stop
		in.State = midturn.InputReturned
		returned = append(returned, in)
	}
	return returned
}

// ResumeInterrupted goes on with the runs that a shutdown or a crash cut off.
func (p *Pool) ResumeInterrupted(ctx context.Context) error {
	list, err := p.store.List(ctx)
	if err != nil {
		return err
	}
	var resuming errgroup.Group
	resuming.SetLimit(32) // each waits for the disk
	for _, info := range list {
		if ctx.Err() != nil || !transcript.CutOff(string(info.Stopped)) {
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

func (p *Pool) resume(ctx context.Context, id string) error {
	s, release, err := p.Reach(ctx, id)
	if err != nil {
		return err
	}
	defer release()
	return s.Resume(ctx)
}
