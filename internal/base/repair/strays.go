package repair

import (
	"slices"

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
