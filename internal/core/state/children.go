package state

import (
	"cmp"
	"iter"
	"slices"

	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/core/transcript"
)

// Children knows the session's sub-agents, on whichever branch they were started.
type Children struct {
	list []*Child // in call order
	// byID has each under its own id, and under that of every call that was handed to it.
	byID map[string]*Child
}

// Child is what a parent's journal says of a child.
type Child struct {
	child.Spec
	// CallID names the call that started it, and Ordinal is that call's.
	CallID  string
	Ordinal int
	// Tally is as much of the child's as the parent's own includes.
	Tally transcript.Tally
	// Left counts the inputs that were left in it, and below it, when it ended.
	Left int

	calls []*Call // those that were handed to it, and may be open
}

// All returns the children in call order. The list is valid until the next change.
func (s *Children) All() []*Child { return s.list }

// Get returns the child with this id, or the one that the call with this id was handed to, or nil.
func (s *Children) Get(id string) *Child { return s.byID[id] }

func (s *Children) apply(op *transcript.Op, calls *Calls) {
	switch c := s.byID[op.Child]; {
	case op.Kind == transcript.OpReset:
		s.remove(func(*Child) bool { return true })
	case op.Kind == transcript.OpDelegate && c == nil && op.Spec != nil:
		c = &Child{Spec: *op.Spec, CallID: op.CallID, Ordinal: calls.Ordinal(op.CallID)}
		c.ID = op.Child
		i, _ := slices.BinarySearchFunc(s.list, c, func(a, b *Child) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
		s.list = slices.Insert(s.list, i, c)
		put(&s.byID, c.ID, c)
		s.apply(op, calls)
	case c == nil:
	case op.Kind == transcript.OpDelegate:
		s.byID[op.CallID] = c
		if call := calls.Get(op.CallID); call != nil && call.Child == nil {
			call.Child = c
			c.calls = append(calls.HandedTo(c), call)
		}
	case op.Kind == transcript.OpCharge && op.Charge != nil:
		c.Tally = c.Tally.Plus(op.Charge.Tally())
		c.Left = op.Left
	case op.Kind == transcript.OpDisown:
		s.remove(func(other *Child) bool { return other == c })
	}
}

func (s *Children) remove(unwanted func(*Child) bool) {
	s.list = slices.DeleteFunc(s.list, unwanted)
	for id, c := range s.byID {
		if unwanted(c) {
			c.Left = 0
			delete(s.byID, id)
		}
	}
}

// HandedTo returns the calls that wait for a child, in the order in which they were handed to it.
func (s *Calls) HandedTo(c *Child) (open []*Call) {
	for _, call := range c.calls {
		if s.byID[call.ID] == call && call.Outcome == nil && call.Prompt != "" { // with none, it was handed over on another branch
			open = append(open, call)
		}
	}
	return open
}

// FoldChildIDs returns the id of each child that a session has ever had, from those of its entries that have a Spec.
func FoldChildIDs(entries iter.Seq2[*transcript.Entry, error], sessionID string) (ids []string, _ error) {
	for e, err := range entries {
		if err != nil {
			return nil, err
		}
		if op, ok := e.Body.(*transcript.Op); ok && op.SessionID == sessionID && op.Kind == transcript.OpDelegate && op.Spec != nil {
			ids = append(ids, op.Child)
		}
	}
	return ids, nil
}
