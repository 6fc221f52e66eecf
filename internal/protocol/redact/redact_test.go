package redact_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/protocol/redact"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
)

// kept fills every text of a T, and names the fields in which one comes through.
func kept[T any](redacted func(T) T, change func(*T)) string {
	var v T
	fill(reflect.ValueOf(&v).Elem())
	change(&v)
	var names []string
	for field, value := range reflect.ValueOf(redacted(v)).Fields() {
		if field.IsExported() && strings.Contains(fmt.Sprintf("%s", value), "marked") {
			names = append(names, field.Name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func fill(v reflect.Value) {
	switch {
	case !v.CanSet():
	case v.Kind() == reflect.String:
		v.SetString("marked")
	case v.Type() == reflect.TypeFor[error]():
		v.Set(reflect.ValueOf(errors.New("marked")))
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		v.SetBytes([]byte(`"marked"`))
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field)
		}
	}
}

func TestOnlyTheNamedTextsComeThrough(t *testing.T) {
	message := func(m llm.Message) llm.Message { return *redact.Message(&m) }
	role := func(role llm.Role) func(*llm.Message) { return func(m *llm.Message) { m.Role = role } }
	description := func(d wire.Description) wire.Description { return redact.Description(d, false) }
	for _, c := range [][2]string{
		{kept(message, role(llm.Assistant)), "StopReason"},
		{kept(message, role(llm.User)), "InputID"},
		{kept(message, role(llm.ToolResult)), "AnsweredBy CallID Details ToolName"},
		{kept(message, func(m *llm.Message) {
			*m = llm.Message{Role: llm.ToolResult, IsError: true, Content: llm.Text("marked"), Details: m.Details}
		}), ""},
		{kept(message, func(m *llm.Message) {
			*m = llm.Message{Role: llm.User, Content: llm.Text("marked"), Details: m.Details}
		}), ""},
		{kept(redact.State, func(*midturn.State) {}), "FollowUpMode ID Name SteeringMode Stopped"},
		{kept(description, func(*wire.Description) {}), "ID Name Owner Parent Stopped Title"},
		{kept(func(in midturn.Input) midturn.Input { return redact.Input(midturn.Accepted{Input: in}).Input }, func(*midturn.Input) {}), "Behavior ID Text"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestAnErrorKeepsOnlyWordsThatAreForTheUser(t *testing.T) {
	for err, want := range map[error]string{
		errors.New("dial 10.0.0.5"):                                                                "failed: something went wrong on the server: try again later",
		fmt.Errorf("/srv/a: %w", midturn.ErrStorage):                                               "storage: the session cannot be saved just now: send this again later",
		fmt.Errorf("/srv/a: %w", midturn.ErrInvalid):                                               "invalid: invalid argument",
		wire.Refusef("a_later_code", "/srv/a"):                                                     "failed: something went wrong on the server: try again later",
		fmt.Errorf("extension x: %w", refusal.As(midturn.ErrRefused, errors.New("no cards here"))): "refused: no cards here",
	} {
		if got := wire.RefusalOf(redact.Error(redact.Error(err))); string(got.Code)+": "+got.Message != want {
			t.Errorf("%v became %+v, want %s", err, *got, want)
		}
	}
}
