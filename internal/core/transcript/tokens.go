package transcript

import (
	"github.com/midturn/midturn/internal/core/compact"
	"github.com/midturn/midturn/llm"
)

// count is the size in tokens of the first seen items.
type count struct{ seen, tokens int }

// Tokens returns the size of the context: what the provider counted for its
// last reply, plus an estimate of what has come since.
func (c *Conversation) Tokens() int {
	for i := len(c.items) - 1; i >= c.count.seen && c.items[i].Entry.Index > c.rewritten; i-- {
		if counted := c.items[i].Message.Usage.Total(); counted > 0 && c.items[i].Message.Role == llm.Assistant && !c.items[i].Failed() {
			c.count = count{i + 1, counted}
			break
		}
	}
	for ; c.count.seen < len(c.items); c.count.seen++ {
		if it := c.items[c.count.seen]; it.Sent() {
			c.count.tokens += compact.Estimate(it.Message)
		}
	}
	return c.count.tokens
}
