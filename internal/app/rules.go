package app

import (
	"context"
	"slices"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/workspace/permissions"
)

// RuleFor returns the rule that would let a call run without its approval, or "" if none would.
func (s *Session) RuleFor(call midturn.RunningCall) string {
	ctx, release := context.WithCancel(context.Background())
	defer release()
	asker := s.Session.Session
	id, names, inChild := strings.Cut(call.Call.ID, child.Mark)
	if inChild {
		var err error
		if asker, err = s.Child(ctx, s.ID+child.Mark+names); err != nil {
			return ""
		}
	}
	onlyRulesAsk := store.Read(private.Of(asker).Store, func(s *state.State) bool {
		c := s.Calls.Get(id)
		return c != nil && c.Ask != nil && c.Ask.Kind == asks.Approval && !slices.ContainsFunc(c.Ask.By, func(name string) bool { return name != permissions.Name })
	})
	if !onlyRulesAsk { // another hook would go on asking
		return ""
	}
	rule, _ := s.Guard.Suggest(asker, call.Call)
	return rule
}
