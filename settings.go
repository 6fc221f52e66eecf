package midturn

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/llm"
)

// SetSteeringMode sets how much of the steering queue is taken from now on. It
// is recorded in the session, and then passed to [Settings.SaveMode]; if only
// that fails, the session has the new mode.
func (s *Session) SetSteeringMode(_ context.Context, mode Mode) error {
	return s.setMode(SteeringQueue, mode)
}

// SetFollowUpMode is [Session.SetSteeringMode] for the follow-up queue.
func (s *Session) SetFollowUpMode(_ context.Context, mode Mode) error {
	return s.setMode(FollowUpQueue, mode)
}

// setMode is called without the lock.
func (s *Session) setMode(q Queue, mode Mode) error {
	if err := mode.check(); err != nil {
		return err
	}
	s.saving.Lock()
	defer s.saving.Unlock()
	err := s.change(func() error {
		return s.commit(synced, &transcript.Op{Kind: transcript.OpMode, Queue: string(q), Mode: string(mode)})
	})
	if err != nil || s.saveMode == nil {
		return err
	}
	if err := s.saveMode(q, mode); err != nil {
		return fmt.Errorf("the mode is set for this session, but not saved for later ones: %w", err)
	}
	return nil
}

// change runs f under the lock, unless the session is closed.
func (s *Session) change(f func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return ErrClosed
	}
	return f()
}

// SetModel sends the next request, and all later ones, to another model.
func (s *Session) SetModel(_ context.Context, model llm.Model) error {
	if model == nil {
		return refuse(ErrInvalid, "the model is nil")
	}
	info := model.Info()
	return s.change(func() error {
		if err := s.recordChoice(info, s.thinking); err != nil {
			return err
		}
		s.model, s.info = model, info
		emit(s, ModelChanged{Model: info})
		return nil
	})
}

// SetThinking sets the thinking level of later requests.
func (s *Session) SetThinking(_ context.Context, level llm.Thinking) error {
	if err := checkThinking(level); err != nil {
		return err
	}
	return s.change(func() error {
		if err := s.recordChoice(s.info, level); err != nil || level == s.thinking {
			return err
		}
		s.thinking = level
		emit(s, ThinkingChanged{Level: level})
		return nil
	})
}

func checkThinking(level llm.Thinking) error {
	levels := llmx.Levels()
	if level != "" && !slices.Contains(levels, level) {
		return refuse(ErrInvalid, "unknown thinking level %q: use one of %v", level, levels)
	}
	return nil
}

// recordChoice leaves an unused session unwritten: its first run records the choice.
func (s *Session) recordChoice(info llm.Info, level llm.Thinking) error {
	if s.log.Empty() {
		return nil
	}
	return s.commit(synced, s.unrecorded(info, level)...)
}

// unrecorded returns the entries that bring the journal up to this model and level.
func (s *Session) unrecorded(info llm.Info, level llm.Thinking) (entries []transcript.Body) {
	if model := (transcript.ModelChange{Provider: info.Provider, ID: info.ID}); model != s.summary.Model {
		entries = append(entries, &model)
	}
	if level != "" && level != s.summary.Thinking {
		entries = append(entries, &transcript.ThinkingChange{Level: level})
	}
	return entries
}

// SetRetry replaces [Config.Retry] until the session is closed.
func (s *Session) SetRetry(retry Retry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retry = retry.withDefaults()
}

// SetCompaction replaces [Config.Compaction] until the session is closed.
func (s *Session) SetCompaction(compaction Compaction) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.compaction = compaction.withDefaults()
}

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
func (s *Session) Record(_ context.Context, entry json.RawMessage) error {
	body, err := transcript.ParseForeign(entry)
	if err != nil {
		return refuse(ErrInvalid, "cannot record the entry: %v", err)
	}
	n := note{body, Recorded{Entry: bytes.Clone(entry)}}
	if said, ok := body.Body.(*transcript.Note); ok {
		n.event.Message = said.Message
	}
	return s.change(func() error {
		if r := s.active; r != nil && r.turn != nil && n.event.Message != nil {
			r.turn.notes = append(r.turn.notes, n)
			return nil
		}
		if err := s.commit(synced, body); err != nil {
			return err
		}
		emit(s, n.event)
		return nil
	})
}
