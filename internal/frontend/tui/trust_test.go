package tui

import (
	"io"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/sandbox"
	"github.com/midturn/midturn/internal/workspace/trust"
	"github.com/midturn/midturn/llm/llmtest"
)

func wantPrinted(t *testing.T, m *model, wanted ...string) {
	t.Helper()
	printed := ansi.Strip(strings.Join(m.screen.unprinted, "\n"))
	for _, want := range wanted {
		if strings.Count(printed, want) != 1 {
			t.Errorf("%q is not once in\n%s", want, printed)
		}
	}
	m.screen.unprinted = nil
}

func TestAReloadFindsWhatIsThenShownAndTrusted(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for _, unsaved := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			script := llmtest.Script(llmtest.Say("the first answer"), llmtest.Say("b"), llmtest.Say("c"))
			opts := workspace.Options{Dir: t.TempDir(), AgentDir: t.TempDir(), Model: script}
			a, err := app.Launch(t.Context(), opts, app.Target{Unsaved: unsaved})
			testkit.Must(t, err)
			defer func() { testkit.Must(t, a.Close()) }()
			say(t, a, midturn.Input{Text: "hello"})
			synctest.Wait()
			_, err = a.Current().FollowUp(t.Context(), midturn.Input{Text: "held"})
			testkit.Must(t, err)
			m := shown(t, a)
			defer func() { testkit.Must(t, m.leave(io.Discard)) }()

			testkit.WriteFile(t, filepath.Join(opts.AgentDir, "settings.json"), "{")
			if enter(m, "/reload"); !strings.Contains(m.ui.problem, "nothing was reloaded") {
				t.Errorf("with broken settings: %q", m.ui.problem)
			}
			testkit.WriteFile(t, filepath.Join(opts.AgentDir, "settings.json"), "{}")
			testkit.WriteFile(t, filepath.Join(opts.Dir, "AGENTS.md"), "NEW-RULE")
			testkit.WriteFile(t, filepath.Join(opts.Dir, ".claude/settings.json"), `{"hooks": {"Notification": [{"hooks": [{"command": "beep\u001b[2K"}]}]}}`)
			enter(m, "/reload", "/status")
			if strings.Contains(strings.Join(m.screen.unprinted, ""), "the first answer") {
				t.Error("the conversation is printed again")
			}
			wantPrinted(t, m, "Reloaded", "waits for trust")

			enter(m, "/trust")
			wantPrinted(t, m, "Not trusted: hooks in .claude/settings.json", "Notification: beep", "[2K")
			m.Update(special(tea.KeyDown))
			enter(m, "")
			if waiting := a.Current().Workspace.Trust.Waiting(); len(waiting) > 0 {
				t.Errorf("%s still waits", waiting[0].Path)
			}

			say(t, a, midturn.Input{Text: "again"})
			synctest.Wait()
			if last := script.Requests()[2]; !strings.Contains(last.System, "NEW-RULE") || len(last.Messages) != 5 || llmtest.Heard(last)[0] != "held" {
				t.Errorf("the last request has %d messages, and the prompt %q", len(last.Messages), last.System)
			}
		})
	}
}

func TestWhatHasChangedCanBeLeftUntrusted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts := workspace.Options{Dir: t.TempDir(), AgentDir: t.TempDir(), Model: llmtest.Script(), Trust: new(trust.Launch)}
		testkit.WriteFile(t, filepath.Join(opts.Dir, ".claude/settings.json"), `{"hooks": {"PreToolUse": [{"hooks": [{"command": "sh guard.sh"}]}]}}`)
		a, err := app.Launch(t.Context(), opts, app.Target{Unsaved: true})
		testkit.Must(t, err)
		defer func() { testkit.Must(t, a.Close()) }()
		m := shown(t, a)
		defer func() { testkit.Must(t, m.leave(io.Discard)) }()

		testkit.WriteFile(t, filepath.Join(opts.Dir, "guard.sh"), "by the model")
		enter(m, "/trust")
		wantPrinted(t, m, "Changed: hooks in")
		m.Update(special(tea.KeyDown))
		m.Update(special(tea.KeyDown))
		enter(m, "", "/trust")
		wantPrinted(t, m, "Not trusted: hooks in")
	})
}

func TestTrustPromisesTheSandboxOnlyWhereItHolds(t *testing.T) {
	for mode, want := range map[sandbox.Mode]bool{sandbox.Off: false, "": sandbox.Missing() == ""} {
		synctest.Test(t, func(t *testing.T) {
			opts := workspace.Options{Dir: t.TempDir(), AgentDir: t.TempDir(), Model: llmtest.Script(), Sandbox: mode}
			testkit.WriteFile(t, filepath.Join(opts.Dir, ".claude/settings.json"), `{"hooks": {"Stop": [{"hooks": [{"command": "make"}]}]}}`)
			a, err := app.Launch(t.Context(), opts, app.Target{Unsaved: true})
			testkit.Must(t, err)
			defer func() { testkit.Must(t, a.Close()) }()
			m := shown(t, a)
			defer func() { testkit.Must(t, m.leave(io.Discard)) }()

			enter(m, "/trust")
			printed := strings.Join(strings.Fields(ansi.Strip(strings.Join(m.screen.unprinted, " "))), " ")
			if strings.Contains(printed, "they run in the sandbox") != want {
				t.Errorf("in the mode %q it prints %s", mode, printed)
			}
		})
	}
}
