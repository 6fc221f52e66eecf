package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm"
)

func roundTrip(t *testing.T, event midturn.Event, failure error) (midturn.Event, error) {
	t.Helper()
	return UnmarshalEvent(appendRecord(nil, EventValue(event, failure)))
}

func TestEveryTypeOfEventPassesBetweenReplicas(t *testing.T) {
	var passed []string
	for _, event := range events {
		got, err := roundTrip(t, event, nil)
		if err != nil || !reflect.DeepEqual(got, event) {
			t.Errorf("%T came back as %#v, %v", event, got, err)
		}
		passed = append(passed, reflect.TypeOf(event).Name())
	}
	paths, _ := filepath.Glob("../../*.go")
	declared := 0
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok && isEvent(spec) {
				declared++
				if !slices.Contains(passed, spec.Name.Name) {
					t.Errorf("events lacks %s", spec.Name.Name)
				}
			}
		}
	}
	if declared != len(passed) {
		t.Errorf("found %d types of event, and not %d", declared, len(passed))
	}
}

func isEvent(spec *ast.TypeSpec) bool {
	fields, ok := spec.Type.(*ast.StructType)
	return ok && slices.ContainsFunc(fields.Fields.List, func(f *ast.Field) bool { return f.Names == nil && fmt.Sprint(f.Type) == "stamp" })
}

func TestAValueKeepsWhatJSONWouldLose(t *testing.T) {
	start := midturn.BlockStart{Block: llm.Block{Type: llm.CallBlock, Call: &llm.Call{Arguments: json.RawMessage(`{ "cut`)}}}
	if got, err := roundTrip(t, start, nil); err != nil || !reflect.DeepEqual(got, start) {
		t.Errorf("got %#v, %v", got, err)
	}

	cause := &llm.Error{Message: "slow down", Status: 429, RetryAfter: time.Second}
	retry := midturn.RetryStart{Delay: time.Minute, Err: fmt.Errorf("%w (%w)", cause, midturn.ErrHeld)}
	event, err := roundTrip(t, retry, nil)
	if err != nil {
		t.Fatal(err)
	}
	got := event.(midturn.RetryStart)
	request, _ := errors.AsType[*llm.Error](got.Err)
	if got.Delay != retry.Delay || got.Err.Error() != retry.Err.Error() || !reflect.DeepEqual(request, cause) ||
		!errors.Is(got.Err, midturn.ErrHeld) || errors.Is(got.Err, midturn.ErrBusy) {
		t.Errorf("got %#v", got)
	}

	if _, err := roundTrip(t, nil, midturn.ErrTooSlow); !errors.Is(err, midturn.ErrTooSlow) {
		t.Errorf("the end of a watch came back as %v", err)
	}
	if event, err := UnmarshalEvent([]byte(`{"Type":"OfALaterRelease","Fields":{}}`)); event != nil || err != nil {
		t.Errorf("an unknown event came back as %v, %v", event, err)
	}
}
