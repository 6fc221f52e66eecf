package plugin

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/midturn/midturn/internal/base/jsonx"
)

// This file turns the JSON Schema of a plugin's tool into one that providers take.

const (
	// maxSchema keeps one tool from filling the context of every request.
	maxSchema = 256 << 10
	// maxParts bounds the schemas that are joined into a tool's parameters, since references can multiply them.
	maxParts = 1000
)

var errSchemaTooLarge = fmt.Errorf("its parameters must be at most %d KiB, %d levels deep, and made of %d schemas", maxSchema>>10, jsonx.MaxDepth, maxParts)

// schema has whatever keywords its writer chose, each with any value.
type schema = map[string]any

// notAtTop are the keywords that providers refuse at the top of a schema.
var notAtTop = []string{"$ref", "allOf", "anyOf", "oneOf", "not", "enum"}

// parameters returns a schema that lists every property at its top, where providers take no reference and no choice of shapes.
func parameters(written jsonx.Raw) ([]byte, error) {
	if len(written) > maxSchema || jsonx.DeeperThan(written, jsonx.MaxDepth) {
		return nil, errSchemaTooLarge
	}
	var root schema
	if len(written) > 0 && json.Unmarshal(written, &root, jsonx.Options, json.WithUnmarshalers(json.UnmarshalFromFunc(keepDigits))) != nil {
		return nil, errors.New("its parameters must be the JSON Schema of an object")
	}
	if root == nil {
		root = schema{}
	}
	eachSchema(root, mend)
	top := outline{root: root, forms: map[string][]any{}, required: map[string]bool{}}
	if err := top.add(root, true); err != nil {
		return nil, err
	}
	properties := top.properties()
	for _, property := range slices.Sorted(maps.Keys(properties)) {
		if !isName(property, ".-") {
			return nil, fmt.Errorf("providers refuse the name of its parameter %.70q", property)
		}
	}
	keepReferences(root)
	fitted, err := jsonx.Marshal(struct {
		Type       string `json:"type"`
		Properties schema `json:"properties"`
		Rest       schema `json:",embed"`
	}{"object", properties, top.otherKeywords()})
	if len(fitted) > 2*maxSchema {
		return nil, errSchemaTooLarge
	}
	return fitted, err
}

// keepDigits leaves a number as it is written, which a float would round.
func keepDigits(dec *jsontext.Decoder, value *any) error {
	if dec.PeekKind() != '0' {
		return errors.ErrUnsupported
	}
	number, err := dec.ReadValue()
	*value = number.Clone()
	return err
}

// eachSchema visits a schema, and then those inside it.
func eachSchema(value any, visit func(schema)) {
	if list, ok := value.([]any); ok {
		for _, item := range list {
			eachSchema(item, visit)
		}
	}
	s, ok := value.(schema)
	if !ok {
		return
	}
	visit(s)
	for keyword, inner := range s {
		switch keyword {
		case "items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
			eachSchema(inner, visit)
		case "properties", "patternProperties", "$defs", "definitions":
			byName, _ := inner.(schema)
			eachSchema(slices.Collect(maps.Values(byName)), visit)
		}
	}
}

// mend corrects the slips for which a provider would refuse the whole request. What fitted the schema still fits.
func mend(s schema) {
	maps.DeleteFunc(s, func(keyword string, value any) bool {
		return value == nil && keyword != "default" && keyword != "const"
	})
	required := namesIn(s["required"])
	delete(s, "required")
	if required != nil {
		s["required"] = required
	}
	if list, isList := s["properties"].([]any); isList && len(list) == 0 { // as PHP writes an empty object
		s["properties"] = schema{}
	}
	properties, _ := s["properties"].(schema)
	for name, form := range properties {
		switch form.(type) {
		case schema, bool:
		default:
			properties[name] = schema{}
		}
	}
	types, _ := s["type"].([]any)
	if s["items"] == nil && (s["type"] == "array" || slices.Contains(types, "array")) {
		s["items"] = schema{}
	}
}

