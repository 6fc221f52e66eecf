package tui

import (
	"context"
	"slices"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/llm"
)

func openSettings(u *ui) {
	openPicker(u, "Settings", "change", func() []choice { return settings(u) }).stays = true
}

// settings shows what the session last told. A change starts from what it has by then, so two quick presses are two changes.
func settings(u *ui) []choice {
	setting := func(label, value string, change action) choice {
		return choice{label: label, detail: value, pick: func() { u.session.do(change) }}
	}
	// A switch of the UI's own takes effect at once, and is then saved.
	own := func(label, key string, off *bool) choice {
		return choice{label: label, detail: onOff(!*off), pick: func() {
			value := !*off
			*off = value
			u.session.do(func(_ context.Context, s link) result {
				return result{err: workspace.SaveSetting(s.root.Workspace, key, value)}
			})
		}}
	}
	state := u.session.state
	thinking := string(wire.ThinkingLevel(state))
	if len(state.Model.ThinkingLevels) == 0 {
		thinking = "none for this model"
	}
	return []choice{
		setting("Steering", string(state.SteeringMode), func(ctx context.Context, s link) result {
			return result{err: s.SetSteeringMode(ctx, otherMode(s.State().SteeringMode))}
		}),
		setting("Follow-ups", string(state.FollowUpMode), func(ctx context.Context, s link) result {
			return result{err: s.SetFollowUpMode(ctx, otherMode(s.State().FollowUpMode))}
		}),
		setting("Thinking level", thinking, nextThinking),
		own("Show thinking", "hideThinkingBlock", &u.session.log.HideThinking),
		setting("Compact when full", onOff(!state.Compaction.Off), func(_ context.Context, s link) result {
			return result{err: s.root.SetAutoCompaction(s.State().Compaction.Off)}
		}),
		setting("Retry failed requests", onOff(!state.Retry.Off), func(_ context.Context, s link) result {
			return result{err: s.root.SetAutoRetry(s.State().Retry.Off)}
		}),
		own("Notify when you are away", "muteNotifications", &u.muted),
	}
}

func otherMode(mode midturn.Mode) midturn.Mode {
	if mode == midturn.All {
		return midturn.OneAtATime
	}
	return midturn.All
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

func chooseModel(u *ui, name string) {
	if name != "" {
		u.session.do(setModel("", name, false))
		return
	}
	u.session.doFirst(func(_ context.Context, s link) result {
		models := s.root.Models()
		current := s.State().Model
		var choices []choice
		for _, info := range models {
			choices = append(choices, choice{
				label: info.ID, detail: info.Provider,
				pick: func() { u.session.do(setModel(info.Provider, info.ID, false)) },
				save: func() { u.session.do(setModel(info.Provider, info.ID, true)) },
			})
		}
		at := max(slices.IndexFunc(models, func(info llm.Info) bool { return info.Provider == current.Provider && info.ID == current.ID }), 0)
		choices[at].pick = func() {}
		return result{then: func() { openPicker(u, "Model", "use", fixed(choices)).at = at }}
	})
}

func setModel(provider, id string, asDefault bool) action {
	return func(ctx context.Context, s link) result {
		info, err := s.root.ChooseModel(ctx, provider, id)
		note := "The next request goes to " + llmx.Name(info)
		if err == nil && asDefault {
			err = s.root.SaveDefaultModel(info)
			note += ", which is now the default"
		}
		if err != nil {
			return result{err: err}
		}
		return result{note: note + "."}
	}
}

func modelNames(_ context.Context, s link, _ string) (choices []choice) {
	for _, info := range s.root.Models() {
		name := llmx.Name(info)
		choices = append(choices, choice{label: name, value: name, hidden: strings.ToLower(name)})
	}
	return choices
}
