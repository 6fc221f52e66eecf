// Package private lets midturn's own packages reach what a public type does not
// export. An exported name is promised for good, and these must stay free to change.
package private

// Value is embedded in the type that has something to keep from its users. Its
// one method is unexported, so only [Of] can call it.
type Value[T any] struct{ inside T }

// New returns the value to embed.
func New[T any](inside T) Value[T] { return Value[T]{inside} }

func (v Value[T]) open() T { return v.inside }

// Var is a [Value] that can be replaced.
type Var[T any] struct{ inside T }

func (v *Var[T]) open() *T { return &v.inside }

// Has is whatever embeds a private T.
type Has[T any] interface{ open() T }

// Of returns what is private. For a session's, see internals.go in the root package.
func Of[T any](public Has[T]) T { return public.open() }
