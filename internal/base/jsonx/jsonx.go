// Package jsonx is JSON as midturn reads and writes it everywhere: fast, and as
// forgiving as JavaScript, in which other programs write our files and records.
// Bytes that are not UTF-8 become U+FFFD, and of two equal keys the last wins.
package jsonx

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	quick "github.com/segmentio/encoding/json"
)

// Raw is a JSON value that is passed through undecoded.
type Raw = jsontext.Value

// Options are the settings behind this package, for calls that it does not wrap.
var Options = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

var sorted = json.JoinOptions(Options, json.Deterministic(true))

// Marshal encodes v on one line. A nil slice is []. A map's keys are sorted,
// because providers cache a request by its bytes.
func Marshal[T any](v T) ([]byte, error) {
	return json.Marshal(v, sorted)
}

// Unmarshal decodes data into v, ignoring keys that v lacks.
func Unmarshal[T any](data []byte, v *T) error {
	return json.Unmarshal(data, v, Options)
}

// Quick is [Unmarshal] in under half the time, for where that is most of the work. But it calls no
// UnmarshalJSONFrom and does not say what is wrong: if it fails, clear v and call Unmarshal.
func Quick[T any](data []byte, v *T) bool {
	rest, err := quick.Parse(data, v, quick.DontMatchCaseInsensitiveStructFields)
	return err == nil && len(rest) == 0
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

// CutShort reports whether data is the start of a JSON value, and no more.
func CutShort(data []byte) bool {
	return errors.Is(Unmarshal(data, new(Raw)), io.ErrUnexpectedEOF)
}

// MaxDepth bounds the nesting of someone else's value that midturn stores and
// passes on. An encoder has a limit of its own, and the records around the value need room.
const MaxDepth = 100

// Storable reports whether data is one JSON value that nests at most [MaxDepth] deep.
func Storable(data []byte) bool {
	return Valid(data) && !DeeperThan(data, MaxDepth)
}

// DeeperThan reports whether a JSON value nests more than so many levels.
func DeeperThan(data []byte, levels int) bool {
	if len(data) <= 2*levels || bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) <= levels {
		return false
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), Options)
	for _, err := dec.ReadToken(); err == nil; _, err = dec.ReadToken() {
		if dec.StackDepth() > levels {
			return true
		}
	}
	return false
}

// FoldKey leaves out of a key what a lenient decoding does not tell apart: letter case, _ and -.
func FoldKey(key string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(key, "_", ""), "-", ""))
}

// PointerKey returns the key that one step of a JSON Pointer names.
func PointerKey(step string) string {
	return strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
}

// TrimRecord returns a line of a file without its end, and without the zeros that a power cut may leave around it.
func TrimRecord(line []byte) []byte { return bytes.TrimLeft(bytes.TrimRight(line, "\r\n\x00"), "\x00") }
