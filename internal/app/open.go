package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/sessionfiles"
	"github.com/midturn/midturn/internal/workspace/userfiles"
	"github.com/midturn/midturn/journal"
)

// Target says which session to open. The zero value is a new saved one.
type Target struct {
	// Unsaved keeps the session in memory.
	Unsaved bool
	// Continue opens the session that was used last, if there is one.
	Continue bool
	// Ref is a path, which need not exist, or a session's id or the start of one.
	Ref string
	// ID is for a session that turns out to be new. With ByID, a saved one that has it is opened.
	ID   string
	ByID bool
	// Fork names, as Ref does, a session whose conversation a new one begins with.
	Fork string

	// Name, if not empty, becomes the session's display name.
	Name string
	// Models are patterns for the models that cycle_model goes through. Nil is all.
	Models []string
	// Flags are those that a later launch needs to go on in the same way.
	Flags []string
}

// Resumes reports whether the session may hold a conversation already.
func (t Target) Resumes() bool { return t.Continue || t.ByID || t.Ref != "" || t.Fork != "" }

// Journal opens the target's file, or else a journal in memory. A new file is named for id.
func (t Target) Journal(ctx context.Context, folder sessionfiles.Folder, id string) (journal.Journal, error) {
	if t.ByID && !t.Unsaved {
		return folder.OpenID(ctx, id)
	}
	path, err := t.path(folder, id)
	if err != nil {
		return nil, err
	}
	return journalAt(path)
}

func (t Target) path(folder sessionfiles.Folder, id string) (path string, err error) {
	switch {
	case t.Unsaved:
		return "", nil
	case t.Ref != "":
		if path, err = folder.Find(t.Ref); errors.Is(err, sessionfiles.ErrUnknown) {
			if other, failure := folder.FindAnywhere(t.Ref); failure == nil {
				err = fmt.Errorf("session %s belongs to another working folder: run midturn there, or copy it here with --fork %[1]s (its file is %s)", textx.ShellWord(t.Ref), other)
			}
		}
		return path, err
	case t.Continue:
		path, err = folder.Latest()
	}
	return cmp.Or(path, folder.NewPath(id)), err
}

// journalAt opens the file at path, or with "" a journal in memory.
func journalAt(path string) (journal.Journal, error) {
	if path == "" {
		return new(journal.Memory), nil
	}
	return journal.OpenFile(path)
}

// start opens the app's first session.
func (a *App) start(ctx context.Context, target Target, o workspace.Opening) (err error) {
	o.ID = cmp.Or(target.ID, transcript.NewID())
	var records [][]byte
	if target.Fork != "" {
		if records, err = a.forkFile(target.Fork, o.ID); err != nil {
			return err
		}
	}
	if o.Journal, err = target.Journal(ctx, a.Workspace.Sessions, o.ID); err != nil {
		return err
	}
	a.session, err = a.open(ctx, records, o)
	if target.Fork != "" && errors.Is(err, journal.ErrStale) { // the file has records of its own
		return fmt.Errorf("there is a session with the id %s already: choose another for the fork", o.ID)
	}
	if err != nil || target.Name == "" {
		return err
	}
	if target.Name != a.session.State().Name {
		if err := protocol.Rename(ctx, a.session.Session, target.Name); err != nil {
			return errors.Join(err, a.session.Close())
		}
	}
	return nil
}

// forkFile takes no lock, so the session may be open elsewhere.
func (a *App) forkFile(ref, id string) ([][]byte, error) {
	source, err := a.Workspace.Sessions.FindAnywhere(ref)
	if err != nil {
		return nil, err
	}
	file, err := transcript.ReadFile(source)
	if err != nil {
		return nil, fmt.Errorf("cannot fork the session: %w", err)
	}
	return transcript.Fork(a.newHeader(id, source), file.Leaf(), file.Scope().Since(transcript.Scope{})...)
}

func (a *App) newHeader(id, parent string) *transcript.Header {
	header := transcript.NewHeader(id, userfiles.RealPath(a.Workspace.Dir))
	header.ParentSession = parent
	return header
}

// openAt is open for the file at path, or with "" for a session in memory.
func (a *App) openAt(ctx context.Context, path string, records [][]byte, o workspace.Opening) (_ *Session, err error) {
	if o.Journal, err = journalAt(path); err != nil {
		return nil, err
	}
	return a.open(ctx, records, o)
}

// open opens the session in o's journal. If there are records, it is new and begins with them.
func (a *App) open(ctx context.Context, records [][]byte, o workspace.Opening) (s *Session, err error) {
	s = &Session{}
	if file, saved := o.Journal.(*journal.File); saved {
		s.Path = file.Path()
	}
	if len(records) > 0 {
		if err := o.Journal.Append(ctx, journal.AppendRequest{Records: records, Sync: true}); err != nil {
			return nil, errors.Join(fmt.Errorf("cannot save the new session: %w", err), o.Journal.Close())
		}
	}
	opened, err := a.Workspace.Open(ctx, o)
	if err != nil {
		if len(records) > 0 && s.Path != "" {
			_ = os.Remove(s.Path) // it is only a copy
		}
		return nil, err
	}
	s.Session, s.Owner = opened.Session, opened.Owner
	s.scope, s.rules = opened.Scope, opened.Rules
	if began := private.Of(s).Header().Cwd; a.warn != nil && began != "" && !userfiles.SameFile(began, a.Workspace.Dir) {
		// A file that anyone may have written does not get to say where commands run.
		a.warn(fmt.Sprintf("the session began in %s, and goes on here in %s: to work there, start midturn there", began, a.Workspace.Dir))
	}
	return s, nil
}
