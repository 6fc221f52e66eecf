// Package private lets midturn's own packages call what a Session does not
// export. An exported name is promised for good, and these must stay free to change.
package private

// Door is embedded in the type that has something to keep from its users. Its
// one method is unexported, so only [Of] can open it.
type Door[T any] struct{ inside T }

// NewDoor returns a door to inside.
func NewDoor[T any](inside T) Door[T] { return Door[T]{inside} }

func (d Door[T]) open() T { return d.inside }

// Behind is whatever has a [Door] to a T.
type Behind[T any] interface{ open() T }

// Of returns what is behind a door. For a session's, see internals.go in the root package.
func Of[T any](door Behind[T]) T { return door.open() }

// Cell is a [Door] to a value that can be replaced.
type Cell[T any] struct{ inside T }

func (c *Cell[T]) open() *T { return &c.inside }
