package journaltest

import (
	"context"

	"github.com/midturn/midturn/journal"
)

// children checks a journal that is a [journal.Parent], and passes any other.
func children(s *subject) {
	if _, ok := s.j.(journal.Parent); !ok {
		return
	}
	s.add(synced, batch("parent", 2)...)
	first := s.child("00000000000a")
	second := s.child("00000000000b")
	first.expect("in a new child")
	first.add(synced, batch("first", 3)...)
	second.add(unsynced, batch("second", 1)...)
	first.expectKept("in a child")
	first.abandon()
	second.abandon()

	s.expectKept("in a parent")
	if err := s.call(func() error { return s.j.(journal.Parent).RemoveChild(context.Background(), "00000000000a") }); err != nil {
		s.Fatalf("RemoveChild: %v", err)
	}
	first.want = nil
	for _, c := range []*subject{first, second} {
		c.reopen()
		c.expect("in a child, once the parent was opened again and the first child removed")
		c.abandon()
	}
}

func (s *subject) child(name string) *subject {
	c := &subject{failer: s.failer, open: func() journal.Journal {
		j, err := s.j.(journal.Parent).Child(context.Background(), name)
		if err != nil {
			s.Fatalf("Child: %v", err)
		}
		return j
	}}
	c.reopen()
	return c
}
