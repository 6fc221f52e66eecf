package models

import (
	"net"
	"slices"
	"strings"
)

// The wire formats, by the names that models.json and session files use.
const (
	chatAPI      = "openai-completions"
	responsesAPI = "openai-responses"
	anthropicAPI = "anthropic-messages"
	geminiAPI    = "google-generative-ai"
)

// service is a provider that midturn knows without being told.
type service struct {
	id, alias    string // Pi's name for it, and another that people use
	api          string // Chat Completions if empty
	baseURL      string
	baseURLVar   string // replaces baseURL, as it does for the service's own tools
	keyVars      string // separated by spaces
	catalogID    string
	defaultModel string
	keyless      bool
	// byName keeps a key that is often set for another purpose from choosing the service.
	byName bool
}

// services lists the built-in providers. With no choice made, the first whose key is set is used.
func services() []service {
	return []service{
		{id: "anthropic", api: anthropicAPI, baseURL: "https://api.anthropic.com", baseURLVar: "ANTHROPIC_BASE_URL", keyVars: "ANTHROPIC_API_KEY", catalogID: "anthropic", defaultModel: "claude-sonnet-5"},
		{id: "openai", api: responsesAPI, baseURL: "https://api.openai.com/v1", baseURLVar: "OPENAI_BASE_URL", keyVars: "OPENAI_API_KEY", catalogID: "openai", defaultModel: "gpt-5.6-sol"},
		{id: "google", alias: "gemini", api: geminiAPI, baseURL: "https://generativelanguage.googleapis.com/v1beta", baseURLVar: "GOOGLE_GEMINI_BASE_URL", keyVars: "GEMINI_API_KEY", catalogID: "gemini", defaultModel: "gemini-3.1-pro-preview-customtools"},
		{id: "deepseek", baseURL: "https://api.deepseek.com/v1", keyVars: "DEEPSEEK_API_KEY", catalogID: "deepseek", defaultModel: "deepseek-v4-pro"},
		{id: "dashscope", alias: "qwen", baseURL: "https://dashscope.aliyuncs.com/compatible-mode/v1", keyVars: "DASHSCOPE_API_KEY", catalogID: "alibaba-singapore", defaultModel: "qwen3.6-plus"},
		{id: "dashscope-intl", alias: "alibaba-singapore", baseURL: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", keyVars: "DASHSCOPE_API_KEY", catalogID: "alibaba-singapore", defaultModel: "qwen3.6-plus", byName: true},
		{id: "openrouter", baseURL: "https://openrouter.ai/api/v1", keyVars: "OPENROUTER_API_KEY", catalogID: "openrouter", defaultModel: "anthropic/claude-sonnet-5"},
		{id: "moonshotai", alias: "moonshot", baseURL: "https://api.moonshot.ai/v1", keyVars: "MOONSHOT_API_KEY", catalogID: "moonshot", defaultModel: "kimi-k3"},
		{id: "moonshotai-cn", baseURL: "https://api.moonshot.cn/v1", keyVars: "MOONSHOT_API_KEY", catalogID: "moonshot", defaultModel: "kimi-k3", byName: true},
		{id: "kimi-coding", api: anthropicAPI, baseURL: "https://api.kimi.com/coding", keyVars: "KIMI_API_KEY", catalogID: "kimi-coding", defaultModel: "kimi-for-coding"},
		{id: "zai", baseURL: "https://api.z.ai/api/coding/paas/v4", keyVars: "ZAI_API_KEY", catalogID: "zai", defaultModel: "glm-5.2"},
		{id: "zai-coding-cn", baseURL: "https://open.bigmodel.cn/api/coding/paas/v4", keyVars: "ZAI_CODING_CN_API_KEY", catalogID: "zhipu-coding", defaultModel: "glm-5.2"},
		{id: "zhipu", baseURL: "https://open.bigmodel.cn/api/paas/v4", keyVars: "ZHIPU_API_KEY ZHIPUAI_API_KEY", catalogID: "zhipu", defaultModel: "glm-4.7"},
		{id: "minimax", api: anthropicAPI, baseURL: "https://api.minimax.io/anthropic", keyVars: "MINIMAX_API_KEY", catalogID: "minimax", defaultModel: "MiniMax-M2.7"},
		{id: "minimax-cn", api: anthropicAPI, baseURL: "https://api.minimaxi.com/anthropic", keyVars: "MINIMAX_CN_API_KEY", catalogID: "minimax-china", defaultModel: "MiniMax-M2.7"},
		{id: "mistral", baseURL: "https://api.mistral.ai/v1", keyVars: "MISTRAL_API_KEY", defaultModel: "mistral-medium-latest"},
		{id: "xai", baseURL: "https://api.x.ai/v1", keyVars: "XAI_API_KEY", catalogID: "xai", defaultModel: "grok-4.5"},
		{id: "groq", baseURL: "https://api.groq.com/openai/v1", keyVars: "GROQ_API_KEY", catalogID: "groq", defaultModel: "qwen/qwen3-32b"},
		{id: "cerebras", baseURL: "https://api.cerebras.ai/v1", keyVars: "CEREBRAS_API_KEY", catalogID: "cerebras", defaultModel: "gpt-oss-120b"},
		{id: "fireworks", baseURL: "https://api.fireworks.ai/inference/v1", keyVars: "FIREWORKS_API_KEY", catalogID: "fireworks", defaultModel: "accounts/fireworks/models/deepseek-v4-pro-0813"},
		{id: "baseten", baseURL: "https://inference.baseten.co/v1", keyVars: "BASETEN_API_KEY", catalogID: "baseten", defaultModel: "zai-org/GLM-5.3"},
		{id: "vercel-ai-gateway", alias: "vercel", baseURL: "https://ai-gateway.vercel.sh/v1", keyVars: "AI_GATEWAY_API_KEY", catalogID: "vercel", defaultModel: "anthropic/claude-sonnet-5"},
		{id: "huggingface", baseURL: "https://router.huggingface.co/v1", keyVars: "HF_TOKEN", catalogID: "huggingface", defaultModel: "Qwen/Qwen3.8-27B:cerebras", byName: true},
		{id: "together", baseURL: "https://api.together.xyz/v1", keyVars: "TOGETHER_API_KEY", byName: true},
		{id: "nvidia", baseURL: "https://integrate.api.nvidia.com/v1", keyVars: "NVIDIA_API_KEY", byName: true},

		{id: "ollama", baseURL: "http://localhost:11434/v1", baseURLVar: "OLLAMA_HOST", keyless: true},
		{id: "llama.cpp", alias: "llama-cpp", baseURL: "http://localhost:8080/v1", keyVars: "LLAMA_API_KEY", keyless: true},
		{id: "lmstudio", alias: "lm-studio", baseURL: "http://localhost:1234/v1", keyless: true},
		{id: "vllm", baseURL: "http://localhost:8000/v1", keyVars: "VLLM_API_KEY", keyless: true},
	}
}

func findService(name string) (service, bool) {
	all := services()
	if i := slices.IndexFunc(all, func(s service) bool { return s.named(name) }); i >= 0 {
		return all[i], true
	}
	return service{}, false
}

func (s *service) named(name string) bool {
	return name != "" && (strings.EqualFold(s.id, name) || strings.EqualFold(s.alias, name))
}

// movedTo returns the base URL that the environment gives the service, if it gives one.
func (s *service) movedTo(getenv func(string) string) string {
	if s.baseURLVar == "" {
		return ""
	}
	url := strings.TrimRight(strings.TrimSpace(getenv(s.baseURLVar)), "/")
	switch {
	case url == "":
	case s.baseURLVar == "OLLAMA_HOST": // it may lack the scheme and the port
		if !strings.Contains(url, "://") {
			if _, _, err := net.SplitHostPort(url); err != nil {
				url += ":11434"
			}
			url = "http://" + url
		}
		return strings.TrimSuffix(url, "/v1") + "/v1"
	case s.api == geminiAPI:
		return strings.TrimSuffix(url, "/v1beta") + "/v1beta"
	}
	return url
}
