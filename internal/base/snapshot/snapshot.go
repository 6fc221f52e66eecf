// Package snapshot turns a value into bytes and back with all that it holds: unexported
// fields too, and what two pointers share stays shared. So a new field needs no code here.
//
// The bytes mean something only to a program whose types have the same [Format.Layout].
package snapshot

import (
	"fmt"
	"reflect"
	"strings"
	"time"
)

// Format is that of the values of type T.
type Format[T any] struct {
	// Dynamic lists the types that an interface in such a value may hold.
	Dynamic []reflect.Type
}

const (
	// maxDepth keeps a long chain of pointers from overflowing the stack.
	maxDepth = 10_000
	// Equal strings are stored once, from this length on. So are equal bytes, which nobody may then change in place.
	minShared = 64
)

// A pointer or a string is absent, follows, or is the same as an earlier one, whose number is added to earlier.
const (
	absent = iota
	follows
	earlier
)

// failure is what coding panics with, so that no step has to check the one before.
type failure struct{ error }

func failf(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = cause.error
	default:
		panic(cause)
	}
}

func isTime(t reflect.Type) bool { return t == reflect.TypeFor[time.Time]() }

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// field returns one of an addressable struct as if it were exported.
func field(v reflect.Value, i int) reflect.Value {
	f := v.Field(i)
	if f.CanSet() {
		return f
	}
	return reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Elem()
}

// Layout describes every type that a value may hold. It fails for one that cannot be stored.
func (f Format[T]) Layout() (_ string, err error) {
	defer catch(&err)
	var text strings.Builder
	seen := map[reflect.Type]bool{}
	var describe func(t reflect.Type)
	describe = func(t reflect.Type) {
		text.WriteString(" " + t.String() + " " + t.Kind().String())
		if seen[t] || isTime(t) {
			return
		}
		seen[t] = true
		switch t.Kind() {
		case reflect.Struct:
			for member := range t.Fields() {
				text.WriteString("\n" + member.Name)
				describe(member.Type)
			}
		case reflect.Map:
			describe(t.Key())
			describe(t.Elem())
		case reflect.Pointer, reflect.Slice, reflect.Array:
			describe(t.Elem())
		case reflect.Bool, reflect.Int, reflect.Int64, reflect.Uint8, reflect.Uint64, reflect.Float64, reflect.String, reflect.Interface, reflect.Func:
		default:
			failf("a snapshot cannot hold a %v", t)
		}
	}
	describe(reflect.TypeFor[T]())
	for _, t := range f.Dynamic {
		describe(t)
	}
	return text.String(), nil
}
