package provider

import (
	"github.com/midturn/midturn/llm"
)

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
