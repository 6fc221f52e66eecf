package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/workspace/models"
	"github.com/midturn/midturn/internal/workspace/settings"
	"github.com/midturn/midturn/internal/workspace/shell"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
)

// Opening describes one session to open.
type Opening struct {
	// Journal is closed with the session, or if it does not open. Nil stores nothing.
	Journal journal.Journal
	// ID is for a new session.
	ID string
	// Model and Thinking, if set, win over the options and the journal.
	Model    llm.Model
	Thinking llm.Thinking
	// SavedModes takes the queues' modes from the settings as they are now, not as they were loaded.
	SavedModes bool
	// Closed, if not nil, is called when the session closes.
	Closed func() error
	// Open, if not nil, stands in for [midturn.Open].
	Open func(context.Context, midturn.Config) (*midturn.Session, error)
}

// Open opens a session with the agent's tools and settings. Its model is the
// one that the options choose, else the one that it last used, else the default.
func (w *Workspace) Open(ctx context.Context, o Opening) (*midturn.Session, error) {
	cfg := w.config()
	cfg.Journal, cfg.ID, cfg.Model, cfg.FindModel = o.Journal, o.ID, cmp.Or(o.Model, w.options.Model), w.lastOrDefault
	if o.Closed != nil { // the first extension is closed last
		cfg.Extensions = slices.Insert(cfg.Extensions, 0, midturn.Extension{Name: "agent", Close: o.Closed})
	}
	owner := shell.NewOwner()
	ctx = shell.WithOwner(ctx, owner)
	cfg.Extensions = append(cfg.Extensions, midturn.Extension{Name: "commands", Close: func() error {
		owner.Close()
		return nil
	}})
	if o.SavedModes {
		if now, _, err := settings.Load(w.AgentDir, w.Dir); err == nil {
			cfg.Settings.SteeringMode, cfg.Settings.FollowUpMode = midturn.Mode(now.SteeringMode), midturn.Mode(now.FollowUpMode)
		}
	}
	var suffix llm.Thinking
	if cfg.Model == nil && w.options.Choice != (models.Choice{}) {
		var err error
		if cfg.Model, suffix, err = w.Models.Resolve(ctx, w.options.Choice); err != nil {
			if o.Journal != nil {
				err = errors.Join(err, o.Journal.Close())
			}
			return nil, err
		}
	}
	cfg.Thinking = cmp.Or(o.Thinking, w.options.Thinking, suffix)
	if o.Open != nil {
		return o.Open(ctx, cfg)
	}
	return midturn.Open(ctx, cfg)
}

func (w *Workspace) lastOrDefault(ctx context.Context, provider, id string) (llm.Model, error) {
	var lastErr error
	if id != "" {
		model, _, err := w.Models.Resolve(ctx, models.Choice{Provider: provider, Model: id})
		if err == nil {
			return model, nil
		}
		lastErr = fmt.Errorf("the session's model, %s/%s, cannot be used: %w", provider, id, err)
	}
	model, _, err := w.Models.Resolve(ctx, models.Choice{Provider: w.Settings.DefaultProvider, Model: w.Settings.DefaultModel})
	if err != nil {
		return nil, cmp.Or(lastErr, err)
	}
	if lastErr != nil {
		w.options.Warn(fmt.Sprintf("going on with %s/%s, since %v", model.Info().Provider, model.Info().ID, lastErr))
	}
	return model, nil
}

func (w *Workspace) config() midturn.Config {
	settings := w.Settings
	return midturn.Config{
		Dir: w.Dir, System: w.system, Tools: w.tools, JobTool: w.jobTool, Extensions: w.extensions(), Expand: w.Prompts.Expand,
		SteeringMode: w.options.SteeringMode, FollowUpMode: w.options.FollowUpMode,
		Settings: midturn.Settings{
			SteeringMode: midturn.Mode(settings.SteeringMode), FollowUpMode: midturn.Mode(settings.FollowUpMode),
			Thinking: cmp.Or(settings.DefaultThinkingLevel, llm.ThinkingMedium),
			SaveMode: func(q midturn.Queue, mode midturn.Mode) error { return SaveSetting(w, string(q)+"Mode", string(mode)) },
		},
		// In the settings a zero means zero, and to the session the default.
		Retry: midturn.Retry{
			Off: !settings.Retry.Enabled || settings.Retry.MaxRetries == 0, Attempts: settings.Retry.MaxRetries,
			BaseDelay: max(settings.Retry.BaseDelay, 1), MaxDelay: max(settings.Retry.MaxDelay, 1),
		},
		Compaction: midturn.Compaction{
			Off:           !settings.Compaction.Enabled,
			ReserveTokens: max(settings.Compaction.ReserveTokens, 1), KeepRecentTokens: max(settings.Compaction.KeepRecentTokens, 1),
		},
		Limits: w.options.Limits, Logger: w.options.Logger,
	}
}
