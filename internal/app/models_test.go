package app_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/models"
	"github.com/midturn/midturn/llm"
)

const twoProviders = `{"providers": {
	"box":   {"baseUrl": "http://127.0.0.1:1/box", "models": [{"id": "small"}, {"id": "large", "reasoning": true}]},
	"other": {"baseUrl": "http://127.0.0.1:1/other", "models": [{"id": "far"}, {"id": "large"}]}}}`

func launch(t *testing.T, choice models.Choice, scope ...string) *app.App {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	opts := workspace.Options{Dir: t.TempDir(), AgentDir: t.TempDir(), Choice: choice}
	if err := os.WriteFile(filepath.Join(opts.AgentDir, "models.json"), []byte(twoProviders), 0o600); err != nil {
		t.Fatal(err)
	}
	a, err := app.Launch(t.Context(), opts, app.Target{Unsaved: true, Models: scope})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = a.Close() })
	return a
}

func TestTheFlagsAddressStaysWithItsProvider(t *testing.T) {
	const moved, other = "http://127.0.0.1:1/moved", "http://127.0.0.1:1/other"
	for _, c := range []struct{ first, provider, name, want string }{
		{"box/small", "box", "large", "box/large " + moved},
		{"box/small", "", "box/large", "box/large " + moved},
		{"box/small", "", "BOX/large:high", "box/large " + moved},
		{"box/small", "", "large", "box/large " + moved},
		{"box/small", "", "unlisted", "box/unlisted " + moved},
		{"other/far", "", "large", "other/large " + moved},
		{"box/small", "", "far", "other/far " + other},
		{"box/small", "", "other/large", "other/large " + other},
		{"box/small", "other", "large", "other/large " + other},
		{"mine", "", "Qwen/Qwen3-32B", "/Qwen/Qwen3-32B " + moved},
	} {
		info, err := launch(t, models.Choice{Model: c.first, BaseURL: moved}).Current().ChooseModel(t.Context(), c.provider, c.name)
		if got := info.Provider + "/" + info.ID + " " + info.BaseURL; err != nil || !strings.HasSuffix(got, c.want) {
			t.Errorf("%+v: got %s, %v", c, got, err)
		}
	}
}

func TestAScopeTakesALevelAsTheModelFlagDoes(t *testing.T) {
	if state := launch(t, models.Choice{}, "box/large:HIGH").Current().State(); state.Model.ID != "large" || state.Thinking != llm.ThinkingHigh {
		t.Errorf("began with %s at %s", state.Model.ID, state.Thinking)
	}
}
