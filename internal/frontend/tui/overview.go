package tui

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/sandbox"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// This file has /status, and /reload, which reads again what that lists.

func showStatus(u *ui) {
	cost := u.session.cost
	web := u.web.describe()
	u.session.do(func(_ context.Context, s link) result {
		state := s.State()
		facts := append([]hint{
			{"Folder", userfiles.ShortenHome(s.dir)},
			{"Session", cmp.Or(userfiles.ShortenHome(s.root.Path), "not saved")},
			{"Model", describeModel(state)},
			{"Context", describeContext(state)},
			{"Cost", text.Dollars(cost)},
			{"Web", web},
		}, sandboxFacts(s)...)
		loaded, passedOver := fileFacts(s.root.Workspace)
		return result{then: func() {
			log := &u.session.log
			log.Print(helpRows("Status", facts, log.Width))
			if len(loaded) > 0 {
				log.Print(helpRows("Loaded", loaded, log.Width))
			}
			if len(passedOver) > 0 {
				log.Print(helpRows("Passed over", passedOver, log.Width))
			}
		}}
	})
}

func describeModel(state midturn.State) string {
	if len(state.Model.ThinkingLevels) == 0 {
		return llmx.Name(state.Model)
	}
	return fmt.Sprintf("%s, thinking %s", llmx.Name(state.Model), state.Thinking)
}

func describeContext(state midturn.State) string {
	used := text.Tokens(state.ContextTokens)
	if window := state.Model.ContextWindow; window > 0 {
		return fmt.Sprintf("%s of %s tokens (%d%%)", used, text.Tokens(window), 100*state.ContextTokens/window)
	}
	return used + " tokens"
}

func sandboxFacts(s link) []hint {
	setting := s.root.Guard.Setting()
	facts := []hint{{"Sandbox", describeMode(setting)}}
	if policy := s.root.Guard.Policy(s.dir); policy != nil {
		layers := sandbox.Probe()
		network := "open"
		if policy.Loopback && layers.Seccomp {
			network = "this machine only"
		}
		facts = append(facts, hint{"Layers", layers.String()}, hint{"Network", network})
	}
	if more := s.root.Workspace.Settings.Sandbox.Writable; setting.Mode == sandbox.Workspace && len(more) > 0 {
		facts = append(facts, hint{"Also writable", strings.Join(more, ", ")})
	}
	return facts
}

func fileFacts(w *workspace.Workspace) (loaded, passedOver []hint) {
	for _, found := range w.Found() {
		path := text.Line(w.ShortPath(found.Path))
		if found.PassedOver == "" {
			loaded = append(loaded, hint{found.Holds, path})
		} else {
			passedOver = append(passedOver, hint{found.Holds, path + ": " + text.Line(found.PassedOver)})
		}
	}
	return loaded, passedOver
}

func reload(u *ui) {
	changeSession(u, warning{doing: "Reloading", verb: "reload"}, func(ctx context.Context, s link) result {
		if err := s.root.Reload(ctx); err != nil {
			return result{err: err}
		}
		return result{then: func() { u.session.log.Note(slog.LevelInfo, "Reloaded your files: /status lists them.") }}
	})
}
