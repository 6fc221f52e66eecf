package app

import (
	"context"
	"errors"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/asks"
)

// RuleFor returns the rule that would let a call run without its approval, or "" if none would.
func (a *App) RuleFor(ctx context.Context, call midturn.RunningCall) string {
	if call.Ask == nil || call.Ask.Kind != midturn.ForApproval {
		return ""
	}
	rules := a.Session().rules
	for _, ext := range rules.Extensions() {
		// An ask has the titles of all who ask. With more than the rules' own, a hook would go on asking.
		own, asked := errors.AsType[*asks.Ask](ext.BeforeCall(ctx, a.Session().Session, call.Call))
		if !asked || own.Title != call.Ask.Title {
			continue
		}
		if rule, ok := rules.Suggest(call.Call); ok {
			return rule
		}
	}
	return ""
}
