package app

import (
	"slices"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/workspace/permissions"
)

// RuleFor returns the rule that would let a call run without its approval, or "" if none would.
func (s *Session) RuleFor(call midturn.RunningCall) string {
	onlyRulesAsk := store.Read(private.Of(s).Store, func(s *state.State) bool {
		c := s.Calls.Get(call.Call.ID)
		return c != nil && c.Ask != nil && c.Ask.Kind == asks.Approval && !slices.ContainsFunc(c.Ask.By, func(name string) bool { return name != permissions.Name })
	})
	if !onlyRulesAsk { // another hook would go on asking
		return ""
	}
	rule, _ := s.Rules.Suggest(call.Call)
	return rule
}
