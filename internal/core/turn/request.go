package turn

import (
	"fmt"
	"slices"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/base/repair"
	"github.com/midturn/midturn/llm"
)

// readable returns a request with text for each file that the model does not take.
// It is done last, since a hook or a fallback may have changed the model.
func readable(req *llm.Request, fit int, model llm.Info) *llm.Request {
	sent := req
	for i := fit; i < len(req.Messages); i++ {
		plain := llmx.FilesAsText(req.Messages[i], model.PDF)
		if plain == req.Messages[i] {
			continue
		}
		if sent == req {
			sent = new(*req)
			sent.Messages = slices.Clone(req.Messages)
		}
		sent.Messages[i] = plain
	}
	return sent
}

// meets reports whether a chunk opens the call that a request requires, or one that is repaired into it.
func meets(req *llm.Request, chunk llm.Chunk) bool {
	if chunk.Type != llm.CallBlock {
		return false
	}
	var names []string
	for _, spec := range req.Tools {
		names = append(names, spec.Name)
	}
	meant, _ := repair.ToolName(chunk.ToolName, names) // an unknown name stays as it is, and its call gets the error
	return req.RequireTool == llm.AnyTool || meant == req.RequireTool
}

// skipped returns the failure of a reply that lacks the call that its request requires.
func skipped(req *llm.Request, stop llm.StopReason) error {
	which := fmt.Sprintf("the tool %q", req.RequireTool)
	if req.RequireTool == llm.AnyTool {
		which = "a tool"
	}
	if stop == llm.StopLength { // as it would again
		return fmt.Errorf("the reply ran out of tokens before it called %s, which the request requires: allow more, or lower the thinking level", which)
	}
	return &llm.Error{Kind: llm.Transient, Message: "the model replied without calling " + which + ", which the request requires: try again, turn thinking off, or choose another model"}
}
