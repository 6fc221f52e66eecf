// Package jsonx is JSON as midturn reads and writes it everywhere: fast, and as
// forgiving as JavaScript, in which other programs write our files and records.
// Bytes that are not UTF-8 become U+FFFD, and of two equal keys the last wins.
package jsonx

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Raw is a JSON value that is passed through undecoded.
type Raw = jsontext.Value

// Options are the settings behind this package, for calls that it does not wrap.
var Options = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Marshal encodes v on one line. A nil slice is [].
func Marshal[T any](v T) ([]byte, error) {
	return json.Marshal(v, Options)
}

// Unmarshal decodes data into v, ignoring keys that v lacks.
func Unmarshal[T any](data []byte, v *T) error {
	return json.Unmarshal(data, v, Options)
}

// AppendString appends s as a JSON string.
func AppendString(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // the only error is invalid UTF-8, which it replaces
	return dst
}

// Valid reports whether data is one JSON value.
func Valid(data []byte) bool {
	return Raw(data).IsValid(Options)
}

// IsObject reports whether data is one JSON object.
func IsObject(data []byte) bool {
	return Raw(data).Kind() == '{' && Valid(data)
}
