package midturn

import (
	"context"
	"encoding/json"

	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/core/run"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
)

// Record adds an entry of the host's own to the journal: a JSON object in the
// session file's format, without id, parentId and timestamp. Its type may be
// "custom" for the host's state, "session_info" for the session's name, or
// "custom_message" for context that the model should see but not reply to.
//
// Context that arrives during a turn is stored at once, and added when the turn ends.
func (s *Session) Record(ctx context.Context, entry json.RawMessage) error {
	if len(entry) > defaultMaxBytes {
		return refusal.Newf(ErrInvalid, "an entry may have at most %d MiB", defaultMaxBytes>>20)
	}
	note, err := state.ParseNote(entry)
	if err != nil {
		return refusal.Newf(ErrInvalid, "cannot record the entry: %v", err)
	}
	return s.store.Change(ctx, func(w store.Writer) error {
		if note.Message != nil && (s.runner.Phase == run.Replying || s.calls.TallyLocked().TurnOpen()) {
			return deferNote(w, s.state.Deferred, note)
		}
		if err := w.Commit(store.Synced, note.Body); err != nil {
			return err
		}
		emit(&s.watchers, Recorded{Entry: note.Entry, Message: note.Message})
		return nil
	})
}

func deferNote(w store.Writer, deferred []state.Note, note state.Note) error {
	size := len(note.Entry)
	for _, other := range deferred {
		size += len(other.Entry)
	}
	if len(deferred) >= defaultMaxInputs || size > defaultMaxBytes {
		return refusal.Newf(ErrQueueFull, "%d entries wait for the turn to end, and there is no room for this one: record it later", len(deferred))
	}
	return w.Commit(store.Synced, &transcript.Op{Kind: transcript.OpHold, Entry: note.Entry})
}
