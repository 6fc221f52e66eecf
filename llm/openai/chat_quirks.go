package openai

import (
	"cmp"
	"strings"

	"github.com/midturn/midturn/internal/provider"
	"github.com/midturn/midturn/internal/provider/rules"
	"github.com/midturn/midturn/llm"
)

// quirks is a [Compat] with every gap filled from the rules of the service and of the model's family.
type quirks struct {
	dialect                                    rules.Dialect
	systemRole, maxTokensField, thinkingFormat string

	needsFinishReason bool
	emptyTools        bool
	cacheMarks        bool
	toolStream        bool
	toolsNeedNone     bool // a request with tools must have the effort "none"

	alternate, shortIDs bool
	resultName          bool
	nonNullContent      bool
	thinkingAsText      bool
	reasoningOnCalls    bool // a reply with calls needs a reasoning_content
	reasoningOnAll      bool
	signCalls           bool // a reply's first call needs a thought signature
}

// detectQuirks is told whether the user named the provider as OpenAI, since info has that name by default.
func detectQuirks(info llm.Info, c Compat, namedOpenAI bool) quirks {
	dialect, family := rules.DialectOf(info), rules.FamilyOf(info.ID)
	var atHome rules.Family
	if family.Home == dialect.Name {
		atHome = family
	}
	mistral := rules.IsMistral(info)
	replay := max(dialect.NeedsReasoning, family.NeedsReasoning)
	if dialect.RefusesReasoning {
		replay = 0
	}
	org, _, _ := strings.Cut(info.ID, "/")
	marked := family.Claude && !dialect.AutoCaching || rules.Has(dialect.CacheMarksFor, org+"/")

	q := quirks{
		dialect:           dialect,
		systemRole:        "system",
		maxTokensField:    cmp.Or(c.MaxTokensField, dialect.MaxTokensField, "max_tokens"),
		thinkingFormat:    cmp.Or(c.ThinkingFormat, atHome.ThinkingFormat, dialect.ThinkingFormat, "openai"),
		needsFinishReason: provider.Switch(c.FinishReason, true),
		emptyTools:        provider.Switch(c.ToolsWithToolHistory, false),
		cacheMarks:        c.CacheControlFormat == "anthropic" || c.CacheControlFormat == "" && marked,
		toolStream:        atHome.ToolStream,
		toolsNeedNone:     (atHome.NeedsResponses || namedOpenAI && family.NeedsResponses) && !family.OnlyResponses && !rules.Has(family.Refuses, llm.ThinkingOff),
		alternate:         provider.Switch(c.AssistantAfterToolResult, mistral),
		shortIDs:          mistral,
		resultName:        provider.Switch(c.ToolResultName, mistral),
		nonNullContent:    provider.Switch(c.NonNullContent, mistral || replay != 0),
		thinkingAsText:    provider.Switch(c.ThinkingAsText, false),
		reasoningOnCalls:  provider.Switch(c.ReasoningContent, replay != 0),
		reasoningOnAll:    provider.Switch(c.ReasoningContent, replay == rules.OnAll),
		signCalls:         family.SignsCalls && !dialect.SignsCalls,
	}
	if provider.Switch(c.DeveloperRole, dialect.DeveloperRole) && len(info.ThinkingLevels) > 0 {
		q.systemRole = "developer"
	}
	return q
}
