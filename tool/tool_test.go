package tool_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/midturn/midturn/tool"
)

func ExampleFunc() {
	type args struct {
		City string `json:"city" jsonschema:"where to look"`
	}
	weather := tool.Func("weather", "Tells the weather.", func(_ context.Context, a args) (string, error) {
		return "Rain in " + a.City, nil
	})

	result, _ := weather.Run(context.Background(), tool.Call{Arguments: []byte(`{"city": "Oslo"}`)})
	fmt.Println(result.Content[0].Text)
	// Output: Rain in Oslo
}

type repeatArgs struct {
	Words []string `json:"words"`
	Times int      `json:"times,omitempty"`
}

var repeat = tool.Func("repeat", "Repeats.", func(_ context.Context, a repeatArgs) (string, error) {
	return strings.Repeat(strings.Join(a.Words, ""), max(a.Times, 1)), nil
})

func TestArgumentsAreCheckedBeforeTheFunctionRuns(t *testing.T) {
	for _, c := range []struct{ arguments, want, wantErr string }{
		{`{"words": ["a", "b"], "times": 2}`, "abab", ""},
		{`{"words": ["a"], "times": 2.0}`, "aa", ""},
		{`{"words": ["a"], "times": null}`, "a", ""},
		{`{}`, "", "words"},
		{`{"words": null}`, "", "words"},
		{`{"words": "a"}`, "", "array"},
		{`{"words": ["a"], "description": "why"}`, "a", ""},
		{`[]`, "", "wrong arguments for repeat"},
	} {
		result, err := repeat.Run(t.Context(), tool.Call{Arguments: []byte(c.arguments)})
		switch {
		case c.wantErr != "" && (err == nil || !strings.Contains(err.Error(), c.wantErr)):
			t.Errorf("%s: error %v, want one that names %q", c.arguments, err, c.wantErr)
		case c.wantErr == "" && (err != nil || result.Content[0].Text != c.want):
			t.Errorf("%s: got %v, %v, want %q", c.arguments, result, err, c.want)
		}
	}
}

func TestSchemaGivesEachValueOneType(t *testing.T) {
	if schema := string(repeat.Spec().Parameters); strings.Contains(schema, "null") || !strings.Contains(schema, `"type":"array"`) {
		t.Errorf("schema = %s", schema)
	}
}

func TestArgumentsMustBeAStruct(t *testing.T) {
	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, "must be a struct") {
			t.Errorf("panic = %s", got)
		}
	}()
	tool.Func("bad", "", func(context.Context, string) (string, error) { return "", nil })
}
