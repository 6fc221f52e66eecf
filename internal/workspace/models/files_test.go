package models

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
)

func TestAKeyThatDoesNothingIsNamedOnce(t *testing.T) {
	dir := t.TempDir()
	testkit.WriteFile(t, filepath.Join(dir, ModelsFile), `{"$schema": "x", "providers": {"box": {"name": "Box", "baseURL": "http://localhost:9",
		"headers": {"X-Any": "a"}, "compat": {"supportsStrictMode": true, "forceAdaptiveThinking": true, "supportStore": false},
		"models": [{"id": "a", "contextWindows": 1, "promptCache": {"short": 1}, "samplingParams": {"top_q": 1}}, {"id": "b", "thinkingLevelMap": {"top": "x", "low": null}, "contextWindows": 1}]}}}`)
	testkit.WriteFile(t, filepath.Join(dir, AuthFile), `{"groq": {"kye": "k"}, "xai": {"apiKey": "k"}}`)
	r, err := Load(Options{AgentDir: dir, Getenv: func(string) string { return "" }})
	if err != nil {
		t.Fatal(err)
	}
	got := strings.ReplaceAll(strings.Join(r.Unusable(), "\n"), dir+string(filepath.Separator), "")
	want := `models.json: ignored "providers.box.compat.supportStore": midturn has no such key; did you mean "supportsStore"?
models.json: ignored "providers.box.models.0.contextWindows": midturn has no such key; did you mean "contextWindow"?
auth.json: ignored "groq.kye": midturn has no such key; did you mean "key"?
models.json: provider "box": ignored "top": the thinking levels are ["off" "minimal" "low" "medium" "high" "xhigh" "max"]`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if !r.ready(r.source("xai")) {
		t.Error("an apiKey in auth.json is not used")
	}
}
