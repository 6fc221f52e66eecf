package app_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm/llmtest"
)

func TestASessionThatWasFencedOffIsOpenedAgainBySwitchingToIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.jsonl")
	opts := workspace.Options{Dir: t.TempDir(), AgentDir: t.TempDir(), Model: llmtest.Script(), NoContextFiles: true, NoSkills: true}
	a, err := app.Launch(t.Context(), opts, app.Target{Ref: path, Name: "mine"})
	testkit.Must(t, err)
	defer a.Close()
	testkit.WriteFile(t, path, testkit.ReadFile(t, path)+"\n") // as an editor may
	if _, err := a.Current().Steer(t.Context(), midturn.Input{Text: "x"}); !errors.Is(err, journal.ErrStale) {
		t.Fatalf("error = %v", err)
	}
	_, err = a.Current().Switch(t.Context(), path)
	testkit.Must(t, err)
	_, err = a.Current().Steer(t.Context(), midturn.Input{Text: "x"})
	testkit.Must(t, err)
}
