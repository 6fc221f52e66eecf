package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/workspace/models"
	"github.com/midturn/midturn/internal/workspace/permissions"
	"github.com/midturn/midturn/internal/workspace/plugin/hooks"
	"github.com/midturn/midturn/internal/workspace/settings"
	"github.com/midturn/midturn/internal/workspace/shell"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/internal/workspace/userfiles"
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
	// Follows, if not nil, is the session whose scope and mode this new one has.
	Follows *Session
	// Reloads says that it is that very session, and so keeps its own rules too.
	Reloads bool
	// SavedModes takes the queues' modes from the settings as they are now, not as they were loaded.
	SavedModes bool
	// Closed, if not nil, is called when the session closes.
	Closed func() error
	// Open, if not nil, stands in for [midturn.Open], and brings the journal of a session that Began then.
	// Such a host's options are its own affair, and the session does not keep them.
	Open  func(context.Context, midturn.Config) (*midturn.Session, error)
	Began time.Time
	// Instructions are those with which Open replaces the system prompt. In a child's they replace midturn's own text.
	Instructions string
}

// Session is an open session, with what is its own.
type Session struct {
	*midturn.Session
	kit   *kit
	Guard *permissions.Guard
	// Owner has what its commands leave behind.
	Owner *shell.Owner

	lateNotes [][]byte // only while it opens
}

// Open opens a session with the agent's tools and settings. Its model is the
// one that the options choose, else the one that it last used, else the default.
func (w *Workspace) Open(ctx context.Context, o Opening) (*Session, error) {
	s, cfg, err := w.prepare(ctx, o)
	if err != nil {
		if o.Journal != nil {
			err = errors.Join(err, o.Journal.Close())
		}
		return nil, err
	}
	cfg.Extensions = slices.Insert(cfg.Extensions, 0, s.Guard.Extension(), s.planReminder())
	cfg.Extensions = append(cfg.Extensions, midturn.Extension{Name: "commands", Close: func() error {
		s.Owner.Close()
		return nil
	}})
	cfg.Extensions = append(cfg.Extensions, s.hookExtensions(o)...)                     // closed first, so that the owner ends what they leave
	cfg.Extensions = slices.Concat(cfg.Extensions, s.pathRules(), s.templateCommands()) // after the hooks, which may refuse the call or the input
	if o.Closed != nil {                                                                // the first extension is closed last
		cfg.Extensions = slices.Insert(cfg.Extensions, 0, midturn.Extension{Name: "agent", Close: o.Closed})
	}
	for i, ext := range cfg.Extensions {
		cfg.Extensions[i] = s.Guard.Sparing(ext)
	}
	open := midturn.Open
	if o.Open != nil {
		open = o.Open
	}
	if s.Session, err = open(tools.WithGuard(shell.WithOwner(ctx, s.Owner), s.Guard), cfg); err != nil {
		return nil, err
	}
	s.recordLateNotes(ctx)
	return s, nil
}

func (s *Session) hookExtensions(o Opening) []midturn.Extension {
	place := hooks.Place{Shell: s.kit.Shell, Cleared: o.Follows != nil && !o.Reloads, Guard: s.Guard, SpelledName: s.kit.mcp.SpelledName}
	place.Shell.Owner = s.Owner
	return s.kit.hooks.Extensions(place)
}

