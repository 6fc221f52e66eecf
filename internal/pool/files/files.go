// Package files is a [pool.Store] in a folder of session files, which one process has at a time.
package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/base/shelf"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/pool"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/journal"
)

// Store is a folder of session files.
type Store struct {
	dir   string
	owner Owner
	lock  *flock.Flock
	// outbox is nil unless notifications are on.
	outbox atomic.Pointer[outbox]

	heads heads

	naming sync.Mutex
	// named has the id for each file's name, as of the last listing.
	named map[string]string

	mu sync.Mutex
	// claimed has the sessions that are open, each with what the last listing found of its run.
	claimed map[string]*transcript.LastRun
	// atRest says, of sessions that have not been claimed since they were read, that they neither ask nor were cut off.
	atRest map[string]*atomic.Bool
	// due has the runs that were cut off. It is nil until they have been looked for.
	due map[string]bool
}

// Owner is a server whose folder may hold the sessions of others. The zero value owns them all.
type Owner struct {
	// Holds reports whether a session with this working folder is its own. No other is listed, opened or deleted.
	Holds func(cwd string) bool
	// Take is called once the folder is locked.
	Take func() error
}

func (o Owner) holds(cwd string) bool { return o.Holds == nil || o.Holds(cwd) }

// New returns the store in dir.
func New(dir string, owner Owner) *Store {
	return &Store{dir: dir, owner: owner, lock: flock.New(filepath.Join(dir, "serve.lock")), claimed: map[string]*transcript.LastRun{}, atRest: map[string]*atomic.Bool{}}
}

// Start takes the folder, unless this store has it already.
func (s *Store) Start(context.Context) error {
	if s.lock.Locked() {
		return nil
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return cannotKeep(err)
	}
	switch ours, err := s.lock.TryLock(); {
	case err != nil:
		return err
	case !ours:
		return fmt.Errorf("another midturn serve or host has the sessions in %s: stop it, or give this one a folder of its own (--session-dir; in Go, host.Files)", s.dir)
	case s.owner.Take == nil:
		return nil
	}
	if err := s.owner.Take(); err != nil {
		return errors.Join(cannotKeep(err), s.lock.Unlock())
	}
	return nil
}

func cannotKeep(err error) error {
	return fmt.Errorf("cannot keep sessions: %w: choose another folder (--session-dir; in Go, host.Files)", err)
}

// Close lets another process have the folder, and so forgets what it has read there.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.due = nil
	s.outbox.Store(nil)
	clear(s.atRest)
	return s.lock.Unlock()
}

// Path returns that of a session's file.
func (s *Store) Path(id string) string {
	if parent := child.Parent(id); parent != "" {
		return filepath.Join(child.Folder(s.Path(parent)), child.Name(id)+extension)
	}
	return filepath.Join(s.dir, Name(id))
}

// Claim opens a session's file.
func (s *Store) Claim(_ context.Context, id string, create bool) (*pool.Claim, error) {
	s.setClaimed(id, true)
	file, err := s.open(id, create)
	if err != nil {
		s.setClaimed(id, false)
		return nil, err
	}
	j, marker := s.outbox.Load().marking(file, id)
	return &pool.Claim{Journal: j, Marker: marker, Release: func(_ context.Context, remove bool) error {
		defer s.setClaimed(id, false)
		if !remove {
			return nil
		}
		if err := os.Remove(file.Path()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%w: %w", midturn.ErrStorage, err)
		}
		shelf.Remove(file.Path())
		s.heads.forget(id)
		return s.removeChildren(id)
	}}, nil
}

// removeChildren comes after the removal of their root, which would else start them again.
func (s *Store) removeChildren(id string) error {
	if err := os.RemoveAll(child.Folder(s.Path(id))); err != nil {
		return fmt.Errorf("%w: %w (%w): remove that folder by hand", midturn.ErrStorage, pool.ErrChildrenRemain, err)
	}
	return nil
}

// hasChildren also says so if it cannot tell.
func (s *Store) hasChildren(id string) bool {
	_, err := os.Stat(child.Folder(s.Path(id)))
	return !errors.Is(err, fs.ErrNotExist)
}

func (s *Store) open(id string, create bool) (*journal.File, error) {
	if _, err := os.Stat(s.Path(id)); errors.Is(err, fs.ErrNotExist) {
		if !create {
			return nil, pool.NoSuchSession(id)
		}
		if err := s.removeChildren(id); err != nil { // those that a crash has left must not become a new session's
			return nil, err
		}
	}
	if err := s.checkOwner(id); err != nil {
		return nil, err
	}
	return journal.OpenFile(s.Path(id))
}

// checkOwner lets a file with no header pass: it is new, or whoever opens it says what is wrong.
func (s *Store) checkOwner(id string) error {
	if s.owner.Holds == nil {
		return nil
	}
	if header := transcript.HeaderOf(s.Path(id)); header != nil && !s.owner.Holds(header.Cwd) {
		return wire.Refusef(wire.Forbidden, "session %q works in %s, outside the server's root: use another id, or a server with that root", id, header.Cwd)
	}
	return nil
}

func (s *Store) setClaimed(id string, claimed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.atRest, id)
	delete(s.due, id)
	s.claimed[id] = new(transcript.LastRun)
	if !claimed {
		delete(s.claimed, id)
	}
}

// lastRunOf returns what is known of an open session's run, and how to keep news of that. A release forgets both.
func (s *Store) lastRunOf(id string) (known transcript.LastRun, keep func(transcript.LastRun)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	place := cmp.Or(s.claimed[id], new(transcript.LastRun))
	return *place, func(found transcript.LastRun) {
		s.mu.Lock()
		defer s.mu.Unlock()
		*place = found
	}
}

