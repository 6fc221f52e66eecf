package workspace

import (
	"path"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/llm"
)

// Scoped is a model, with the thinking level that its pattern ends in.
type Scoped struct {
	llm.Info
	Thinking llm.Thinking
}

// InScope returns the models that the patterns of --models match, in the patterns' order. None match all.
func (w *Workspace) InScope(patterns []string, all []llm.Info) (list []Scoped) {
	if len(patterns) == 0 {
		patterns = []string{"*"}
	}
	for _, pattern := range patterns {
		pattern, thinking := w.Models.CutLevel(pattern)
		if !slices.ContainsFunc(all, func(m llm.Info) bool { return matches(pattern, m) }) {
			pattern = "*" + pattern + "*"
		}
		for _, m := range all {
			if matches(pattern, m) && !slices.ContainsFunc(list, func(s Scoped) bool { return s.Provider == m.Provider && s.ID == m.ID }) {
				list = append(list, Scoped{m, thinking})
			}
		}
	}
	return list
}

func matches(pattern string, m llm.Info) bool {
	flat := func(name string) string { return strings.ReplaceAll(strings.ToLower(name), "/", "\x00") } // so that * spans a slash
	byID, _ := path.Match(flat(pattern), flat(m.ID))
	byName, _ := path.Match(flat(pattern), flat(llmx.Name(m)))
	return byID || byName
}
