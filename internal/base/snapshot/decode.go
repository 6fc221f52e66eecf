package snapshot

import (
	"encoding/binary"
	"math"
	"reflect"
	"time"
)

// Decode returns the value that [Format.Append] was given. It does not notice all damage, so check data first.
func (f Format[T]) Decode(data []byte) (_ *T, err error) {
	defer catch(&err)
	d := decoder{in: data, dynamic: f.Dynamic, bytes: map[string][]byte{}}
	value := new(T)
	d.value(reflect.ValueOf(value).Elem(), 0)
	if len(d.in) > 0 {
		failf("%d bytes follow the value", len(d.in))
	}
	return value, nil
}

type decoder struct {
	in       []byte
	dynamic  []reflect.Type
	pointers []reflect.Value
	texts    []string
	bytes    map[string][]byte
}

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.in)
	if size <= 0 {
		failf("a number is cut short")
	}
	d.in = d.in[size:]
	return n
}

// length counts what follows, of which each takes a byte at least.
func (d *decoder) length() int {
	n := d.number()
	if n > uint64(len(d.in)) {
		failf("a length of %d reaches past the end", n)
	}
	return int(n)
}

func pick[E any](list []E, i uint64) E {
	if i >= uint64(len(list)) {
		failf("number %d refers to nothing", i)
	}
	return list[i]
}

// value fills one that is addressable and zero.
func (d *decoder) value(v reflect.Value, depth int) {
	if depth++; depth > maxDepth {
		failf("the value nests too deep")
	}
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(d.number() != absent)
	case reflect.Int, reflect.Int64:
		v.SetInt(int64(d.number()))
	case reflect.Uint8, reflect.Uint64:
		v.SetUint(d.number())
	case reflect.Float64:
		v.SetFloat(math.Float64frombits(d.number()))
	case reflect.String:
		v.SetString(d.text())
	case reflect.Struct:
		d.members(v, depth)
	case reflect.Array:
		d.elements(v, depth)
	case reflect.Pointer:
		d.pointer(v, depth)
	default:
		if d.number() != absent {
			d.contents(v, depth)
		}
	}
}

func (d *decoder) contents(v reflect.Value, depth int) {
	switch t := v.Type(); {
	case isBytes(t):
		v.SetBytes(d.sharedBytes())
	case t.Kind() == reflect.Slice:
		n := d.length()
		v.Set(reflect.MakeSlice(t, n, n))
		d.elements(v, depth)
	case t.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(t))
		for range d.length() {
			key := d.fresh(t.Key(), depth)
			v.SetMapIndex(key, d.fresh(t.Elem(), depth))
		}
	case t.Kind() == reflect.Interface:
		assign(v, d.fresh(pick(d.dynamic, d.number()), depth))
	default:
		failf("a snapshot cannot hold a %v", t)
	}
}

func (d *decoder) fresh(t reflect.Type, depth int) reflect.Value {
	v := reflect.New(t).Elem()
	d.value(v, depth)
	return v
}

func assign(to, from reflect.Value) {
	if !from.Type().AssignableTo(to.Type()) {
		failf("a %v stands for a %v", from.Type(), to.Type())
	}
	to.Set(from)
}

func (d *decoder) elements(v reflect.Value, depth int) {
	for i := range v.Len() {
		d.value(v.Index(i), depth)
	}
}

func (d *decoder) members(v reflect.Value, depth int) {
	if isTime(v.Type()) {
		if err := v.Addr().Interface().(*time.Time).UnmarshalBinary([]byte(d.text())); err != nil {
			failf("%w", err)
		}
		return
	}
	for i := range v.NumField() {
		d.value(field(v, i), depth)
	}
}

func (d *decoder) pointer(v reflect.Value, depth int) {
	switch n := d.number(); n {
	case absent:
	case follows:
		target := reflect.New(v.Type().Elem())
		v.Set(target)
		d.pointers = append(d.pointers, target)
		d.value(target.Elem(), depth)
	default:
		assign(v, pick(d.pointers, n-earlier))
	}
}

func (d *decoder) text() string {
	switch n := d.number(); n {
	case absent:
		return ""
	case follows:
		size := d.length()
		s := string(d.in[:size])
		d.in = d.in[size:]
		if size >= minShared {
			d.texts = append(d.texts, s)
		}
		return s
	default:
		return pick(d.texts, n-earlier)
	}
}

func (d *decoder) sharedBytes() []byte {
	s := d.text()
	data, known := d.bytes[s]
	if !known {
		data = []byte(s)[:len(s):len(s)]
	}
	if len(s) >= minShared {
		d.bytes[s] = data
	}
	return data
}
