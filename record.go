package midturn

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript"
)

// note is a host's entry, with the event that announces it.
type note struct {
	body  *transcript.Foreign
	event Recorded
}

func parseNote(entry []byte) (note, error) {
	body, err := transcript.ParseForeign(entry)
	if err != nil {
		return note{}, err
	}
	n := note{body, Recorded{Entry: bytes.Clone(entry)}}
	if said, ok := body.Body.(*transcript.Note); ok {
		n.event.Message = said.Message
	}
	return n, nil
}

// Record adds an entry of the host's own to the journal: a JSON object in the
// session file's format, without id, parentId and timestamp. Its type may be
// "custom" for the host's state, "session_info" for the session's name, or
// "custom_message" for context that the model should see but not reply to.
//
// Context that arrives during a turn is stored at once, and added when the turn ends.
func (s *Session) Record(ctx context.Context, entry json.RawMessage) error {
	if len(entry) > defaultMaxBytes {
		return refuse(ErrInvalid, "an entry may have at most %d MiB", defaultMaxBytes>>20)
	}
	n, err := parseNote(entry)
	if err != nil {
		return refuse(ErrInvalid, "cannot record the entry: %v", err)
	}
	return s.changeIfOpen(ctx, func() error {
		if r := s.active; n.event.Message != nil && (r != nil && r.turn != nil || s.turnIsOpen()) {
			return s.hold(n)
		}
		if err := s.commit(synced, n.body); err != nil {
			return err
		}
		emit(s, n.event)
		return nil
	})
}

func (s *Session) hold(n note) error {
	size := len(n.event.Entry)
	for _, other := range s.notes {
		size += len(other.event.Entry)
	}
	if len(s.notes) >= defaultMaxInputs || size > defaultMaxBytes {
		return refuse(ErrQueueFull, "%d entries wait for the turn to end, and there is no room for this one: record it later", len(s.notes))
	}
	return s.commit(synced, &transcript.Op{Kind: transcript.OpHold, Entry: jsonx.Raw(n.event.Entry)})
}

// heldNotes wait for the turn's end, so that none parts a call from its result.
type heldNotes []note

func (h *heldNotes) fold(e *transcript.Entry) {
	switch op, _ := e.Body.(*transcript.Op); {
	case op == nil:
	case op.Kind == transcript.OpFlush, op.Kind == transcript.OpReset:
		*h = nil
	case op.Kind == transcript.OpHold:
		if n, err := parseNote(op.Entry); err == nil {
			*h = append(*h, n)
		}
	}
}

// entries returns what adds the notes.
func (h *heldNotes) entries() (entries []transcript.Body) {
	for _, n := range *h {
		entries = append(entries, n.body)
	}
	if len(entries) > 0 {
		entries = append(entries, &transcript.Op{Kind: transcript.OpFlush})
	}
	return entries
}

func (s *Session) flushNotes() error {
	notes := s.notes
	if len(notes) == 0 || s.turnIsOpen() {
		return nil
	}
	err := s.keep(unsynced, notes.entries()...)
	for _, n := range notes {
		emit(s, n.event)
	}
	return err
}
