package app

import (
	"fmt"

	"github.com/midturn/midturn/internal/agent"
)

// SetAutoRetry turns retries on or off, here and in the user's settings.
func (a *App) SetAutoRetry(on bool) error {
	return a.change(func(s *Session) error {
		retry := s.State().Retry
		retry.Off = !on || a.Agent.Settings.Retry.MaxRetries == 0
		s.SetRetry(retry)
		return a.save("retry.enabled", on)
	})
}

// SetAutoCompaction turns automatic compaction on or off, here and in the user's settings.
func (a *App) SetAutoCompaction(on bool) error {
	return a.change(func(s *Session) error {
		compaction := s.State().Compaction
		compaction.Off = !on
		s.SetCompaction(compaction)
		return a.save("compaction.enabled", on)
	})
}

func (a *App) save(key string, on bool) error {
	if err := agent.SaveSetting(a.Agent, key, on); err != nil {
		return fmt.Errorf("%s is set until midturn ends, but not saved: %w", key, err)
	}
	return nil
}