// prepare fits a session's configuration to what its journal holds.
func (w *Workspace) prepare(ctx context.Context, o Opening) (_ *Session, cfg midturn.Config, _ error) {
	loaded, err := store.Load(ctx, o.Journal)
	if err != nil {
		return nil, cfg, err
	}
	if header := loaded.Header; header != nil && child.Parent(header.ID) != "" { // alone it would have none of its bounds, and its parent would not hear of it
		return nil, cfg, fmt.Errorf("%w: the file is a sub-agent's: open the session %s, or copy this one with --fork", midturn.ErrInvalid, child.Root(header.ID))
	}
	k, stored := w.kit, loaded.State.Scope
	earlier, setting := stored, w.settingAfter(stored)
	if o.Follows != nil {
		earlier = o.Follows.Scope()
		setting = o.Follows.Guard.Setting()
	}
	if w.withSetting(earlier, w.Settings.Sandbox.Usual()).Since(transcript.Scope{}) != nil { // more than its mode is narrowed
		if k, err = w.newKit(earlier); err != nil {
			return nil, cfg, fmt.Errorf("the session was narrowed in a way that cannot hold here: %w; give --widen to drop that", err)
		}
		if kept := w.keptFlags(k.scope, earlier); kept != "" && o.Follows == nil {
			w.options.Warn("the session keeps " + kept + " from an earlier launch: give --widen to drop that")
		}
	}
	if o.Instructions != "" {
		k = new(*k)
		k.replacement = o.Instructions
	}
	cfg = k.config(cmp.Or(o.Began, loaded.Header.Began()))
	cfg.ID = o.ID
	s := &Session{kit: k, Owner: shell.NewOwner()}
	file := transcript.PathOf(o.Journal)
	s.Guard = &permissions.Guard{Rules: k.rules, Box: w.newBox(setting, s.Owner, file)}
	loaded.Untrusted = w.mayBeAnyones(file)
	if o.Follows != nil {
		s.Guard.Set(o.Follows.Guard.Unplanned()) // for the end of a plan
		s.Guard.Set(setting)
	}
	if o.Reloads {
		s.Guard.KeepGrants(o.Follows.Guard)
	}
	if setting.Mode != w.launchSetting().Mode && o.Follows == nil && !w.options.ShowsMode {
		w.options.Warn("the session keeps the sandbox " + string(setting.Mode) + " from an earlier launch: give --sandbox to change that")
	}
	if o.Open == nil {
		s.setPreface(loaded)
		cfg.Journal = loaded
	}
	if o.SavedModes {
		if now, _, err := settings.Load(w.AgentDir, w.Dir); err == nil {
			cfg.Settings.SteeringMode, cfg.Settings.FollowUpMode = midturn.Mode(now.SteeringMode), midturn.Mode(now.FollowUpMode)
		}
	}
	if name := w.options.Fallback; name != "" {
		if cfg.Fallback, err = w.routed(ctx, name); err != nil {
			return nil, cfg, fmt.Errorf("the fallback model cannot be used: %w", err)
		}
	}
	var suffix llm.Thinking
	if cfg.Model = cmp.Or(o.Model, w.options.Model); cfg.Model == nil && w.options.Choice != (models.Choice{}) {
		cfg.Model, suffix, err = w.Models.Resolve(ctx, w.options.Choice)
	}
	cfg.Thinking = cmp.Or(o.Thinking, w.options.Thinking, suffix)
	return s, cfg, err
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
		w.options.Warn(fmt.Sprintf("going on with %s, since %v", llmx.Name(model.Info()), lastErr))
	}
	return model, nil
}

func (k *kit) config(began time.Time) midturn.Config {
	w, settings := k.Workspace, k.Settings
	return midturn.Config{
		Dir: userfiles.RealPath(w.Dir), System: k.system(began), Tools: k.allTools(), JobTool: k.jobTool(), Extensions: k.extensions(),
		Expand: w.Prompts.Expand, FindModel: w.lastOrDefault,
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
		Limits: w.limits(), Logger: w.options.Logger,
	}
}

// limits returns those of the options, with the settings' bounds on sub-agents where they have none.
func (w *Workspace) limits() midturn.Limits {
	l := w.options.Limits
	l.Depth = cmp.Or(l.Depth, w.Settings.Agents.MaxDepth)
	l.Working = cmp.Or(l.Working, w.Settings.Agents.MaxWorking)
	l.Children = cmp.Or(l.Children, w.Settings.Agents.MaxChildren)
	return l
}
