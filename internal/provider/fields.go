package provider

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/midturn/midturn/internal/base/jsonx"
)

// Fields holds the top level of a request's body, apart from its messages.
type Fields map[string]json.RawMessage

// Raw sets a field to a JSON text.
func (f Fields) Raw(key, value string) { f[key] = []byte(value) }

// String sets a field, unless the value is empty.
func (f Fields) String(key, value string) {
	if value != "" {
		f[key] = jsonx.AppendString(nil, value)
	}
}

// Int sets a field, unless the value is zero.
func (f Fields) Int(key string, value int) {
	if value != 0 {
		f.Raw(key, strconv.Itoa(value))
	}
}

// open returns the body up to the first item of the list named key.
// The order of the fields is fixed, and those that are null are left out.
func (f Fields) open(key string) []byte {
	size := len(key) + 8
	for name, value := range f {
		size += len(name) + len(value) + 4
	}
	dst := append(make([]byte, 0, size), '{')
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if value := f[name]; name != key && len(value) > 0 && string(value) != "null" {
			dst = append(append(append(jsonx.AppendString(dst, name), ':'), value...), ',')
		}
	}
	return append(jsonx.AppendString(dst, key), ":["...)
}

// Put appends some JSON text and then a quoted string, as in Put(dst, `{"id":`, id).
func Put(dst []byte, text, value string) []byte {
	return jsonx.AppendString(append(dst, text...), value)
}

// Quote returns s as a JSON string.
func Quote(s string) string { return string(jsonx.AppendString(nil, s)) }

// List writes the commas of a JSON list.
type List struct{ started bool }

// Next appends the comma that the next item needs, if it needs one.
func (l *List) Next(dst []byte) []byte {
	if l.started {
		return append(dst, ',')
	}
	l.started = true
	return dst
}
