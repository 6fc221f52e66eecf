package repair

import (
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
)

// Strays returns the keys, at any depth, that a JSON Schema neither declares nor
// leaves room for, as in "edits[].all". One whose value is null says nothing, and is none.
func Strays(arguments, schema jsonx.Raw) []string {
	strays := fitter{root: schema}.strays("", arguments, schema)
	slices.Sort(strays)
	return slices.Compact(strays)
}

func (f fitter) strays(path string, value, written jsonx.Raw) (found []string) {
	if written == nil || value.Kind() != '{' && value.Kind() != '[' {
		return nil
	}
	fitting := taking(forms(f.root, written), value)
	if len(fitting) != 1 { // of several, any may be meant
		return nil
	}
	s := fitting[0]
	if value.Kind() == '[' {
		var items []jsonx.Raw
		_ = jsonx.Unmarshal(value, &items) // it is a list
		for _, item := range items[min(len(s.Prefix), len(items)):] {
			found = append(found, f.strays(path+"[]", item, s.Items)...)
		}
		return found
	}
	if path != "" {
		path += "."
	}
	_, members := split(value)
	for key, member := range members {
		switch {
		case s.Properties[key] != nil:
			found = append(found, f.strays(path+key, member, s.Properties[key])...)
		case len(s.Properties) > 0 && !s.isOpen() && member.Kind() != 'n': // with no properties, it takes any object
			found = append(found, path+key)
		}
	}
	return found
}

// RefuseModes refuses a stray that says when or whether a call is to run. To be told of that afterwards is too late.
func RefuseModes(arguments, schema jsonx.Raw) error {
	modes := []string{"time", "wait", "block", "async", "background", "detach", "daemon", "dry", "preview"}
	for _, stray := range Strays(arguments, schema) {
		if slices.ContainsFunc(modes, func(mode string) bool { return strings.Contains(strings.ToLower(stray), mode) }) {
			return fmt.Errorf("there is no argument %.100q, so nothing was done: use those that the tool declares", stray)
		}
	}
	return nil
}
