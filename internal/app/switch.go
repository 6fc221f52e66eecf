package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// New aborts the run and begins an empty session with the same model, modes and tools,
// whose header names parent, if that is not empty. It returns what stays held in
// the file being left, or is handed back if there is none.
func (a *App) New(ctx context.Context, parent string) ([]midturn.Accepted, error) {
	return a.replace(ctx, nil, func(ctx context.Context, old *Session) (*Session, error) {
		return a.successor(ctx, old, parent, nil)
	})
}

// Switch aborts the run and opens a saved session. It returns what [App.New]
// does. If the other session does not open, this one goes on untouched.
func (a *App) Switch(ctx context.Context, ref string) ([]midturn.Accepted, error) {
	path, err := a.Workspace.Sessions.Find(ref)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("cannot switch to the session: %w", err)
	}
	return a.SwitchOrBegin(ctx, path)
}

// SwitchOrBegin is [App.Switch], but begins a session at a path that has none.
func (a *App) SwitchOrBegin(ctx context.Context, ref string) ([]midturn.Accepted, error) {
	path, err := a.Workspace.Sessions.Find(ref)
	if err != nil {
		return nil, err
	}
	return a.replace(ctx, nil, func(ctx context.Context, old *Session) (*Session, error) {
		if userfiles.SameFile(path, old.Path) {
			if !private.Of(old).Fenced() {
				return old, nil
			}
			_ = old.end() // which frees the file; its error is that it is fenced off
		}
		return a.openAt(ctx, path, nil, workspace.Opening{SavedModes: true})
	})
}

// Fork aborts the run and goes on in a new session, whose conversation ends just
// before the user message with this entry id. It returns that message's text, and
// what [App.New] does: no waiting input comes along.
func (a *App) Fork(ctx context.Context, entryID string) (text string, left []midturn.Accepted, err error) {
	return a.forkThen(ctx, entryID, nil)
}

// forkThen calls last, if not nil, with the old session once its run has ended.
func (a *App) forkThen(ctx context.Context, entryID string, last func(old *Session)) (text string, left []midturn.Accepted, err error) {
	left, err = a.replace(ctx, last, func(ctx context.Context, old *Session) (*Session, error) {
		file, err := private.Of(old).File(ctx)
		if err != nil {
			return nil, err
		}
		points := file.UserMessages()
		i := slices.IndexFunc(points, func(it transcript.Item) bool { return it.Entry.ID == entryID })
		if i < 0 {
			return nil, fmt.Errorf("%w: no user message has the entry id %q: see get_fork_messages", midturn.ErrInvalid, entryID)
		}
		text = points[i].Message.Text()
		return a.successor(ctx, old, old.Path, points[i].Entry.Parent)
	})
	return text, left, err
}

// Clone is [App.Fork] with the whole conversation.
func (a *App) Clone(ctx context.Context) ([]midturn.Accepted, error) {
	return a.replace(ctx, nil, func(ctx context.Context, old *Session) (*Session, error) {
		if err := old.abortUnlessAsking(ctx); err != nil { // first, so that the copy has the results of the calls that it cuts short
			return nil, err
		}
		old.shells.stop()
		file, err := private.Of(old).File(ctx)
		if err != nil {
			return nil, err
		}
		return a.successor(ctx, old, old.Path, file.Leaf())
	})
}

// successor opens a new session like old, with the conversation that ends at leaf, which may be nil.
func (a *App) successor(ctx context.Context, old *Session, parent string, leaf *transcript.Entry) (*Session, error) {
	id, path, state := transcript.NewID(), "", old.State()
	if old.Path != "" {
		path = a.Workspace.Sessions.NewPath(id)
	}
	more := a.changedModes(state)
	if leaf != nil { // at once, since there is a conversation to go on with
		more = append(more, old.scope.Since(transcript.Scope{})...)
	}
	records, err := transcript.Fork(a.newHeader(id, parent), leaf, more...)
	if err != nil {
		return nil, err
	}
	if len(records) == 1 && parent == "" {
		records = nil // an unused session leaves no file
	}
	return a.openAt(ctx, path, records, workspace.Opening{ID: id, Scope: &old.scope, Model: private.Of(old).Model(), Thinking: state.Thinking})
}

// replace leaves the open session for the one that openNext returns, which may be the same.
// Its abort gets no ticket, so the command keeps its place: later ones are for the next session.
func (a *App) replace(ctx context.Context, last func(*Session), openNext func(context.Context, *Session) (*Session, error)) (left []midturn.Accepted, err error) {
	err = a.change(func(old *Session) error {
		if err := private.Of(old).CheckClose(ctx); err != nil {
			return err
		}
		next, err := openNext(ctx, old)
		switch {
		case err != nil:
		case next == old:
			err = old.abortUnlessAsking(ctx)
			left = old.Queue()
		default:
			left, err = a.leave(ctx, old, next, last)
		}
		return err
	})
	return left, err
}

// abortUnlessAsking leaves a run with an open ask to be closed, which keeps the ask.
func (s *Session) abortUnlessAsking(ctx context.Context) error {
	if slices.ContainsFunc(s.Calls(), func(c midturn.RunningCall) bool { return c.Ask != nil && !c.Detached }) {
		return nil
	}
	return s.Abort(ctx)
}

func (a *App) leave(ctx context.Context, old, next *Session, last func(*Session)) (left []midturn.Accepted, err error) {
	if old.Path == "" {
		left, err = old.Stop(ctx)
	} else {
		err = cmp.Or(old.abortUnlessAsking(ctx), private.Of(old).CheckClose(ctx))
	}
	if err != nil && !errors.Is(err, midturn.ErrClosed) {
		return left, errors.Join(err, next.Close())
	}
	if last != nil {
		last(old)
	}
	state := old.State()
	next.SetRetry(state.Retry)
	next.SetCompaction(state.Compaction)
	closeErr := old.end()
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
