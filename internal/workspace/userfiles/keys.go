package userfiles

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/tailscale/hujson"

	"github.com/midturn/midturn/internal/base/jsonx"
)

const (
	// maxNamedKeys bounds the notes about one file.
	maxNamedKeys = 20
	// maxSlips is how many letters of a long key may be wrong for it to count as misspelt.
	maxSlips = 2
)

// OtherKeys is what an object of a user's file knows of keys that it has no field for.
type OtherKeys struct {
	// Quiet lists, with spaces between them, the keys of which nobody expects anything here.
	Quiet string
	// Advice says what to do in place of a key that another program has.
	Advice map[string]string
}

// withOtherKeys is a struct that has some.
type withOtherKeys interface{ OtherKeys() OtherKeys }

// UnknownKeys returns a note for each key, at any depth, that decoding this JSON into a T passes over or replaces.
func UnknownKeys[T any](data []byte) (notes []string) {
	tree, err := hujson.Parse(data)
	if err != nil {
		return nil // decoding says what is wrong
	}
	check := keyCheck{named: map[string]bool{}}
	check.value(tree, reflect.TypeFor[T](), "")
	if len(check.notes) > maxNamedKeys {
		return append(check.notes[:maxNamedKeys], "more keys are ignored: fix those above to see them")
	}
	return check.notes
}

// keyCheck walks a JSON value beside the type that it is decoded into.
type keyCheck struct {
	notes []string
	// named keeps a slip that was copied into every item of a list to one note.
	named map[string]bool
}

// value checks v, whose keys are written after prefix.
func (c *keyCheck) value(v hujson.Value, t reflect.Type, prefix string) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return // it checks itself
	}
	switch v := v.Value.(type) {
	case *hujson.Array:
		if t.Kind() == reflect.Slice {
			for i, item := range v.Elements {
				c.value(item, t.Elem(), fmt.Sprintf("%s%d.", prefix, i))
			}
		}
	case *hujson.Object:
		if t.Kind() == reflect.Struct {
			c.object(v, t, prefix)
		} else if t.Kind() == reflect.Map {
			seen := map[string]bool{}
			for _, member := range v.Members {
				key := keyOf(member)
				c.member(member, t.Elem(), prefix, seen[key])
				seen[key] = true
			}
		}
	}
}

// member checks one that has a place. A second list replaces the first, which may have been a guard.
func (c *keyCheck) member(member hujson.ObjectMember, t reflect.Type, prefix string, repeated bool) {
	key := prefix + keyOf(member)
	if repeated && t.Kind() == reflect.Slice {
		c.notes = append(c.notes, fmt.Sprintf("%.200q is there twice, and only the last counts: join them", key))
	}
	c.value(member.Value, t, key+".")
}

func (c *keyCheck) object(object *hujson.Object, t reflect.Type, prefix string) {
	keys, types := fieldsOf(t)
	seen := make([]bool, len(keys))
	for _, member := range object.Members {
		key := keyOf(member)
		if i := indexOfKey(keys, key); i >= 0 {
			c.member(member, types[i], prefix, seen[i])
			seen[i] = true
			continue
		}
		var others OtherKeys
		if knows, ok := reflect.TypeAssert[withOtherKeys](reflect.Zero(t)); ok {
			others = knows.OtherKeys()
		}
		why, matters := others.Explain(key, keys)
		id := t.String() + " " + jsonx.FoldKey(key)
		// Under the key that was meant, an empty list may say "none".
		isMisspelt := others.advice(key) == "" && NearestKey(key, keys) != ""
		if matters && (isMisspelt || !isEmpty(member.Value)) && !c.named[id] {
			c.named[id] = true
			c.notes = append(c.notes, fmt.Sprintf("ignored %.200q: %s", prefix+key, why))
		}
	}
}

func keyOf(member hujson.ObjectMember) string { return member.Name.Value.(hujson.Literal).String() }

// fieldsOf returns the keys of a struct, and the type of each.
func fieldsOf(t reflect.Type) (keys []string, types []reflect.Type) {
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
			keys = append(keys, key)
			types = append(types, field.Type)
		}
	}
	return keys, types
}

// isEmpty reports whether a value asks for nothing, so that nothing is lost with it.
func isEmpty(v hujson.Value) bool {
	switch v := v.Value.(type) {
	case *hujson.Array:
		return len(v.Elements) == 0
	case *hujson.Object:
		return len(v.Members) == 0
	case hujson.Literal:
		return string(v) == "null" || string(v) == `""`
	}
	return false
}

// Explain says why a key is ignored, and what to do. matters is false for one that the user need not hear of.
func (o OtherKeys) Explain(key string, known []string) (why string, matters bool) {
	isRemark := strings.IndexAny(key, "$/#_") == 0 // such as "$schema" or "//"
	if isRemark || indexOfKey(known, key) >= 0 || indexOfKey(strings.Fields(o.Quiet), key) >= 0 {
		return "", false
	}
	if advice := o.advice(key); advice != "" {
		return advice, true
	}
	if near := NearestKey(key, known); near != "" {
		return fmt.Sprintf("midturn has no such key; did you mean %q?", near), true
	}
	return "midturn has no such key, so it does nothing", true
}

func (o OtherKeys) advice(key string) string {
	for other, advice := range o.Advice {
		if jsonx.FoldKey(other) == jsonx.FoldKey(key) {
			return advice
		}
	}
	return ""
}

func indexOfKey(keys []string, key string) int {
	key = jsonx.FoldKey(key)
	return slices.IndexFunc(keys, func(known string) bool { return jsonx.FoldKey(known) == key })
}

// NearestKey returns the known key of which this is a misspelling or the last word, or "".
func NearestKey(key string, known []string) string {
	key = jsonx.FoldKey(key)
	for slips := 1; slips <= min(len(key)/3, maxSlips); slips++ {
		for _, candidate := range known {
			if within(slips, key, jsonx.FoldKey(candidate)) {
				return candidate
			}
		}
	}
	for _, candidate := range known {
		if len(key) >= len("url") && strings.HasSuffix(jsonx.FoldKey(candidate), key) {
			return candidate
		}
	}
	return ""
}

// within reports whether a becomes b once this many letters are added, dropped, changed or swapped.
func within(slips int, a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" || slips == 0 {
		return len(a)+len(b) <= slips
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	slips--
	return within(slips, a[1:], b) || within(slips, a, b[1:]) || within(slips, a[1:], b[1:]) || swapped && within(slips, a[2:], b[2:])
}
