package midturn_test

import (
	"strings"
	"testing"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm"
)

func TestAStreamThatIsCutCountsByAnEstimate(t *testing.T) {
	long := strings.Repeat("word ", 1000) // about 1,250 tokens, at a dollar for 1,000
	for name, c := range map[string]struct {
		prompt string
		chunk  llm.Chunk
		want   midturn.Reason
	}{
		"text":            {"task", llm.Chunk{Type: llm.TextBlock, Text: long}, midturn.Limited},
		"half a call":     {"task", llm.Chunk{Type: llm.CallBlock, ToolName: "work", Text: `{"a":"` + long}, midturn.Limited},
		"the prompt":      {long, llm.Chunk{Type: llm.TextBlock, Text: "a"}, midturn.Limited},
		"a counted start": {long, llm.Chunk{Usage: &llm.Usage{Input: 10}}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
				r.info.Price = llm.Cost{Input: 1000, Output: 1000}
				r.config.Limits.Cost = 1
				r.crash(false)
				must(r.Send(ctx, midturn.Input{Text: c.prompt}))
				r.stream(c.chunk)
				r.fail(nil)
				r.sleep(time.Minute)
				wantEqual(t, "stopped", r.State().Stopped, c.want)
				wantEqual(t, "the totals have only what was reported", r.Usage().Cost.Total() < 0.1, true)

				r.crash(false)
				if c.want == midturn.Limited {
					_, err := r.Aside(ctx, "and after a restart?")
					wantError(t, err, midturn.ErrLimit)
				}
			})
		})
	}
}
