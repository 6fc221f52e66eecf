package models

import (
	"slices"
	"strings"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/provider"
	"github.com/midturn/midturn/llm"
)

// loadCatalog returns the models of each provider in catwalk's catalog, which is
// compiled in. Decoding it takes as long as the whole rest of a start.
func loadCatalog() map[string][]entry {
	catalog := map[string][]entry{}
	for _, p := range embedded.GetAll() {
		for _, m := range p.Models {
			catalog[string(p.ID)] = append(catalog[string(p.ID)], catalogEntry(p.ID, m))
		}
	}
	return catalog
}

func catalogEntry(from catwalk.InferenceProvider, m catwalk.Model) entry {
	e := entry{
		ID: m.ID, Name: m.Name, Reasoning: new(m.CanReason), Input: []string{"text"},
		ContextWindow: new(float64(m.ContextWindow)), MaxTokens: new(float64(m.DefaultMaxTokens)),
		Cost: catalogCost(m),
	}
	if m.SupportsImages {
		e.Input = append(e.Input, "image")
	}
	e.Levels = map[llm.Thinking]*string{}
	for _, level := range llmx.Levels()[1:] {
		if slices.Contains(m.ReasoningLevels, string(level)) {
			e.Levels[level] = new(string(level))
		} else if len(m.ReasoningLevels) > 0 {
			e.Levels[level] = nil
		}
	}
	if slices.Contains(m.ReasoningLevels, "none") {
		e.Levels[llm.ThinkingOff] = new("none")
	} else if from == catwalk.InferenceProviderOpenAI || alwaysThinks(m.ID) {
		e.Levels[llm.ThinkingOff] = nil
	}
	return e
}

// alwaysThinks knows the models that reject a request not to think.
func alwaysThinks(id string) bool {
	if provider.Mentions(id, "gemini") {
		return !provider.Mentions(id, "gemini-2.5-flash")
	}
	name := id[strings.LastIndex(id, "/")+1:]
	return provider.Mentions(name, "fable", "mythos", "thinking", "gpt-5", "gpt-oss", "grok", "deepseek-r1", "minimax", "kimi-k3", "kimi-k2.7") ||
		strings.HasPrefix(name, "o3") || strings.HasPrefix(name, "o4")
}

// isNewerFlagship knows the families of which every model that the catalog has yet to learn of thinks.
func isNewerFlagship(id string) bool {
	return provider.Mentions(id, "claude-", "gpt-5", "gpt-6", "gemini-3", "gemini-4") && !provider.Mentions(id, "claude-3", "-chat")
}

// catalogCost sorts the two cache prices by size, since the catalog keeps
// them in either order: a read is cheaper than plain input, and a write dearer.
func catalogCost(m catwalk.Model) cost {
	read, write := m.CostPer1MIn, m.CostPer1MIn
	for _, price := range []float64{m.CostPer1MInCached, m.CostPer1MOutCached} {
		if price > 0 && price != m.CostPer1MOut {
			read, write = min(read, price), max(write, price)
		}
	}
	return cost{Input: new(m.CostPer1MIn), Output: new(m.CostPer1MOut), CacheRead: new(read), CacheWrite: new(write)}
}
