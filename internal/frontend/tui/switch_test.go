package tui

import (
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
	"github.com/midturn/midturn/llm/llmtest"
)

// atAnApproval runs a test on a UI whose unsaved session waits for an approval.
func atAnApproval(t *testing.T, test func(*testing.T, *model)) {
	t.Setenv("HOME", t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		script := llmtest.Script(llmtest.Use("bash", `{"command": "make clean"}`))
		opts := workspace.Options{Dir: t.TempDir(), AgentDir: t.TempDir(), Model: script, AskFirst: func() bool { return true }}
		a, err := app.Launch(t.Context(), opts, app.Target{Unsaved: true})
		testkit.Must(t, err)
		defer func() { testkit.Must(t, a.Close()) }()
		say(t, a, midturn.Input{Text: "tidy up"})
		synctest.Wait()
		test(t, shown(t, a))
	})
}

// enter types lines in one go, and ends their actions. A result overtakes the session's news wherever it can.
func enter(m *model, lines ...string) {
	for _, line := range lines {
		m.Update(tea.PasteMsg{Content: line})
		m.Update(special(tea.KeyEnter))
	}
	for synctest.Wait(); m.ui.actions.busy(); synctest.Wait() {
		if len(m.ui.actions.ready) > 0 {
			m.Update(m.ui.actions.wait())
		} else {
			m.Update(m.ui.session.feed.next())
		}
	}
}

func TestASessionThatIsLeftIsPrintedToItsEnd(t *testing.T) {
	atAnApproval(t, func(t *testing.T, m *model) {
		enter(m, "/new")
		printed := ansi.Strip(strings.Join(m.screen.unprinted, "\n"))
		old, _, switched := strings.Cut(printed, "Another session")
		if !switched || !strings.Contains(old, "make clean") || !strings.Contains(old, "Stopped.") {
			t.Errorf("it has printed\n%s", printed)
		}
	})
}

func TestKeysTypedDuringASwitchGoByTheNextSessionsState(t *testing.T) {
	atAnApproval(t, func(t *testing.T, m *model) {
		enter(m, "/new", "/compact")
		if strings.Contains(m.ui.problem, "needs an idle agent") || !m.ui.composer.editor.Empty() {
			t.Errorf("the new session is idle, and the command was refused: %s", m.ui.problem)
		}
	})
}

func TestASwitchInASecondSessionShowsItsSuccessor(t *testing.T) {
	atAnApproval(t, func(t *testing.T, m *model) {
		first := m.ui.session.link
		second, err := m.app.Open(t.Context(), optionsFor(t), app.Target{Unsaved: true})
		testkit.Must(t, err)
		m.ui.show(newFeed(second).first())
		enter(m, "/new", "hello")
		if shown := m.ui.session.link; shown.root.Workspace != second.Workspace || len(first.Queue()) > 0 {
			t.Errorf("the first session has got %v", first.Queue())
		}
	})
}

func TestAReloadReadsTheTerminalsOwnSettings(t *testing.T) {
	atAnApproval(t, func(t *testing.T, m *model) {
		testkit.WriteFile(t, filepath.Join(m.ui.session.workspace.AgentDir, "settings.json"), `{"muteNotifications": true, "hideThinkingBlock": true}`)
		enter(m, "/reload")
		if u := m.ui; !u.muted || !u.session.log.HideThinking {
			t.Errorf("muted is %v, and thinking hidden %v; the problem is %q", u.muted, u.session.log.HideThinking, u.problem)
		}
	})
}
