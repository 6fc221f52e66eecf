package snapshot

import (
	"encoding/binary"
	"math"
	"reflect"
	"slices"
	"time"
)

// Append appends a value to dst. It fails if that holds a function.
func (f Format[T]) Append(dst []byte, value *T) (_ []byte, err error) {
	defer catch(&err)
	e := encoder{out: dst, dynamic: f.Dynamic, pointers: map[any]int{}, texts: map[string]int{}}
	e.value(reflect.ValueOf(value).Elem(), 0)
	return e.out, nil
}

type encoder struct {
	out      []byte
	dynamic  []reflect.Type
	pointers map[any]int
	texts    map[string]int
}

func (e *encoder) number(n int) { e.out = binary.AppendUvarint(e.out, uint64(n)) }

// present writes whether something is so, and returns that.
func (e *encoder) present(is bool) bool {
	if is {
		e.number(follows)
	} else {
		e.number(absent)
	}
	return is
}

// value takes one that is addressable.
func (e *encoder) value(v reflect.Value, depth int) {
	if depth++; depth > maxDepth {
		failf("the value nests too deep")
	}
	switch v.Kind() {
	case reflect.Bool:
		e.present(v.Bool())
	case reflect.Int, reflect.Int64:
		e.out = binary.AppendUvarint(e.out, uint64(v.Int()))
	case reflect.Uint8, reflect.Uint64:
		e.out = binary.AppendUvarint(e.out, v.Uint())
	case reflect.Float64:
		e.out = binary.AppendUvarint(e.out, math.Float64bits(v.Float()))
	case reflect.String:
		e.text(v.String())
	case reflect.Struct:
		e.members(v, depth)
	case reflect.Array:
		e.elements(v, depth)
	case reflect.Pointer:
		e.pointer(v, depth)
	default:
		if e.present(!v.IsNil()) {
			e.contents(v, depth)
		}
	}
}

// contents takes a slice, map or interface that is not nil.
func (e *encoder) contents(v reflect.Value, depth int) {
	switch {
	case isBytes(v.Type()):
		e.text(string(v.Bytes()))
	case v.Kind() == reflect.Slice:
		e.number(v.Len())
		e.elements(v, depth)
	case v.Kind() == reflect.Map:
		e.number(v.Len())
		for key, element := range v.Seq2() {
			e.value(addressable(key), depth)
			e.value(addressable(element), depth)
		}
	case v.Kind() == reflect.Interface && slices.Contains(e.dynamic, v.Elem().Type()):
		e.number(slices.Index(e.dynamic, v.Elem().Type()))
		e.value(addressable(v.Elem()), depth)
	default:
		failf("a snapshot cannot hold a %T", v.Interface())
	}
}

func addressable(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

func (e *encoder) elements(v reflect.Value, depth int) {
	for i := range v.Len() {
		e.value(v.Index(i), depth)
	}
}

func (e *encoder) members(v reflect.Value, depth int) {
	if isTime(v.Type()) {
		data, err := v.Interface().(time.Time).MarshalBinary()
		if err != nil {
			failf("%w", err)
		}
		e.text(string(data))
		return
	}
	for i := range v.NumField() {
		e.value(field(v, i), depth)
	}
}

func (e *encoder) pointer(v reflect.Value, depth int) {
	if n, known := e.pointers[v.Interface()]; known {
		e.number(earlier + n)
	} else if e.present(!v.IsNil()) {
		e.pointers[v.Interface()] = len(e.pointers)
		e.value(v.Elem(), depth)
	}
}

func (e *encoder) text(s string) {
	if n, known := e.texts[s]; known {
		e.number(earlier + n)
	} else if e.present(s != "") {
		e.number(len(s))
		e.out = append(e.out, s...)
		if len(s) >= minShared {
			e.texts[s] = len(e.texts)
		}
	}
}
