package openai

import (
	"cmp"

	"github.com/midturn/midturn/internal/provider"
	"github.com/midturn/midturn/llm"
)

// quirks is a [Compat] with every gap filled. Rules about the conversation go
// by the model, because routers pass their upstream's rules through. The names
// of parameters go by the host.
type quirks struct {
	systemRole, maxTokensField, thinkingFormat string

	official, openRouter bool // the host is OpenAI, or OpenRouter
	streamOptions        bool
	needsFinishReason    bool
	emptyTools           bool
	cacheMarks           bool

	alternate, shortIDs bool
	resultName          bool
	nonNullContent      bool
	thinkingAsText      bool
	reasoningOnCalls    bool // a reply with calls needs a reasoning_content
	reasoningOnAll      bool
	signCalls           bool // a reply's first call needs a thought signature
}

func detectQuirks(info llm.Info, c Compat) quirks {
	host := func(domains ...string) bool { return provider.OnHost(info.BaseURL, domains...) }
	model := func(names ...string) bool { return provider.Mentions(info.ID, names...) }
	mistral := provider.IsMistral(info)
	wantsReasoning := host("deepseek.com", "moonshot.ai", "moonshot.cn") ||
		model("deepseek", "kimi") && !host("groq.com", "cerebras.ai") // these two reject the field

	q := quirks{
		systemRole:        "system",
		maxTokensField:    "max_tokens",
		thinkingFormat:    cmp.Or(c.ThinkingFormat, thinkingFormat(info.BaseURL)),
		official:          host("api.openai.com"),
		openRouter:        host("openrouter.ai"),
		streamOptions:     !host("mistral.ai"),
		needsFinishReason: provider.Switch(c.FinishReason, true),
		emptyTools:        provider.Switch(c.ToolsWithToolHistory, false),
		alternate:         provider.Switch(c.AssistantAfterToolResult, mistral),
		shortIDs:          mistral,
		resultName:        provider.Switch(c.ToolResultName, mistral),
		nonNullContent:    provider.Switch(c.NonNullContent, mistral || wantsReasoning),
		thinkingAsText:    provider.Switch(c.ThinkingAsText, false),
		reasoningOnCalls:  provider.Switch(c.ReasoningContent, wantsReasoning),
		reasoningOnAll:    provider.Switch(c.ReasoningContent, host("deepseek.com") || wantsReasoning && model("deepseek")),
	}
	q.signCalls = provider.SignsCalls(info) && !q.openRouter // which signs them itself
	q.cacheMarks = c.CacheControlFormat == "anthropic" || c.CacheControlFormat == "" && q.openRouter && model("anthropic/")
	if provider.Switch(c.DeveloperRole, q.official) && len(info.ThinkingLevels) > 0 {
		q.systemRole = "developer"
	}
	if q.official || host("openai.azure.com") {
		q.maxTokensField = "max_completion_tokens"
	}
	q.maxTokensField = cmp.Or(c.MaxTokensField, q.maxTokensField)
	return q
}

func thinkingFormat(baseURL string) string {
	switch {
	case provider.OnHost(baseURL, "openrouter.ai"):
		return "openrouter"
	case provider.OnHost(baseURL, "deepseek.com"):
		return "deepseek"
	case provider.OnHost(baseURL, "z.ai", "bigmodel.cn", "moonshot.ai", "moonshot.cn"):
		return "zai"
	case provider.OnHost(baseURL, "aliyuncs.com"):
		return "qwen"
	case provider.OnHost(baseURL, "together.ai", "together.xyz"):
		return "together"
	}
	return "openai"
}