// atRestOf returns where to remember that a session is at rest. A claim makes that place void.
func (s *Store) atRestOf(id string) *atomic.Bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	atRest := cmp.Or(s.atRest[id], new(atomic.Bool))
	if s.claimed[id] == nil {
		s.atRest[id] = atRest
	}
	return atRest
}

// List reads each file in the page up to its first input, and its last few lines. For the name it reads the rest, once.
func (s *Store) List(ctx context.Context, page wire.Page) (list []wire.Description, err error) {
	if page.Recent {
		return s.recent(ctx, page)
	}
	err = s.each(ctx, page, false, func(d wire.Description) bool {
		list = append(list, d)
		return page.Limit == 0 || len(list) < page.Limit
	})
	return list, err
}

// Due reads every file the first time. No run is cut off later, while this process lives.
func (s *Store) Due(ctx context.Context, _ []string, onlyCrashed bool) (ids []string, more bool, err error) {
	s.mu.Lock()
	first := s.due == nil
	s.mu.Unlock()
	found := map[string]bool{}
	if first {
		err = s.each(ctx, wire.Page{}, true, func(d wire.Description) bool {
			if s.isDue(d, onlyCrashed) {
				found[d.ID] = true
			}
			return true
		})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if first {
		s.due = found
	}
	return slices.Sorted(maps.Keys(s.due)), false, err
}

func (s *Store) isDue(d wire.Description, onlyCrashed bool) bool {
	switch {
	case d.Waiting: // a child's entry, or any that follows the wait, may have settled the ask
		return s.hasChildren(d.ID) || !transcript.EndsWith(s.Path(d.ID), d.ID, transcript.WaitingEnding)
	case onlyCrashed:
		return d.Stopped == midturn.Crashed && !transcript.EndsWith(s.Path(d.ID), d.ID, transcript.CrashedEnding)
	}
	return transcript.CutOff(d.Stopped)
}

// each describes the sessions that a page admits, for as long as yield asks for more. For Due it passes over those that are at rest, and reads no title.
// A file that cannot be read is its error, but keeps none of the others from being described.
func (s *Store) each(ctx context.Context, page wire.Page, forDue bool, yield func(wire.Description) bool) error {
	ids, err := s.candidates(page)
	if err != nil {
		return err
	}
	return s.eachOf(ctx, ids, page, forDue, yield)
}

// candidates returns, in order, the ids that a page may have.
func (s *Store) candidates(page wire.Page) ([]string, error) {
	ids, err := s.ids(page.After)
	if page.Owner != "" {
		ids = s.heads.notOfOthers(ids, page.Owner)
	}
	return ids, err
}

// eachOf is each for these ids, in their order.
func (s *Store) eachOf(ctx context.Context, ids []string, page wire.Page, forDue bool, yield func(wire.Description) bool) (unread error) {
	for some := range slices.Chunk(ids, 4096) {
		if forDue || page.Waiting {
			some = s.notAtRest(some)
		}
		for _, id := range some {
			atRest := s.atRestOf(id)
			d, err := s.describe(id, func(d wire.Description) bool { return !forDue && page.Admits(d) && s.owner.holds(d.Cwd) })
			if _, unreadable := errors.AsType[*fs.PathError](err); unreadable && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.EISDIR) {
				unread = cmp.Or(unread, err)
				continue
			}
			atRest.Store(isAtRest(d))
			ours := err == nil && d.ID == id && s.owner.holds(d.Cwd)
			if ours && page.Admits(d) && !yield(d) {
				return unread
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return unread
}

func isAtRest(d wire.Description) bool { return !d.Asks && !transcript.CutOff(d.Stopped) }

// notAtRest leaves out the sessions that are known to be at rest, or whose last bytes say so.
func (s *Store) notAtRest(ids []string) []string {
	onEveryCore(len(ids), func(i int) {
		if atRest := s.atRestOf(ids[i]); atRest.Load() || transcript.EndsWith(s.Path(ids[i]), ids[i], transcript.DoneEnding) {
			atRest.Store(true)
			ids[i] = ""
		}
	})
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}

// describe says what a session file's first lines and last run say. It looks for the title and the name only if it is wanted.
func (s *Store) describe(id string, wanted func(wire.Description) bool) (wire.Description, error) {
	known, removals := s.heads.get(id)
	run, keepRun := s.lastRunOf(id)
	skim, err := transcript.OpenSkim(s.Path(id))
	if err != nil {
		return wire.Description{}, err
	}
	defer skim.Close()
	labels, begun := skim.Labels()
	if run, err = skim.FindLastRun(run); err != nil || !begun {
		return wire.Description{}, cmp.Or(err, fs.ErrNotExist)
	}
	keepRun(run)
	if skim.Running && !skim.Waiting {
		skim.Stopped = string(midturn.Crashed)
	}
	d := wire.Description{
		ID: skim.Header.ID, Cwd: skim.Header.Cwd, Running: skim.Waiting, Waiting: skim.Waiting, Asks: skim.Asks,
		Stopped: midturn.Reason(skim.Stopped), Error: skim.Error, Modified: skim.Modified.UTC(), Meta: labels.Meta, Owner: labels.Owner,
	}
	if known.began != skim.Header.Timestamp || known.owner != d.Owner {
		known = head{began: skim.Header.Timestamp, owner: d.Owner}
	}
	if wanted(d) {
		err = known.readOn(skim)
	}
	d.Title = known.title.Text
	d.Name = known.name
	s.heads.put(id, known, removals)
	return d, err
}
