package provider

import (
	"slices"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/llm"
)

// Clamp returns the model's level that is nearest to the one asked for, and the
// higher of two as near. A wish to think is never met by "off". The result is
// empty if nothing was asked or the model does not think.
func Clamp(model llm.Info, asked llm.Thinking) llm.Thinking {
	levels := llmx.Levels()
	at := slices.Index(levels, asked)
	if at < 0 {
		return ""
	}
	for distance := range levels {
		for _, i := range [...]int{at + distance, at - distance} {
			if (i > 0 || i == at) && i < len(levels) && slices.Contains(model.ThinkingLevels, levels[i]) {
				return levels[i]
			}
		}
	}
	return ""
}

// Budget returns the tokens that a level may think for, on APIs that count them.
func Budget(level llm.Thinking) int {
	switch level {
	case llm.ThinkingMinimal:
		return 1024
	case llm.ThinkingLow:
		return 2048
	case llm.ThinkingMedium:
		return 8192
	case llm.ThinkingHigh:
		return 16384
	case llm.ThinkingXHigh, llm.ThinkingMax:
		return 24576
	default:
		return 0
	}
}
