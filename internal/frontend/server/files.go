package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/pool"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/models"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
)

// Files is a [pool.Store] in a folder of session files, which one server has at a time.
type Files struct {
	// Root holds every working folder, and Path the session files.
	Root, Path string

	workspaces *workspaces
	lock       *flock.Flock
}

// OpenFiles opens the store of the sessions that work in opts.Dir or below it.
func OpenFiles(ctx context.Context, opts workspace.Options) (*Files, error) {
	root, err := filepath.Abs(opts.Dir)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the root folder: %w: make it, or name another with --root", err)
	}
	opts.Dir, opts.KeepSettings = root, true
	f := &Files{Root: root, workspaces: &workspaces{options: opts, folders: map[string]*folder{}}}
	if f.Path, err = tryOut(ctx, opts); err != nil {
		return nil, err
	}
	if err := f.takeFolder(); err != nil {
		return nil, err
	}
	return f, nil
}

// tryOut loads an agent once, so that the server's user hears of a mistake before
// the first client does. It returns the folder for the session files.
func tryOut(ctx context.Context, opts workspace.Options) (path string, err error) {
	opts.NoMCP = true // their failures stop no session
	a, err := workspace.Load(opts)
	if err != nil {
		return "", err
	}
	model := opts.Model
	if model == nil {
		model, _, err = a.Models.Resolve(ctx, cmp.Or(opts.Choice, models.Choice{Provider: a.Settings.DefaultProvider, Model: a.Settings.DefaultModel}))
	}
	if err == nil {
		err = tryLimits(ctx, model, opts.Limits)
	}
	path = a.Sessions.Path
	if opts.SessionDir == "" {
		path = filepath.Join(path, "served") // apart, so that --continue never picks one up
	}
	return path, errors.Join(err, a.Close())
}

// tryLimits asks a session in memory whether the limits can hold with the model.
func tryLimits(ctx context.Context, model llm.Model, limits midturn.Limits) error {
	s, err := midturn.Open(ctx, midturn.Config{Model: model, Limits: limits})
	if err != nil {
		return err
	}
	return s.Close()
}

func (f *Files) takeFolder() error {
	if err := os.MkdirAll(f.Path, 0o700); err != nil {
		return fmt.Errorf("cannot keep sessions: %w: choose another folder with --session-dir", err)
	}
	f.lock = flock.New(filepath.Join(f.Path, "serve.lock"))
	ours, err := f.lock.TryLock()
	if err == nil && !ours {
		return fmt.Errorf("another midturn serve has the sessions in %s: stop it, or give this one its own --session-dir", f.Path)
	}
	return err
}

// Close lets another server have the folder. Close the sessions first.
func (f *Files) Close() error { return f.lock.Unlock() }

// pathOf ends a name with a hash, since file systems merge ids that differ in
// case and refuse names such as "a:b" and "nul".
func (f *Files) pathOf(id string) string {
	sum := sha256.Sum256([]byte(id))
	readable := strings.Map(func(r rune) rune {
		if strings.ContainsRune(".:", r) {
			return '-'
		}
		return r
	}, id)
	return filepath.Join(f.Path, fmt.Sprintf("%s_%x.jsonl", readable, sum[:8]))
}

// Folder resolves cwd, which is relative to the root unless it is absolute.
func (f *Files) Folder(cwd string) (string, error) {
	path := cwd
	if !filepath.IsAbs(path) {
		path = filepath.Join(f.Root, path)
	}
	dir, err := filepath.EvalSymlinks(path)
	if err != nil {
		dir = path
	}
	if !f.holds(dir) {
		return "", wire.Refusef(wire.Forbidden, "the working folder %q is outside the server's root, %s: choose one inside it", cwd, f.Root)
	}
	if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() {
		return "", wire.Invalidf("the working folder %q is not a folder in %s: make it first", cwd, f.Root)
	}
	return dir, nil
}

func (f *Files) holds(dir string) bool {
	rel, err := filepath.Rel(f.Root, dir)
	return err == nil && filepath.IsLocal(rel)
}

// Open opens a session in the working folder that its file names.
func (f *Files) Open(ctx context.Context, req pool.OpenRequest) (*pool.Opened, error) {
	path, dir := f.pathOf(req.ID), req.CreateIn
	if req.QueueOnly {
		return openQueue(ctx, path, req.ID)
	}
	skim, err := transcript.OpenSkim(path)
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case missing && dir == "":
		return nil, noSuchSession(req.ID)
	case err == nil:
		_ = skim.Close()                     // it was only read
		dir, err = f.Folder(skim.Header.Cwd) // a link may have moved it since
	}
	if err != nil && !missing {
		return nil, err
	}
	loaded, release, err := f.workspaces.use(dir)
	if err != nil {
		return nil, err
	}
	var s *midturn.Session
	file, err := journal.OpenFile(path)
	if err == nil {
		s, err = loaded.Open(ctx, workspace.Opening{Journal: file, ID: req.ID})
	}
	if err != nil {
		return nil, errors.Join(err, release())
	}
	opened := &pool.Opened{Session: protocol.Session{Session: s, Commands: loaded.Table}, Created: missing}
	opened.Close = func() error { return errors.Join(s.Close(), release()) }
	if missing { // a file is written only with its first entry
		if err := s.Record(ctx, []byte(`{"type":"custom","customType":"midturn-serve"}`)); err != nil {
			return nil, errors.Join(err, opened.Close())
		}
	}
	return opened, nil
}

// Remove deletes a session's file.
func (f *Files) Remove(_ context.Context, id string) error {
	switch err := os.Remove(f.pathOf(id)); {
	case errors.Is(err, fs.ErrNotExist):
		return noSuchSession(id)
	case err != nil:
		return fmt.Errorf("%w: %w", midturn.ErrStorage, err)
	}
	return nil
}

// List reads the first line of each file and its last few. It takes no lock.
func (f *Files) List(ctx context.Context) ([]wire.Description, error) {
	entries, err := os.ReadDir(f.Path)
	if err != nil {
		return nil, err
	}
	var list []wire.Description
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		path := filepath.Join(f.Path, entry.Name())
		if !entry.Type().IsRegular() || filepath.Ext(path) != ".jsonl" {
			continue
		}
		info, err := describe(path)
		if _, unreadable := errors.AsType[*fs.PathError](err); unreadable && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if err == nil && f.pathOf(info.ID) == path && f.holds(info.Cwd) { // others may share the folder
			list = append(list, info)
		}
	}
	return list, nil
}

func noSuchSession(id string) error {
	return wire.Refusef(wire.NotFound, "no session has the id %q: create it with POST %s", id, httpapi.SessionsPath)
}

// describe says what a session file's header and last run say.
func describe(path string) (wire.Description, error) {
	skim, err := transcript.OpenSkim(path)
	if err != nil {
		return wire.Description{}, err
	}
	err = errors.Join(skim.FindLastRun(), skim.Close())
	if skim.Running && !skim.Waiting {
		skim.Stopped = string(midturn.Crashed)
	}
	return wire.Description{
		ID: skim.Header.ID, Cwd: skim.Header.Cwd, Running: skim.Waiting, Waiting: skim.Waiting,
		Stopped: midturn.Reason(skim.Stopped), Error: skim.Error, Modified: skim.Modified.UTC(),
	}, err
}
