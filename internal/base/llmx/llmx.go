// Package llmx holds what several layers need of llm's types, and no user does.
package llmx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn/llm"
)

// Name returns the name by which users choose a model.
func Name(model llm.Info) string { return model.Provider + "/" + model.ID }

// Levels returns every thinking level, lowest first.
func Levels() []llm.Thinking {
	return []llm.Thinking{llm.ThinkingOff, llm.ThinkingMinimal, llm.ThinkingLow, llm.ThinkingMedium, llm.ThinkingHigh, llm.ThinkingXHigh, llm.ThinkingMax}
}

// Nearest returns the model's level that is nearest to the one asked for, and the
// higher of two as near. A wish to think is never met by "off". The result is
// empty if nothing was asked or the model does not think.
func Nearest(model llm.Info, asked llm.Thinking) llm.Thinking {
	levels := Levels()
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

// Says reports whether a block is a call, or text that is not blank. Providers
// reject a reply with no such block, and thinking that none follows.
func Says(b llm.Block) bool {
	return b.Type == llm.CallBlock || b.Type == llm.TextBlock && strings.TrimSpace(b.Text) != ""
}

// Text is [llm.Message.Text] for content that is in no message, such as a result's.
func Text(content []llm.Block) string { return (&llm.Message{Content: content}).Text() }

// Images returns the images in a message.
func Images(m *llm.Message) (images []llm.Image) {
	for _, block := range m.Content {
		if block.Image != nil {
			images = append(images, *block.Image)
		}
	}
	return images
}

// CheckRequired returns an error if a request requires a tool that it does not offer.
func CheckRequired(req *llm.Request) error {
	fits := func(spec llm.ToolSpec) bool { return req.RequireTool == llm.AnyTool || req.RequireTool == spec.Name }
	if req.RequireTool != "" && !slices.ContainsFunc(req.Tools, fits) {
		return fmt.Errorf("the request requires the tool %.100q, and offers no such tool: name one of its Tools in RequireTool", req.RequireTool)
	}
	return nil
}

// Sum returns two usages together.
func Sum(a, b llm.Usage) llm.Usage { return Combine(a, b, Add, Add) }

// Add is the way of [Combine] that makes a sum.
func Add[N int | float64](a, b N) N { return a + b }

// Combine makes one usage of two, field by field.
func Combine(a, b llm.Usage, count func(a, b int) int, dollars func(a, b float64) float64) llm.Usage {
	return llm.Usage{
		Input: count(a.Input, b.Input), Output: count(a.Output, b.Output),
		CacheRead: count(a.CacheRead, b.CacheRead), CacheWrite: count(a.CacheWrite, b.CacheWrite),
		Cost: llm.Cost{
			Input: dollars(a.Cost.Input, b.Cost.Input), Output: dollars(a.Cost.Output, b.Cost.Output),
			CacheRead: dollars(a.Cost.CacheRead, b.Cost.CacheRead), CacheWrite: dollars(a.Cost.CacheWrite, b.Cost.CacheWrite),
		},
	}
}

// Failed reports whether m is a reply that failed or was aborted.
func Failed(m *llm.Message) bool {
	return m.StopReason == llm.StopError || m.StopReason == llm.StopAborted
}

const turnNoteTag = "turn-note>"

// TurnNote returns the content of a user message that tells the model what happened before the next one.
func TurnNote(text string) []llm.Block {
	return llm.Text("<" + turnNoteTag + text + "</" + turnNoteTag)
}

// IsTurnNote reports whether m is such a message, and not an input that only looks like one.
func IsTurnNote(m *llm.Message) bool {
	return m.Role == llm.User && m.InputID == "" && len(m.Content) == 1 && strings.HasPrefix(m.Content[0].Text, "<"+turnNoteTag)
}
