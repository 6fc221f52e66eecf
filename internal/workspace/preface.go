package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/internal/workspace/sandbox"
	"github.com/midturn/midturn/internal/workspace/userfiles"
	"github.com/midturn/midturn/internal/workspace/worktree"
)

// setPreface brings a session from the scope and the folder that it has stored to those that it has now. A note must
// not part calls from their results, so if a turn is open the notes are left to [Session.recordLateNotes].
func (s *Session) setPreface(loaded *store.Loaded) {
	stored := loaded.State.Scope
	loaded.Preface = s.Scope().Since(stored)
	var notes [][]byte
	// Of the mode the model is told only if it may have heard that it was read-only, or that it is to plan.
	now := s.Guard.Setting()
	known := sandbox.Setting{Mode: sandbox.Mode(stored.Sandbox), Plan: stored.Plan}
	if note := modeNote(known, now); note != nil && (now.Plan || known.Mode == sandbox.ReadOnly) {
		notes = append(notes, note)
	}
	if loaded.Leaf != nil {
		notes = append(notes, s.kit.moveNotes(loaded.Header, &loaded.State)...)
	}
	if loaded.State.Conversation.EndsInCalls() {
		s.lateNotes = notes
	} else {
		loaded.Preface = append(loaded.Preface, bodiesOf(notes)...)
	}
}

// recordLateNotes has the session add them when its turn has ended.
func (s *Session) recordLateNotes(ctx context.Context) {
	for _, note := range s.lateNotes {
		if err := s.Record(ctx, note); err != nil {
			s.kit.Warn("the model was not told that its folder or its sandbox has changed: " + err.Error())
		}
	}
	s.lateNotes = nil
}

// ForkPreface returns what a fork needs after the conversation that it copies from a session with this header.
func (w *Workspace) ForkPreface(source *transcript.Header, leaf *transcript.Entry) []transcript.Body {
	if leaf == nil {
		return nil
	}
	return bodiesOf(w.moveNotes(source, state.OfBranch(leaf)))
}

// moveNotes tells the model if its conversation took place in another folder. Of one
// that is gone, and was no part of this repository, this is taken to be the new name.
func (w *Workspace) moveNotes(header *transcript.Header, s *state.State) [][]byte {
	last := cmp.Or(s.Folder, header.Cwd)
	if last == "" || userfiles.SameFile(last, w.Dir) {
		return nil
	}
	if _, err := os.Stat(last); err != nil && !worktree.RepositoryOf(w.Dir).Holds(last) {
		return nil
	}
	text := fmt.Sprintf("The user has moved this session from %q to %q. Commands now run there, and relative paths begin there. "+
		"What was read or changed so far was in the old folder: look at a file again before you rely on it.", last, w.Dir)
	note := pijson.Note{CustomType: pijson.MoveType, Display: true, Content: text, Move: &pijson.Move{Folder: userfiles.RealPath(w.Dir)}}
	return [][]byte{note.Entry()}
}

func bodiesOf(notes [][]byte) (bodies []transcript.Body) {
	for _, note := range notes {
		body, _ := transcript.ParseForeign(note) // it is our own
		bodies = append(bodies, body)
	}
	return bodies
}
