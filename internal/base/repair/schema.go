package repair

import (
	"maps"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
)

// schema is the part of a JSON Schema that guides a repair. The zero value takes anything.
type schema struct {
	Type       jsonx.Raw            `json:"type"`
	Nullable   bool                 `json:"nullable"` // OpenAPI's
	Enum       []jsonx.Raw          `json:"enum"`
	Properties map[string]jsonx.Raw `json:"properties"`
	Required   []string             `json:"required"`
	Additional jsonx.Raw            `json:"additionalProperties"`
	Patterns   jsonx.Raw            `json:"patternProperties"`
	Items      jsonx.Raw            `json:"items"`
	Prefix     []jsonx.Raw          `json:"prefixItems"`
	Ref        string               `json:"$ref"`
	AnyOf      []jsonx.Raw          `json:"anyOf"`
	OneOf      []jsonx.Raw          `json:"oneOf"`
	AllOf      []jsonx.Raw          `json:"allOf"`
}

// maxForms bounds the schemas that are read for one value, since references may go round in a circle.
const maxForms = 64

// forms returns the plain schemas of which a value must fit one. What cannot be understood takes anything.
func forms(root, written jsonx.Raw) (list []schema) {
	for todo, read := []jsonx.Raw{written}, 0; len(todo) > 0; todo, read = todo[1:], read+1 {
		var s schema
		if read == maxForms || jsonx.Unmarshal(todo[0], &s) != nil {
			return []schema{{}}
		}
		switch {
		case s.Properties != nil || s.Nullable || s.Type != nil && s.Ref == "":
			list = append(list, s.withParts(root))
		case s.Ref != "":
			todo = append(todo, follow(root, s.Ref))
		case len(s.AllOf) == 1:
			todo = append(todo, s.AllOf[0])
		case len(s.AnyOf)+len(s.OneOf) > 0:
			todo = slices.Concat(todo, s.AnyOf, s.OneOf)
		default:
			list = append(list, s.withParts(root))
		}
	}
	return list
}

// withParts adds the properties that the schemas in allOf declare.
func (s schema) withParts(root jsonx.Raw) schema {
	for _, written := range s.AllOf {
		var part schema
		if jsonx.Unmarshal(written, &part) == nil && part.Ref != "" {
			_ = jsonx.Unmarshal(follow(root, part.Ref), &part) // then it declares nothing
		}
		if part.Properties != nil {
			maps.Copy(part.Properties, s.Properties)
			s.Properties, s.Required = part.Properties, append(s.Required, part.Required...)
		}
	}
	return s
}

// follow returns what a reference into the same document names, or nil.
func follow(root jsonx.Raw, ref string) jsonx.Raw {
	steps := strings.Split(ref, "/")
	if steps[0] != "#" {
		return nil
	}
	for _, step := range steps[1:] {
		var members map[string]jsonx.Raw
		_ = jsonx.Unmarshal(root, &members) // any other value has no members
		root = members[jsonx.PointerKey(step)]
	}
	return root
}

// takes reports whether a value is of a type that the schema allows.
func (s schema) takes(value jsonx.Raw) bool {
	kind := typeOf(value)
	types := []string{unquote(s.Type)}
	switch {
	case s.Nullable && kind == "null":
		return true
	case s.Type == nil:
		return s.Enum == nil || slices.ContainsFunc(s.Enum, func(choice jsonx.Raw) bool { return typeOf(choice) == kind })
	case s.Type.Kind() == '[':
		_ = jsonx.Unmarshal(s.Type, &types) // what is no name allows nothing
	}
	return slices.Contains(types, kind) || kind == "number" && slices.Contains(types, "integer")
}

func typeOf(value jsonx.Raw) string {
	switch value.Kind() {
	case '{':
		return "object"
	case '[':
		return "array"
	case '"':
		return "string"
	case '0':
		return "number"
	case 't', 'f':
		return "boolean"
	}
	return "null"
}

// isOpen reports whether keys beside the declared ones may mean something.
func (s schema) isOpen() bool {
	return s.Additional != nil && s.Additional.Kind() != 'f' || s.Patterns != nil || s.Ref != "" || len(s.AnyOf)+len(s.OneOf) > 0
}
