package midturn

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/midturn/midturn/internal/core/transcript"
)

// note is a host's entry, with the event that announces it.
type note struct {
	body  *transcript.Foreign
	event Recorded
}

// Record adds an entry of the host's own to the journal: a JSON object in the
// session file's format, without id, parentId and timestamp. Its type may be
// "custom" for the host's state, "session_info" for the session's name, or
// "custom_message" for context that the model should see but not reply to.
//
// Context that arrives during a turn is added, and stored, when the turn ends.
func (s *Session) Record(ctx context.Context, entry json.RawMessage) error {
	if len(entry) > defaultMaxBytes {
		return refuse(ErrInvalid, "an entry may have at most %d MiB", defaultMaxBytes>>20)
	}
	body, err := transcript.ParseForeign(entry)
	if err != nil {
		return refuse(ErrInvalid, "cannot record the entry: %v", err)
	}
	n := note{body, Recorded{Entry: bytes.Clone(entry)}}
	if said, ok := body.Body.(*transcript.Note); ok {
		n.event.Message = said.Message
	}
	return s.changeIfOpen(ctx, func() error {
		if r := s.active; r != nil && r.turn != nil && n.event.Message != nil {
			return r.turn.hold(n)
		}
		if err := s.commit(synced, body); err != nil {
			return err
		}
		emit(s, n.event)
		return nil
	})
}

func (t *activeTurn) hold(n note) error {
	size := len(n.event.Entry)
	for _, other := range t.notes {
		size += len(other.event.Entry)
	}
	if len(t.notes) >= defaultMaxInputs || size > defaultMaxBytes {
		return refuse(ErrQueueFull, "%d entries wait for the turn to end, and there is no room for this one: record it later", len(t.notes))
	}
	t.notes = append(t.notes, n)
	return nil
}
