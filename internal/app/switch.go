package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// Each of these leaves a session for another, which takes its place in the app. It aborts the
// run, and returns what stays held in the files being left, its sub-agents' too, or is handed back if there is none.
// If the other session does not open, this one goes on.

// New leaves for an empty session with the same model, modes and tools, whose header names parent, if that is not empty.
func (s *Session) New(ctx context.Context, parent string) ([]midturn.Accepted, error) {
	return s.replace(ctx, nil, func() (*Session, error) { return s.successor(ctx, parent, nil) })
}

// Switch leaves for a saved session.
func (s *Session) Switch(ctx context.Context, ref string) ([]midturn.Accepted, error) {
	path, err := s.Workspace.Sessions.Find(ref)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("cannot switch to the session: %w", err)
	}
	return s.switchOrBegin(ctx, path)
}

// switchOrBegin is [Session.Switch], but begins a session at a path that has none.
func (s *Session) switchOrBegin(ctx context.Context, ref string) ([]midturn.Accepted, error) {
	path, err := s.Workspace.Sessions.Find(ref)
	if err != nil {
		return nil, err
	}
	return s.replace(ctx, nil, func() (*Session, error) {
		if userfiles.SameFile(path, s.Path) {
			if !private.Of(s).Store.Fenced() {
				return s, nil
			}
			_ = s.end() // which frees the file; its error is that it is fenced off
		}
		return s.open(ctx, Target{Ref: path}, nil, workspace.Opening{SavedModes: true})
	})
}

var errNoSuchMessage = fmt.Errorf("%w: no user message has the entry id", midturn.ErrInvalid)

// forkAt leaves for a new session, whose conversation ends just before the user message
// with this entry id, and returns that message's text. No waiting input comes along.
func (s *Session) forkAt(ctx context.Context, entryID string, beforeClose func(next *Session)) (text string, left []midturn.Accepted, err error) {
	left, err = s.replace(ctx, beforeClose, func() (*Session, error) {
		file, err := private.Of(s).Store.File(ctx)
		if err != nil {
			return nil, err
		}
		points := file.UserMessages()
		i := slices.IndexFunc(points, func(it transcript.Item) bool { return it.Entry.ID == entryID })
		if i < 0 {
			return nil, fmt.Errorf("%w %q", errNoSuchMessage, entryID)
		}
		text = points[i].Message.Text()
		return s.successor(ctx, s.Path, points[i].Entry.Parent)
	})
	return text, left, err
}

// forkWhole leaves for a new session with the whole conversation.
func (s *Session) forkWhole(ctx context.Context) ([]midturn.Accepted, error) {
	return s.replace(ctx, nil, func() (*Session, error) {
		if err := s.abortUnlessAsking(ctx); err != nil { // first, so that the copy has the results of the calls that it cuts short
			return nil, err
		}
		s.stopShellsLocked()
		file, err := private.Of(s).Store.File(ctx)
		if err != nil {
			return nil, err
		}
		return s.successor(ctx, s.Path, file.Leaf())
	})
}

// successor opens a new session like this one, with the conversation that ends at leaf, which may be nil.
func (s *Session) successor(ctx context.Context, parent string, leaf *transcript.Entry) (*Session, error) {
	id := transcript.NewID()
	now := s.State()
	more := s.changedModes(now)
	if leaf != nil { // at once, since there is a conversation to go on with
		more = append(more, s.Scope().Since(transcript.Scope{})...)
		more = append(more, s.ModePreface(leaf)...)
		more = append(more, s.Workspace.ForkPreface(private.Of(s).Store.Header, leaf)...)
	}
	records, err := state.Fork(s.newHeader(id, parent), leaf, more...)
	if err != nil {
		return nil, err
	}
	if len(records) == 1 && parent == "" {
		records = nil // an unused session leaves no file
	}
	return s.open(ctx, Target{Unsaved: s.Path == ""}, records, workspace.Opening{ID: id, Follows: s.Session, Model: private.Of(s).Model(), Thinking: now.Thinking})
}

// replace leaves for the session that openNext returns, which may be the same. BeforeClose, if not nil, is called once the run has ended.
// Its abort gets no ticket, so the command keeps its place: later ones are for the next session.
func (s *Session) replace(ctx context.Context, beforeClose func(next *Session), openNext func() (*Session, error)) (left []midturn.Accepted, err error) {
	err = s.change(func() error {
		if err := private.Of(s).CheckClose(ctx); err != nil {
			return err
		}
		next, err := openNext()
		switch {
		case err != nil:
		case next == s:
			err = s.abortUnlessAsking(ctx)
			left = s.Queues()
		default:
			if left, err = s.leave(ctx, next, beforeClose); err != nil {
				err = errors.Join(err, next.end())
			}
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

func (s *Session) leave(ctx context.Context, next *Session, beforeClose func(next *Session)) (left []midturn.Accepted, err error) {
	if other, _ := s.app.Find(next.ID); other != nil && other != s {
		return nil, errSameID(next.ID)
	}
	if s.Path == "" {
		left, err = private.Of(s).StopAll(ctx)
	} else {
		err = cmp.Or(s.abortUnlessAsking(ctx), private.Of(s).CheckClose(ctx))
	}
	if err != nil && !errors.Is(err, midturn.ErrClosed) {
		return left, err
	}
	if beforeClose != nil {
		beforeClose(next)
	}
	now := s.State()
	next.SetRetry(now.Retry)
	next.SetCompaction(now.Compaction)
	closeErr := s.end()
	s.app.replace(s, next)
	if closeErr != nil {
		next.Warn("closing the last session: " + closeErr.Error())
	}
	late := s.Queues() // a file keeps these; with none, they came between the stop and the close
	if s.Path == "" {
		for i := range late {
			late[i].State = midturn.InputReturned
		}
	}
	return append(left, late...), nil
}
