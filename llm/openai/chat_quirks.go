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
	mistral := host("mistral.ai") || model("mistral", "mixtral", "ministral", "magistral", "devstral", "codestral", "pixtral", "voxtral")
	wantsReasoning := host("deepseek.com", "moonshot.ai", "moonshot.cn") ||
		model("deepseek", "kimi") && !host("groq.com", "cerebras.ai") // these two reject the field

	q := quirks{
		systemRole:        "system",
		maxTokensField:    "max_tokens",
		thinkingFormat:    cmp.Or(c.ThinkingFormat, thinkingFormat(info.BaseURL)),
		official:          host("api.openai.com"),
		openRouter:        host("openrouter.ai"),
		streamOptions:     !host("mistral.ai"),
		needsFinishReason: or(c.FinishReason, true),
		emptyTools:        or(c.ToolsWithToolHistory, false),
		alternate:         or(c.AssistantAfterToolResult, mistral),
		shortIDs:          mistral,
		resultName:        or(c.ToolResultName, mistral),
		nonNullContent:    or(c.NonNullContent, mistral || wantsReasoning),
		thinkingAsText:    or(c.ThinkingAsText, false),
		reasoningOnCalls:  or(c.ReasoningContent, wantsReasoning),
		reasoningOnAll:    or(c.ReasoningContent, host("deepseek.com") || wantsReasoning && model("deepseek")),
	}
	q.signCalls = model("gemini") && !model("gemini-1", "gemini-2") && !q.openRouter
	q.cacheMarks = c.CacheControlFormat == "anthropic" || c.CacheControlFormat == "" && q.openRouter && model("anthropic/")
	if or(c.DeveloperRole, q.official) && len(info.ThinkingLevels) > 0 {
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
