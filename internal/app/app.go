// Package app is what the frontends with one session share: the session that is open, switching to
// another, and the commands that need more than a session.
package app

import (
	"context"
	"errors"
	"sync"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/permissions"
	"github.com/midturn/midturn/internal/workspace/shell"
)

// App is a coding agent with one session open at a time. It is safe for concurrent use.
type App struct {
	Workspace *workspace.Workspace

	warn  func(string) // or nil
	scope []string     // see Target.Models
	flags []string     // see Target.Flags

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
	// Owner has what its commands leave behind.
	Owner *shell.Owner

	scope  transcript.Scope
	rules  *permissions.Rules
	shells shells
}

// Launch loads a workspace and opens its first session.
func Launch(ctx context.Context, opts workspace.Options, target Target) (*App, error) {
	w, err := workspace.Load(opts)
	if err != nil {
		return nil, err
	}
	a := &App{Workspace: w, warn: opts.Warn, scope: target.Models, flags: target.Flags}
	opening, err := a.firstInScope(ctx, opts, target)
	if err == nil {
		err = a.start(ctx, target, opening)
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return a, nil
}

// Session returns the session that is open now.
func (a *App) Session() *Session {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.session
}

// Close ends the user's shell commands, and closes the session and the workspace.
func (a *App) Close() error {
	a.switching.Lock()
	defer a.switching.Unlock()
	a.closed = true
	return errors.Join(a.Session().end(), a.Workspace.Close())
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
