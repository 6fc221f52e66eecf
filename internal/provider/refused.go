package provider

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/midturn/midturn/internal/provider/memo"
	"github.com/midturn/midturn/llm"
)

// refusedImages holds the images of requests that the server rejected for an image.
// They stay in their conversation, and would fail every later request too.
type refusedImages struct {
	images sync.Map // of weak.Pointer[llm.Image], so that it keeps none alive
}

// noteRefusedImages learns from a failed request, and adds the fix to its error.
func (c *Client) noteRefusedImages(ctx context.Context, sent []*llm.Message, err error) {
	e, ok := errors.AsType[*llm.Error](err)
	if !ok || e.Kind != llm.Rejected || !Mentions(e.Message, "image", "multimodal", "support vision") {
		return
	}
	found := false
	for _, m := range sent {
		for _, b := range m.Content {
			if b.Image != nil && !c.refused.has(b) {
				c.refused.images.Store(weak.Make(b.Image), nil)
				found = true
			}
		}
	}
	if found {
		memo.Take[*encoded](ctx, c) // which has them in it
		e.Message = strings.TrimRight(e.Message, ".") + ". Go on, and the images so far are left out; or choose a model that takes them"
	}
}

func (r *refusedImages) has(b llm.Block) bool {
	if b.Image == nil {
		return false
	}
	_, refused := r.images.Load(weak.Make(b.Image))
	return refused
}

// replaceIn returns m, or a copy with a note for each refused image.
func (r *refusedImages) replaceIn(m *llm.Message) *llm.Message {
	if !slices.ContainsFunc(m.Content, r.has) {
		return m
	}
	replaced := *m
	replaced.Content = slices.Clone(m.Content)
	for i, b := range m.Content {
		if r.has(b) {
			replaced.Content[i] = imageNote("the server refused it")
		}
	}
	return &replaced
}