// namesIn returns the strings of a list, each once.
func namesIn(value any) (names []string) {
	list, _ := value.([]any)
	for _, item := range list {
		if name, ok := item.(string); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// follow returns what a reference into the same document names, or nil.
func follow(root schema, ref string) any {
	path, err := url.PathUnescape(ref)
	steps := strings.Split(path, "/")
	if err != nil || steps[0] != "#" {
		return nil
	}
	var value any = root
	for _, step := range steps[1:] {
		list, _ := value.([]any)
		members, _ := value.(schema)
		value = members[jsonx.PointerKey(step)]
		if i, err := strconv.Atoi(step); err == nil && step == strconv.Itoa(i) && i >= 0 && i < len(list) {
			value = list[i]
		}
	}
	return value
}

// keepReferences gives a place in "$defs" to what is referred to under a keyword that leaves the top.
// A path that leads nowhere is dropped, since Gemini and Kimi would refuse the whole request.
func keepReferences(root schema) {
	moved := schema{}
	eachSchema(root, func(s schema) {
		ref, _ := s["$ref"].(string)
		path, isPath := strings.CutPrefix(ref, "#/")
		keyword, _, _ := strings.Cut(path, "/")
		switch target := follow(root, ref); {
		case !isPath:
		case target == nil:
			delete(s, "$ref")
		case slices.Contains(notAtTop, keyword):
			name := strings.ReplaceAll(path, "/", ".")
			s["$ref"] = "#/$defs/" + name
			name, _ = url.PathUnescape(name) // as follow has done
			moved[jsonx.PointerKey(name)] = target
		}
	})
	if len(moved) > 0 {
		defined, _ := root["$defs"].(schema)
		maps.Copy(moved, defined)
		root["$defs"] = moved
	}
}

// outline gathers what the parts of a schema say of the object at its top.
type outline struct {
	root schema
	// forms are the ways in which each property is declared.
	forms    map[string][]any
	required map[string]bool
	parts    int
	// following holds the references that lead to the part being read.
	following []string
}

// add takes a part, with its own parts. It is binding unless it is one of several choices.
func (o *outline) add(part schema, binding bool) error {
	if o.parts++; o.parts > maxParts {
		return errSchemaTooLarge
	}
	properties, ok := part["properties"].(schema)
	if !ok && part["properties"] != nil {
		return errors.New(`the "properties" of its parameters must be an object`)
	}
	for name, form := range properties {
		if !slices.ContainsFunc(o.forms[name], func(known any) bool { return reflect.DeepEqual(known, form) }) {
			o.forms[name] = append(o.forms[name], form)
		}
	}
	if required, _ := part["required"].([]string); binding {
		for _, name := range required {
			o.required[name] = true
		}
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		branches, _ := part[keyword].([]any)
		for _, branch := range branches {
			inner, _ := branch.(schema) // true and false declare nothing
			if err := o.add(inner, binding && keyword == "allOf"); err != nil {
				return err
			}
		}
	}
	ref, refers := part["$ref"].(string)
	if !refers || slices.Contains(o.following, ref) {
		return nil
	}
	target, found := follow(o.root, ref).(schema)
	if !found {
		return fmt.Errorf("its parameters are at %.100q, which is not in its schema", ref)
	}
	o.following = append(o.following, ref)
	defer func() { o.following = o.following[:len(o.following)-1] }()
	return o.add(target, binding)
}

// properties lets one that the parts declare differently have any of those forms, unless the top itself declares it.
func (o *outline) properties() schema {
	all := schema{}
	for name, forms := range o.forms {
		all[name] = forms[0]
		if len(forms) > 1 {
			all[name] = schema{"anyOf": forms}
		}
	}
	own, _ := o.root["properties"].(schema)
	maps.Copy(all, own)
	return all
}

// otherKeywords returns what stands at the top beside the type and the properties.
func (o *outline) otherKeywords() schema {
	keywords := schema{}
	ref, _ := o.root["$ref"].(string)
	referred, _ := follow(o.root, ref).(schema)
	maps.Copy(keywords, referred)
	maps.Copy(keywords, o.root)
	maps.DeleteFunc(keywords, func(keyword string, _ any) bool {
		return keyword == "type" || keyword == "properties" || slices.Contains(notAtTop, keyword)
	})
	if len(o.required) > 0 {
		keywords["required"] = slices.Sorted(maps.Keys(o.required))
	}
	return keywords
}
