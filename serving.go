package midturn

import (
	"context"

	"github.com/midturn/midturn/internal/core/live"
)

type sessionKey struct{}

// Serving tells a tool, a model or a hook whom it works for: the session, and the inputs that were
// delivered and have no answer yet, oldest first. For a call they are those of its turn, also once it is a job.
//
// It returns nil for a context that is not from a session. That of an input handler or a command is its sender's.
func Serving(ctx context.Context) (s *Session, inputs []Accepted) {
	if s, _ = ctx.Value(sessionKey{}).(*Session); s == nil {
		return nil, nil
	}
	s.store.Lock()
	defer s.store.Unlock()
	if call, ok := ctx.Value(live.WorkKey{}).(*live.Call); ok {
		return s, s.acceptedLocked(call.Serves)
	}
	return s, s.acceptedLocked(s.state.Conversation.Unanswered())
}
