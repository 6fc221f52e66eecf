package models

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/provider"
	pt "github.com/midturn/midturn/internal/provider/providertest"
	"github.com/midturn/midturn/llm"
)

const manyKeys = "ANTHROPIC_API_KEY=k OPENAI_API_KEY=k GEMINI_API_KEY=k XAI_API_KEY=k ZHIPU_API_KEY=k MOONSHOT_API_KEY=k " +
	"DEEPSEEK_API_KEY=k DASHSCOPE_API_KEY=k GROQ_API_KEY=k MISTRAL_API_KEY=k OPENROUTER_API_KEY=k AI_GATEWAY_API_KEY=k"

func TestAModelHasItsFamilysProviderBoundsAndLevels(t *testing.T) {
	for name, want := range map[string]string{
		// The catalog lacks these.
		"claude-opus-9":                        "anthropic 1000000 128000 [low medium high xhigh max]",
		"gpt-9.2-sol":                          "openai 1050000 128000 [low medium high xhigh max]",
		"gpt-9.2-sol:minimal":                  "openai 1050000 128000 [low medium high xhigh max]",
		"gpt-9-chat-latest":                    "openai 0 0 []",
		"gemini-9-pro":                         "google 1048576 65536 [low medium high]",
		"gemini-4-neon":                        "google 1048576 65536 [low medium high xhigh]",
		"gemini-4-hydrogen":                    "google 1048576 65536 [low medium high xhigh]",
		"claude-haiku-5-5":                     "anthropic 1000000 128000 [off low medium high xhigh max]",
		"grok-9":                               "xai 500000 0 [low medium high xhigh]",
		"glm-9":                                "zhipu 1000000 131072 [low high max]",
		"openrouter/anthropic/claude-opus-9.5": "openrouter 1000000 128000 [low medium high xhigh max]",
		"openrouter/z-ai/glm-9":                "openrouter 0 0 []",
		"groq/openai/gpt-oss-120b":             "groq 131072 0 [low medium high]",
		"vllm/glm-9":                           "vllm 0 0 []",
		// It has these, with levels that are wrong or missing.
		"gpt-5.2":                          "openai 400000 128000 [off low medium high xhigh]",
		"gpt-5.3-codex":                    "openai 400000 128000 [low medium high xhigh]",
		"gpt-5.5":                          "openai 1050000 128000 [off low medium high xhigh]",
		"gpt-5.5-pro":                      "openai 1050000 128000 [medium high xhigh]",
		"gpt-6.1-terra":                    "openai 1050000 128000 [off low medium high xhigh max]",
		"grok-4.7":                         "xai 200000 20000 [low medium high xhigh]",
		"zhipu/glm-5.3":                    "zhipu 1000000 131072 [low high max]",
		"openrouter/openai/gpt-6.1-sol":    "openrouter 1050000 64000 [low medium high]",
		"vercel/anthropic/claude-opus-5.5": "vercel-ai-gateway 1000000 128000 [minimal low medium high xhigh]",
		// And these can stop thinking.
		"gpt-6-sol":       "openai 1050000 128000 [off low medium high xhigh max]",
		"claude-sonnet-5": "anthropic 1000000 128000 [off low medium high xhigh max]",
		"deepseek-v4-pro": "deepseek 1000000 384000 [off low high max]",
	} {
		info := setup{env: manyKeys}.mustResolve(t, &pt.Canned{}, Choice{Model: name}).Info()
		if got := fmt.Sprintln(info.Provider, info.ContextWindow, info.MaxTokens, info.ThinkingLevels); got != want+"\n" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestEachServiceGetsItsOwnParameters(t *testing.T) {
	const proxy = `"baseUrl":"http://localhost:9/v1"`
	for _, c := range []struct {
		model, entry string // entry is the provider's in models.json
		level        llm.Thinking
		want, header string
	}{
		{model: "openai/gpt-6.1-sol", level: "off", want: `{"reasoning":{"effort":"low","summary":"auto"}}`},
		{model: "openai/gpt-6-sol", entry: proxy + `,"api":"openai-completions"`, level: "high", want: `{"reasoning_effort":"none","store":null}`},
		{model: "openai/gpt-6-astra", entry: proxy + `,"api":"openai-completions"`, level: "high", want: `{"reasoning_effort":"high"}`},
		{model: "openai/gpt-5.5", level: "off", want: `{"reasoning":{"effort":"none"}}`},
		{model: "openai/gpt-6.1-terra", entry: proxy + `,"api":"openai-completions"`, level: "high", want: `{"reasoning_effort":"high"}`},
		{model: "ollama/qwen3", level: "off", want: `{"reasoning_effort":"none"}`},
		{model: "ollama/llama3", level: "medium", want: `{"reasoning_effort":null}`},
		{model: "zhipu/glm-5.3", level: "off", want: `{"thinking":{"type":"enabled"},"reasoning_effort":"low","tool_stream":true}`},
		{model: "zhipu/glm-4.7", entry: `"compat":{"zaiToolStream":false}`, level: "high", want: `{"reasoning_effort":null,"tool_stream":null}`},
		{model: "moonshotai/kimi-k3", level: "max", want: `{"thinking":null,"reasoning_effort":"max"}`},
		{model: "deepseek/deepseek-v4-pro", entry: proxy, level: "off", want: `{"thinking":{"type":"disabled"}}`},
		{model: "mistral/mistral-medium-latest", level: "medium", want: `{"reasoning_effort":"high","prompt_cache_key":"387262ea770a12978a7d121c7546bbd3"}`},
		{model: "xai/grok-4.7", entry: proxy, level: "xhigh", want: `{"reasoning_effort":"xhigh"}`, header: "X-Grok-Conv-Id"},
		{model: "vercel/anthropic/claude-sonnet-5.5", want: `{"providerOptions":{"gateway":{"caching":"auto"}}}`, header: "X-Session-Affinity"},
		{
			model: "vercel/anthropic/claude-sonnet-5.5", entry: `"compat":{"vercelGatewayRouting":{"only":["a"]}}`,
			want: `{"providerOptions":{"gateway":{"caching":"auto","only":["a"]}}}`,
		},
	} {
		t.Run(c.model, func(t *testing.T) {
			var server pt.Canned
			name, _, _ := strings.Cut(c.model, "/")
			req := pt.Hello()
			req.Thinking, req.SessionID, req.Tools = c.level, "s", []llm.ToolSpec{{Name: "f"}}
			pt.Send(t, setup{env: manyKeys, models: `{"providers":{"` + name + `":{` + c.entry + `}}}`}.mustResolve(t, &server, Choice{Model: c.model}), req)
			server.Expect(t, c.want)
			if c.header != "" && server.Request.Header.Get(c.header) != provider.SessionKey("s") {
				t.Errorf("sent %v", server.Request.Header)
			}
		})
	}
}

func TestNoProviderIsToldASessionsID(t *testing.T) {
	for model := range strings.FieldsSeq("openai/gpt-5 mistral/m xai/m openrouter/a/m vercel/a/m anthropic/m google/m") {
		var server pt.Canned
		req := pt.Hello()
		req.SessionID = "ann-at-example"
		pt.Send(t, setup{env: manyKeys}.mustResolve(t, &server, Choice{Model: model}), req)
		if sent := fmt.Sprintf("%v %v %s", server.Request.URL, server.Request.Header, server.Sent); strings.Contains(sent, req.SessionID) {
			t.Errorf("%s was sent %s", model, sent)
		}
	}
}

func TestTokensInTheEnvironment(t *testing.T) {
	for _, c := range []struct {
		env string
		Choice
		want string
	}{
		{"ANTHROPIC_AUTH_TOKEN=t", Choice{}, "Authorization=Bearer t"},
		{"ANTHROPIC_AUTH_TOKEN=t ANTHROPIC_API_KEY=k", Choice{}, "X-Api-Key=k"},
		{"ANTHROPIC_API_KEY=k ANTHROPIC_CUSTOM_HEADERS=x-team:a:b", Choice{}, "X-Api-Key=k X-Team=a:b"},
		{"ANTHROPIC_BASE_URL=http://localhost:9 ANTHROPIC_CUSTOM_HEADERS=x-team:a", Choice{Provider: "anthropic"}, "X-Team=a"},
		{"ANTHROPIC_API_KEY=k ANTHROPIC_CUSTOM_HEADERS=x-team:a", Choice{BaseURL: "http://localhost:9", Model: "claude-opus-5"}, ""},
		{"OPENAI_API_KEY=k OPENAI_CUSTOM_HEADERS=x-team:a OPENAI_ORG_ID=o", Choice{}, "Authorization=Bearer k OpenAI-Organization=o X-Team=a"},
		{"OPENAI_API_KEY=k OPENAI_CUSTOM_HEADERS=x-team:a", Choice{BaseURL: "http://localhost:9", Model: "gpt-5"}, ""},
		{"OPENAI_CUSTOM_HEADERS=x-team:a", Choice{BaseURL: "http://localhost:9", Model: "gpt-5"}, ""},
		{"OPENAI_CUSTOM_HEADERS=x-team:a", Choice{Provider: "openai", APIKey: "k"}, "Authorization=Bearer k"},
		{"GOOGLE_API_KEY=g GEMINI_API_KEY=k", Choice{}, "X-Goog-Api-Key=k"},
		{"ANTHROPIC_AUTH_TOKEN=t", Choice{Provider: "anthropic", APIKey: "k"}, "X-Api-Key=k"},
		{"ANTHROPIC_AUTH_TOKEN=t", Choice{BaseURL: "http://localhost:9", Model: "claude-opus-5"}, ""},
		{"OPENAI_API_KEY=k OPENAI_PROJECT_ID=p", Choice{}, "Authorization=Bearer k OpenAI-Project=p"},
		{"GOOGLE_API_KEY=g", Choice{Provider: "google"}, "X-Goog-Api-Key=g"},
		{"GOOGLE_API_KEY=g DEEPSEEK_API_KEY=d", Choice{}, "Authorization=Bearer d"},
	} {
		var server pt.Canned
		pt.Send(t, setup{env: c.env}.mustResolve(t, &server, c.Choice), pt.Hello())
		var sent []string
		for _, name := range []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "OpenAI-Project", "OpenAI-Organization", "X-Team"} {
			if value := server.Request.Header.Get(name); value != "" {
				sent = append(sent, name+"="+value)
			}
		}
		if got := strings.Join(sent, " "); got != c.want {
			t.Errorf("%+v: sent %s", c, got)
		}
	}
}

func TestEachLineOfCustomHeadersIsOne(t *testing.T) {
	env := map[string]string{"ANTHROPIC_API_KEY": "k", "ANTHROPIC_CUSTOM_HEADERS": "X-Team: $a b\r\nno colon\n X-Token : hush-hush-hush\n"}
	r, err := Load(Options{Getenv: func(name string) string { return env[name] }})
	if err != nil {
		t.Fatal(err)
	}
	a, _ := r.access(r.source("anthropic"), description{}, Choice{})
	got, err := a.fetch(t.Context())
	if want := map[string]string{"X-Team": "$a b", "X-Token": "hush-hush-hush"}; err != nil || !maps.Equal(got.headers, want) {
		t.Errorf("got %q, %v", got.headers, err)
	}
	if secrets := r.knownSecrets(); !slices.Contains(secrets, "hush-hush-hush") || slices.Contains(secrets, "$a b") {
		t.Errorf("the secrets are %q", secrets)
	}
}
