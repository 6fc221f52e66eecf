package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/midturn/midturn/llm"
)

// Func makes a tool of a function that returns text. See [New] for Args.
func Func[Args any](name, description string, run func(context.Context, Args) (string, error)) Tool {
	return New(name, description, func(ctx context.Context, args Args, _ Call) (Result, error) {
		text, err := run(ctx, args)
		return Text(text), err
	})
}

// New makes a tool of a function whose arguments are the struct Args.
//
// The model is shown a schema of the struct: a json tag names a field, omitempty
// or omitzero makes it optional, and a jsonschema tag describes it. Arguments
// that do not fit are an error result for the model, and run is not called;
// keys that Args lacks are ignored.
// New panics if Args is not a struct that a schema can describe.
func New[Args any](name, description string, run func(context.Context, Args, Call) (Result, error)) Tool {
	schema, parameters, err := describe[Args]()
	if err != nil {
		panic(fmt.Sprintf("tool %s: %v", name, err))
	}
	return &typed[Args]{
		spec:   llm.ToolSpec{Name: name, Description: description, Parameters: parameters},
		schema: sync.OnceValues(func() (*jsonschema.Resolved, error) { return schema.Resolve(nil) }),
		run:    run,
	}
}

func describe[Args any]() (*jsonschema.Schema, json.RawMessage, error) {
	schema, err := jsonschema.For[Args](nil)
	if err != nil {
		return nil, nil, err
	}
	if schema.Type != "object" {
		return nil, nil, fmt.Errorf("its arguments must be a struct, not %T", *new(Args))
	}
	loosen(schema)
	parameters, err := json.Marshal(schema)
	return schema, parameters, err
}

// loosen turns ["null", "array"] into "array", since several providers take
// only one type for a value, and allows the extra keys that models like to add.
func loosen(schema *jsonschema.Schema) {
	if schema == nil {
		return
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

type typed[Args any] struct {
	spec   llm.ToolSpec
	schema func() (*jsonschema.Resolved, error)
	run    func(context.Context, Args, Call) (Result, error)
}

func (t *typed[Args]) Spec() llm.ToolSpec { return t.spec }

func (t *typed[Args]) Run(ctx context.Context, call Call) (Result, error) {
	args, err := t.decode(call.Arguments)
	if err != nil {
		return Result{}, fmt.Errorf("wrong arguments for %s: %w", t.spec.Name, err)
	}
	return t.run(ctx, args, call)
}

func (t *typed[Args]) decode(arguments json.RawMessage) (args Args, err error) {
	schema, err := t.schema()
	if err != nil {
		return args, err
	}
	var object map[string]any // the form that the validator takes
	if err := json.Unmarshal(arguments, &object); err != nil {
		return args, err
	}
	dropNulls(object)
	if err := schema.Validate(object); err != nil {
		return args, err
	}
	// Encoding again spells 10.0 as 10, which an int field takes.
	if arguments, err = json.Marshal(object); err != nil {
		return args, err
	}
	err = json.Unmarshal(arguments, &args)
	return args, err
}

// dropNulls removes the nulls with which models fill optional fields.
func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if member == nil {
				delete(value, key)
			}
			dropNulls(member)
		}
	case []any:
		for _, element := range value {
			dropNulls(element)
		}
	}
}
