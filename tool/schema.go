package tool

import (
	"encoding"
	"encoding/json"
	"math/big"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// override returns the schema of a type whose JSON does not follow from its structure, and otherwise nil.
type override func(reflect.Type) *jsonschema.Schema

func schemaOf(t reflect.Type, special override) (*jsonschema.Schema, error) {
	schemas := map[reflect.Type]*jsonschema.Schema{}
	seen := map[reflect.Type]bool{t: true}
	for todo := parts(t); len(todo) > 0; todo = todo[1:] {
		if part := todo[0]; !seen[part] {
			seen[part] = true
			if schema := special(part); schema != nil {
				schemas[part] = schema
			} else {
				todo = append(todo, parts(part)...)
			}
		}
	}
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: schemas})
	loosen(schema)
	return schema, err
}

// parts returns the types of the values directly inside one of type t.
func parts(t reflect.Type) (inner []reflect.Type) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return []reflect.Type{t.Elem()}
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			if field.IsExported() && !field.Anonymous && field.Tag.Get("json") != "-" {
				inner = append(inner, field.Type)
			}
		}
	}
	return inner
}

// shown is the override for the schema that the model sees.
func shown(t reflect.Type) *jsonschema.Schema {
	switch self := implements[json.Unmarshaler](t); {
	case t == reflect.TypeFor[json.Number]():
		return &jsonschema.Schema{Type: "number"}
	case t == reflect.TypeFor[big.Int]():
		return &jsonschema.Schema{Type: "integer"}
	case self && !isBytes(t) && (t.Kind() == reflect.String || parts(t) != nil):
		return nil // its structure is the best guess at what it takes
	case implements[encoding.TextUnmarshaler](t):
		return &jsonschema.Schema{Type: "string"}
	case self:
		return &jsonschema.Schema{}
	}
	return nil
}

// accepted is the override for the schema that arguments are checked against.
// A type that decodes itself is the judge of what kind of value it takes.
func accepted(t reflect.Type) *jsonschema.Schema {
	if !implements[json.Unmarshaler](t) && t != reflect.TypeFor[json.Number]() || isBytes(t) {
		return shown(t)
	}
	schema := &jsonschema.Schema{}
	if shown(t) == nil {
		// New has refused a type that holds itself, so this ends.
		if structure, err := schemaOf(t, accepted); err == nil {
			schema = structure
		}
	}
	schema.Type, schema.Types = "", []string{"string", "number", "boolean", "array", "object"}
	return schema
}

func implements[Interface any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Interface]())
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// loosen turns ["null", "array"] into "array", since several providers take
// only one type for a value, and allows the extra keys that models like to add.
func loosen(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if slices.Equal(schema.Types, []string{"null"}) { // a pointer to what takes any value
		schema.Types = nil
	}
	if len(schema.Types) == 2 && schema.Types[0] == "null" {
		schema.Type, schema.Types = schema.Types[1], nil
	}
	if extra := schema.AdditionalProperties; extra != nil && extra.Not != nil {
		schema.AdditionalProperties = nil
	}
	loosen(schema.Items)
	loosen(schema.AdditionalProperties)
	for _, property := range schema.Properties {
		loosen(property)
	}
}
