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

// Grants returns the rules that would each let a call run without its approval: see [permissions.Guard.Suggest].
func (s *Session) Grants(call midturn.RunningCall) []permissions.Grant {
	ctx, release := context.WithCancel(context.Background())
	defer release()
	asker, id, err := s.askerOf(ctx, call)
	if err != nil {
		return nil
	}
	onlyRulesAsk := store.Read(private.Of(asker).Store, func(s *state.State) bool {
		c := s.Calls.Get(id)
		return c != nil && c.Ask != nil && c.Ask.Kind == asks.Approval && !slices.ContainsFunc(c.Ask.By, func(name string) bool { return name != permissions.Name })
	})
	if !onlyRulesAsk { // another hook would go on asking
		return nil
	}
	return s.Guard.Suggest(asker, call.Call)
}

// Grant adds one of [Session.Grants], whose rule the user may have edited. The call still waits to be allowed.
func (s *Session) Grant(call midturn.RunningCall, grant permissions.Grant) error {
	ctx, release := context.WithCancel(context.Background())
	defer release()
	asker, _, err := s.askerOf(ctx, call)
	if err != nil {
		return err
	}
	return s.Guard.Grant(asker, call.Call, grant)
}

// Advice is [permissions.Guard.Advice] for a call in the tree.
func (s *Session) Advice(call midturn.RunningCall) string {
	ctx, release := context.WithCancel(context.Background())
	defer release()
	asker, _, err := s.askerOf(ctx, call)
	if err != nil {
		return ""
	}
	return s.Guard.Advice(asker, call.Call)
}

// askerOf returns the session in the tree that made a call, which stays open until ctx ends, and the call's id there.
func (s *Session) askerOf(ctx context.Context, call midturn.RunningCall) (_ *midturn.Session, id string, _ error) {
	id, names, inChild := strings.Cut(call.Call.ID, child.Mark)
	if !inChild {
		return s.Session.Session, id, nil
	}
	asker, err := s.Child(ctx, s.ID+child.Mark+names)
	return asker, id, err
}
