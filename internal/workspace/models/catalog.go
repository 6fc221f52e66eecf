package models

import (
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/provider"
	"github.com/midturn/midturn/internal/workspace/models/catalog"
	"github.com/midturn/midturn/llm"
)

// loadCatalog returns the models of one provider of the catalog.
func loadCatalog(id string) (list []entry) {
	for _, m := range catalog.Models(id) {
		list = append(list, catalogEntry(id, m))
	}
	return list
}

func catalogEntry(from string, m catalog.Model) entry {
	read, write := m.CachePrices()
	e := entry{
		ID: m.ID, Name: m.Name, Reasoning: new(m.Reasons), Input: []string{"text"},
		ContextWindow: new(float64(m.ContextWindow)), MaxTokens: new(float64(m.MaxTokens)),
		Cost: cost{Input: new(m.Input), Output: new(m.Output), CacheRead: new(read), CacheWrite: new(write)},
	}
	if m.Images {
		e.Input = append(e.Input, "image")
	}
	e.Levels = map[llm.Thinking]*string{}
	for _, level := range llmx.Levels()[1:] {
		if slices.Contains(m.Levels, string(level)) {
			e.Levels[level] = new(string(level))
		} else if len(m.Levels) > 0 {
			e.Levels[level] = nil
		}
	}
	if slices.Contains(m.Levels, "none") {
		e.Levels[llm.ThinkingOff] = new("none")
	} else if from == "openai" || alwaysThinks(m.ID) {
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
