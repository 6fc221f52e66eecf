package tui

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/charmbracelet/x/ansi"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
)

// gapped is a model that lacks the default thinking level.
type gapped struct{ *llmtest.Model }

func (gapped) Info() llm.Info {
	return llm.Info{Provider: "test", ID: "gapped", ThinkingLevels: []llm.Thinking{llm.ThinkingLow, llm.ThinkingHigh, llm.ThinkingMax}}
}

// launchSaved opens the session at path, whose every request costs a dollar.
func launchSaved(t *testing.T, path string) *app.App {
	model := gapped{&llmtest.Model{Respond: func(context.Context, *llm.Request) llmtest.Reply {
		return llmtest.Reply{Text: "a reply", Usage: llm.Usage{Cost: llm.Cost{Output: 1}}}
	}}}
	opts := workspace.Options{Dir: filepath.Dir(path), AgentDir: t.TempDir(), Model: model, NoContextFiles: true, NoSkills: true}
	a, err := app.Launch(t.Context(), opts, app.Target{Ref: path})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = a.Close() })
	return a
}

func wantFooter(t *testing.T, a *app.App, want string) {
	t.Helper()
	if footer := ansi.Strip(shown(t, a).ui.session.footer("", 100)); !strings.Contains(footer, want) {
		t.Errorf("the footer is %q, and lacks %q", footer, want)
	}
}

func TestTheLevelThatIsShownAndCycledIsTheOneThatIsSent(t *testing.T) {
	a := launchSaved(t, filepath.Join(t.TempDir(), "s.jsonl"))
	for _, want := range []string{"gapped high", "gapped max", "gapped low"} {
		wantFooter(t, a, want)
		m := shown(t, a)
		sent := "gapped " + string(wire.FromState(a.Current().State(), "").ThinkingLevel)
		if set := "gapped " + settings(m.ui)[2].detail; set != want || sent != want {
			t.Errorf("the settings have %q and RPC has %q, want %q", set, sent, want)
		}
		m.Update(tea.KeyPressMsg{Code: tea.KeyTab, Mod: tea.ModShift})
		m.ui.finish() // which waits for what the key began
	}
}

func TestAReopenedSessionShowsItsWholeCostAndTellsNotesFromInputs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.jsonl")
	a := launchSaved(t, path)
	s := a.Current()
	s.SetCompaction(midturn.Compaction{KeepRecentTokens: 1})
	_, first := s.Prompt(t.Context(), midturn.Input{Text: "first"})
	_, second := s.Prompt(t.Context(), midturn.Input{Text: "second"})
	_, compacted := s.Compact(t.Context(), "")
	recorded := s.Record(t.Context(), []byte(`{"type":"message","message":{"role":"bashExecution","command":"date","output":"noon","excludeFromContext":true}}`))
	if err := errors.Join(first, second, compacted, recorded, a.Close()); err != nil {
		t.Fatal(err)
	}

	a = launchSaved(t, path)
	wantFooter(t, a, "$3.000")
	whole := ansi.Strip(strings.Join(shown(t, a).ui.session.log.Whole()(time.Now()), "\n"))
	if !strings.Contains(whole, "! date · hidden from the model") || strings.Contains(whole, "▌") {
		t.Errorf("the conversation is shown as\n%s", whole)
	}
}
