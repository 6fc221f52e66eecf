// Package wait has the waits that a context ends.
package wait

import (
	"context"
	"time"
)

// For waits until done is closed. If ctx ends first, it returns the cause.
func For(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Sleep reports whether d has passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Outlast reports whether a change is done soon after its caller's context
// has ended, at the latest. A healthy store needs less, and then the caller learns the outcome.
func Outlast(ctx context.Context, done <-chan struct{}) bool {
	if For(ctx, done) == nil {
		return true
	}
	select {
	case <-done:
		return true
	case <-time.After(250 * time.Millisecond):
		return false
	}
}
