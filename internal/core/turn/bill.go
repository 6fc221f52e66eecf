package turn

import (
	"context"
	"errors"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/compact"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/llm"
)

// Bill says how far the reply's usage covers a request, given the error that ended its stream. One that
// was cut gets an estimate, since most providers tell the usage only at the end. So does one for which they tell none.
func (r *Reply) Bill(ctx context.Context, req *llm.Request, err error) transcript.Bill {
	switch whole := err == nil || errors.As(err, new(llmx.Whole)); {
	case whole && r.usage == llm.Usage{}:
		return transcript.Bill{Coverage: transcript.Whole, Estimate: r.estimate(req)}
	case whole:
		return transcript.Bill{Coverage: transcript.Whole}
	}
	nothingCame := len(r.blocks) == 0 && r.usage == llm.Usage{}
	failure := llmx.Failure(err)
	untaken := failure.Status >= 400 || failure.Kind != llm.Transient || errors.As(err, new(llmx.Unsent))
	if nothingCame && ctx.Err() == nil && untaken {
		return transcript.Bill{Coverage: transcript.Refused}
	}
	return transcript.Bill{Coverage: transcript.Partial, Estimate: r.estimate(req)}
}

// estimate returns the dollars that the usage so far leaves out.
func (r *Reply) estimate(req *llm.Request) float64 {
	output := 0
	for _, b := range r.blocks {
		output += compact.Estimate(&llm.Message{Content: llm.Text(string(b.text))})
	}
	estimate := float64(max(output-r.usage.Output, 0)) * r.info.Price.Output / 1e6
	if r.usage.Total() == r.usage.Output && r.info.Price.Input != 0 {
		prompt := compact.SizeOf(req.Messages).Total(compact.Preamble(req.System, req.Tools))
		estimate += float64(prompt) * r.info.Price.Input / 1e6
	}
	return estimate
}
