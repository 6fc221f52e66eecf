// Package app is what the faces share: the session that is open, switching to
// another, and the commands that need more than a session.
package app

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/sessionfiles"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
)

// App is a coding agent with one session open at a time. It is safe for concurrent use.
type App struct {
	Workspace *workspace.Workspace

	ownsWorkspace bool
	warn          func(string) // or nil
	scope         []string     // see Target.Models

	switching sync.Mutex // held for the whole of a change of session, model or setting
	closed    bool       // guarded by switching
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
	shells  shells
}

// Open opens the first session of an agent that the caller closes, and so may share.
func Open(ctx context.Context, a *workspace.Workspace, target Target) (*App, error) {
	app := &App{Workspace: a, scope: target.Models}
	if err := app.start(ctx, target, workspace.Opening{}); err != nil {
		return nil, err
	}
	return app, nil
}

// Launch loads an agent and opens its first session. Closing the app closes the agent.
func Launch(ctx context.Context, opts workspace.Options, target Target) (*App, error) {
	a, err := workspace.Load(opts)
	if err != nil {
		return nil, err
	}
	app := &App{Workspace: a, ownsWorkspace: true, warn: opts.Warn, scope: target.Models}
	opening, err := app.firstInScope(ctx, opts, target)
	if err == nil {
		err = app.start(ctx, target, opening)
	}
	if err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return app, nil
}

// Session returns the session that is open now.
func (a *App) Session() *Session {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.session
}

// Close ends the user's shell commands, and closes the session.
func (a *App) Close() error {
	a.switching.Lock()
	defer a.switching.Unlock()
	a.closed = true
	err := a.Session().end()
	if a.ownsWorkspace {
		err = errors.Join(err, a.Workspace.Close())
	}
	return err
}

// change runs f on the open session while nothing else changes the app.
func (a *App) change(f func(*Session) error) error {
	a.switching.Lock()
	defer a.switching.Unlock()
	if a.closed {
		return midturn.ErrClosed
	}
	return f(a.Session())
}

func (s *Session) end() error {
	s.shells.close()
	return s.Close()
}

// Transcript reads all that the session has stored, each entry with its line.
func (s *Session) Transcript(ctx context.Context) (*transcript.File, error) {
	return transcript.Read(s.journal.Read(ctx, journal.ReadRequest{}), true)
}

// Rename gives the session a display name, on one line.
func (s *Session) Rename(ctx context.Context, name string) error {
	if name = strings.Join(strings.Fields(name), " "); name == "" {
		return fmt.Errorf("%w: a session's name cannot be empty", midturn.ErrInvalid)
	}
	return s.Record(ctx, append(jsonx.AppendString([]byte(`{"type":"session_info","name":`), name), '}'))
}

// Sessions lists the saved sessions of the working folder, the last used first.
func (a *App) Sessions() ([]sessionfiles.Info, error) { return a.Workspace.Sessions.List() }
