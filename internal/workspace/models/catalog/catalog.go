// Package catalog lists the models of hosted services, with their bounds and prices.
//
// The data is that of catwalk (https://github.com/charmbracelet/catwalk), under the
// LICENSE beside it, at the version in VERSION. scripts/catalog renews it. Each
// provider has a file of its own, so that a launch decodes only the one it needs.
package catalog

import (
	"embed"

	"github.com/midturn/midturn/internal/base/jsonx"
)

//go:embed *.json
var files embed.FS

// Model is one model of a provider. Prices are dollars for a million tokens.
type Model struct {
	ID            string   `json:"id"`
	Name          string   `json:"name"`
	ContextWindow int      `json:"context_window"`
	MaxTokens     int      `json:"default_max_tokens"`
	Images        bool     `json:"supports_attachments,omitzero"`
	Reasons       bool     `json:"can_reason,omitzero"`
	Levels        []string `json:"reasoning_levels,omitzero"`
	Input         float64  `json:"cost_per_1m_in"`
	Output        float64  `json:"cost_per_1m_out"`
	CachedIn      float64  `json:"cost_per_1m_in_cached,omitzero"`
	CachedOut     float64  `json:"cost_per_1m_out_cached,omitzero"`
}

// Models returns the models of the provider with this id in catwalk, if the catalog has it.
func Models(provider string) (models []Model) {
	data, _ := files.ReadFile(provider + ".json")
	_ = jsonx.Unmarshal(data, &models) // a test reads every file
	return models
}

// CachePrices sorts the two cache prices by size, since catwalk keeps them in
// either order: a read is cheaper than plain input, and a write dearer.
func (m Model) CachePrices() (read, write float64) {
	read, write = m.Input, m.Input
	for _, price := range []float64{m.CachedIn, m.CachedOut} {
		if price > 0 && price != m.Output {
			read, write = min(read, price), max(write, price)
		}
	}
	return read, write
}
