package app

import (
	"cmp"
	"slices"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/protocol"
)

// Reach is [protocol.Session.Reach].
func (s *Session) Reach(id string) (_ protocol.Session, release func(), _ error) {
	return s.served.Reach(id)
}

// ChildName returns the description that a descendant has from its parent, or else its id.
func (s *Session) ChildName(id string) string {
	parent, release, err := s.Reach(child.Parent(id))
	if err != nil {
		return id
	}
	defer release()
	children := parent.Children()
	if i := slices.IndexFunc(children, func(c midturn.Child) bool { return c.SessionID == id }); i >= 0 {
		return cmp.Or(children[i].Description, id)
	}
	return id
}

// Queues returns the inputs that wait in the session, and then those in its descendants, each with its SessionID. It works also after Close.
func (s *Session) Queues() []midturn.Accepted { return private.Of(s).TreeQueue() }
