package models

import (
	"path/filepath"
	"slices"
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

func TestModelsOfOtherTypesArePassedOver(t *testing.T) {
	r := setup{auth: `{"a-judge":{"key":"k"}}`, models: `{"providers":{
		"a-judge":{"baseUrl":"http://localhost:8","apiKey":"judges-key","models":[{"type":"classifier","id":"j","api":"pi-decision","headers":{"X-Api-Key":"models-key"}}]},
		"b-judge":{"baseUrl":"http://localhost:8","api":"typesafe-system-one","models":[{"type":"classifier","id":"j"}]},
		"typesafe":{"classifierModelOverrides":{"jev":{"name":"Jev"}}},
		"home":{"baseUrl":"http://localhost:9","imageModelOverrides":{"x":{}},"models":[
			{"type":"image","id":"painter","api":"pi-image","output":["image"]},
			{"type":"classifier","id":"both","api":"typesafe-system-one"},{"type":"chat","id":"both"},{"type":"chta","id":"slip"}]}}}`}.load(t)
	model, _, err := r.Resolve(t.Context(), Choice{})
	testkit.Must(t, err)
	if list := r.List(); len(list) != 1 || model.Info().ID != "both" || model.Info().API != "openai-completions" {
		t.Errorf("the default is %v, of %v", model.Info(), list)
	}
	if got := r.Unusable(); len(got) != 1 || !strings.Contains(got[0], `"home/slip": its type is "chta"`) {
		t.Errorf("the warnings are %q", got)
	}
	if got := r.knownSecrets(); !slices.Contains(got, "judges-key") || !slices.Contains(got, "models-key") {
		t.Errorf("the secrets are %q", got)
	}
}
