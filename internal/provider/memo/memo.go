// Package memo lets a provider keep its encoding of a conversation from one
// request to the next, so that each message is encoded once.
//
// A Model serves many sessions, so the memory belongs to the session, and
// travels in the request's context. It is only ever a saving.
package memo

import (
	"context"
	"sync"
)

// Slot holds one value for one conversation.
type Slot struct {
	mu           sync.Mutex // a wrapping Model may send several requests at once
	owner, value any
}

type key struct{}

// With returns a context that carries slot.
func With(ctx context.Context, slot *Slot) context.Context {
	return context.WithValue(ctx, key{}, slot)
}

// Take removes and returns what owner last put in the context's slot, or a
// zero T. A provider passes itself as the owner.
func Take[T any, O comparable](ctx context.Context, owner O) T {
	var value T
	if slot, _ := ctx.Value(key{}).(*Slot); slot != nil {
		slot.mu.Lock()
		defer slot.mu.Unlock()
		if slot.owner == owner {
			value, _ = slot.value.(T)
			slot.owner, slot.value = nil, nil
		}
	}
	return value
}

// Put keeps value for owner's next request, if the context has a slot.
func Put[T any, O comparable](ctx context.Context, owner O, value T) {
	if slot, _ := ctx.Value(key{}).(*Slot); slot != nil {
		slot.mu.Lock()
		defer slot.mu.Unlock()
		slot.owner, slot.value = owner, value
	}
}
