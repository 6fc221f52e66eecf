package app

import (
	"cmp"
	"fmt"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/llm"
)

// SetAutoRetry turns retries on or off, here and in the user's settings.
func (s *Session) SetAutoRetry(on bool) error {
	return s.change(func() error {
		retry := s.State().Retry
		retry.Off = !on || s.Workspace.Settings.Retry.MaxRetries == 0
		s.SetRetry(retry)
		return s.save("retry.enabled", on)
	})
}

// SetAutoCompaction turns automatic compaction on or off, here and in the user's settings.
func (s *Session) SetAutoCompaction(on bool) error {
	return s.change(func() error {
		compaction := s.State().Compaction
		compaction.Off = !on
		s.SetCompaction(compaction)
		return s.save("compaction.enabled", on)
	})
}

// SaveDefaultModel makes a model the one with which later launches begin a session.
func (s *Session) SaveDefaultModel(info llm.Info) error {
	if err := workspace.SaveSetting(s.Workspace, "defaultProvider", info.Provider); err != nil {
		return err
	}
	return workspace.SaveSetting(s.Workspace, "defaultModel", info.ID)
}

func (s *Session) save(key string, on bool) error {
	if err := workspace.SaveSetting(s.Workspace, key, on); err != nil {
		return fmt.Errorf("%s is set until midturn ends, but not saved: %w", key, err)
	}
	return nil
}

// changedModes returns the entries for the modes that were set since the agent read its settings.
func (s *Session) changedModes(state midturn.State) (entries []transcript.Body) {
	add := func(q midturn.Queue, mode midturn.Mode, setting string) {
		if mode != cmp.Or(midturn.Mode(setting), midturn.OneAtATime) {
			entries = append(entries, &transcript.Op{Kind: transcript.OpMode, Queue: string(q), Mode: string(mode)})
		}
	}
	add(midturn.SteeringQueue, state.SteeringMode, s.Workspace.Settings.SteeringMode)
	add(midturn.FollowUpQueue, state.FollowUpMode, s.Workspace.Settings.FollowUpMode)
	return entries
}
