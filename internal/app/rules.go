package app

import (
	"context"
	"errors"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/asks"
)

// RuleFor returns the rule that would let a call run without its approval, or "" if none would.
func (s *Session) RuleFor(ctx context.Context, call midturn.RunningCall) string {
	if call.Ask == nil || call.Ask.Kind != midturn.ForApproval {
		return ""
	}
	for _, ext := range s.Rules.Extensions() {
		// An ask has the titles of all who ask. With more than the rules' own, a hook would go on asking.
		own, asked := errors.AsType[*asks.Ask](ext.BeforeCall(ctx, s.served.Session, call.Call))
		if !asked || own.Title != call.Ask.Title {
			continue
		}
		if rule, ok := s.Rules.Suggest(call.Call); ok {
			return rule
		}
	}
	return ""
}
