// Package app is what the faces share: the session that is open, switching to
// another, and the commands that need more than a session.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/agent"
	"github.com/midturn/midturn/internal/order"
	"github.com/midturn/midturn/internal/sessions"
	"github.com/midturn/midturn/internal/transcript"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
)

// App is a coding agent with one session open at a time. It is safe for concurrent use.
type App struct {
	Agent *agent.Agent

	switching sync.Mutex // held for the whole of a change of session or model
	mu        sync.Mutex
	session   *Session
}

// Session is an open session, and where it is kept.
type Session struct {
	*midturn.Session
	// Path is empty if the session is not saved.
	Path string

	journal journal.Journal
	model   llm.Model // guarded by App.switching
}

// Target says which session to open. The zero value is a new saved one.
type Target struct {
	// Unsaved keeps the session in memory.
	Unsaved bool
	// Continue opens the session that was used last, if there is one.
	Continue bool
	// Ref is a path, which need not exist, or a session's id or the start of one.
	Ref string
	// ID is for a session that turns out to be new.
	ID string
}

// Open opens the first session.
func Open(ctx context.Context, a *agent.Agent, target Target) (*App, error) {
	id := cmp.Or(target.ID, sessions.NewID())
	path, err := target.Path(a.Sessions, id)
	if err != nil {
		return nil, err
	}
	app := &App{Agent: a}
	if app.session, err = app.open(ctx, path, agent.Opening{ID: id}); err != nil {
		return nil, err
	}
	return app, nil
}

// Path returns the target's file, or "" if it has none. A new one is named for id.
func (t Target) Path(folder sessions.Folder, id string) (path string, err error) {
	switch {
	case t.Unsaved:
		return "", nil
	case t.Ref != "":
		return folder.Find(t.Ref)
	case t.Continue:
		path, err = folder.Latest()
	}
	return cmp.Or(path, folder.NewPath(id)), err
}

// open opens the session at path, or with "" one in memory.
func (a *App) open(ctx context.Context, path string, o agent.Opening) (s *Session, err error) {
	if o.Journal = new(journal.Memory); path != "" {
		if o.Journal, err = journal.OpenFile(path); err != nil {
			return nil, err
		}
	}
	s = &Session{Path: path, journal: o.Journal}
	if s.Session, s.model, err = a.Agent.Open(ctx, o); err != nil {
		return nil, err
	}
	return s, nil
}

// Session returns the session that is open now.
func (a *App) Session() *Session {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.session
}

// Close closes the session.
func (a *App) Close() error {
	a.switching.Lock()
	defer a.switching.Unlock()
	return a.Session().Close()
}

// Transcript reads all that the session has stored, each entry with its line.
func (s *Session) Transcript(ctx context.Context) (*transcript.File, error) {
	return transcript.Read(s.journal.Read(ctx, journal.ReadRequest{}), true)
}

// Sessions lists the saved sessions of the working folder, the last used first.
func (a *App) Sessions() ([]sessions.Info, error) { return a.Agent.Sessions.List() }

// New aborts the run and begins an empty session with the same model. It
// returns what stays held in the file being left, or is handed back if there is none.
func (a *App) New(ctx context.Context, _ string) ([]midturn.Accepted, error) {
	a.switching.Lock()
	defer a.switching.Unlock()
	old, id, path := a.Session(), sessions.NewID(), ""
	if old.Path != "" {
		path = a.Agent.Sessions.NewPath(id)
	}
	next, err := a.open(ctx, path, agent.Opening{ID: id, Model: old.model, Thinking: old.State().Thinking})
	if err != nil {
		return nil, err
	}
	return a.replace(ctx, next)
}

// Switch aborts the run and opens a saved session. It returns what [App.New]
// does. If the other session does not open, this one goes on untouched.
func (a *App) Switch(ctx context.Context, ref string) ([]midturn.Accepted, error) {
	a.switching.Lock()
	defer a.switching.Unlock()
	path, err := a.Agent.Sessions.Find(ref)
	if err != nil {
		return nil, err
	}
	file, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("cannot switch to the session: %w", err)
	}
	old := a.Session()
	if open, err := os.Stat(old.Path); err == nil && os.SameFile(file, open) {
		err := old.Abort(ctx)
		return old.Queue(), err
	}
	next, err := a.open(ctx, path, agent.Opening{})
	if err != nil {
		return nil, err
	}
	return a.replace(ctx, next)
}

func (a *App) replace(ctx context.Context, next *Session) (left []midturn.Accepted, err error) {
	old := a.Session()
	_, ctx = order.Take(ctx) // the command keeps its place past the abort: later ones are for the next session
	if old.Path == "" {
		left, err = old.Stop(ctx)
	} else {
		err = old.Abort(ctx)
	}
	if err != nil && !errors.Is(err, midturn.ErrClosed) {
		return left, errors.Join(err, next.Close())
	}
	closeErr := old.Close()
	a.mu.Lock()
	a.session = next
	a.mu.Unlock()
	if closeErr != nil {
		next.Notify(midturn.Notice{Source: "midturn", Level: slog.LevelWarn, Text: "closing the last session: " + closeErr.Error()})
	}
	for _, in := range old.Queue() {
		if old.Path == "" { // it came after the stop
			in.State = midturn.InputReturned
		}
		left = append(left, in)
	}
	return left, nil
}
