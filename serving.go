package midturn

import (
	"context"
	"slices"

	"github.com/midturn/midturn/internal/core/live"
)

type sessionKey struct{}

// Serving tells a tool, a model or a hook whom it works for: the session, and the inputs that were
// delivered and have no answer yet, oldest first. For a call they are those of its turn, also once it is a job.
// In a sub-agent, those that its parent's call serves stand in place of the parent's prompts.
//
// It returns nil for a context that is not from a session. That of an input handler or a command is its sender's.
func Serving(ctx context.Context) (s *Session, inputs []Accepted) {
	if s, _ = ctx.Value(sessionKey{}).(*Session); s == nil {
		return nil, nil
	}
	s.store.Lock()
	defer s.store.Unlock()
	if call, ok := ctx.Value(live.WorkKey{}).(*live.Call); ok {
		return s, s.servedLocked(call.Serves)
	}
	return s, s.servedLocked(s.state.Conversation.Unanswered())
}

func (s *Session) servedLocked(ids []string) (inputs []Accepted) {
	if s.ward == nil {
		return s.acceptedLocked(ids)
	}
	if list := s.ward.callsLocked(); len(list) > 0 {
		inputs = s.ward.parent.servedLocked(list[0].Serves)
	}
	own := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return s.state.Inputs.Get(id).FromParent })
	return append(inputs, s.acceptedLocked(own)...)
}
