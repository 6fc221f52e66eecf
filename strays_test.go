package midturn_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

func TestAResultNamesTheArgumentsThatItsToolLacks(t *testing.T) {
	type args struct {
		Fail   bool                      `json:"fail,omitempty"`
		Final  bool                      `json:"final,omitempty"`
		Items  []struct{ Name string }   `json:"items,omitempty"`
		Labels map[string]map[string]int `json:"labels,omitempty"`
	}
	work := tool.New("work", "", func(_ context.Context, a args, _ tool.Call) (tool.Result, error) {
		if a.Fail {
			return tool.Result{}, errors.New("no")
		}
		result := tool.Text("ok")
		result.Final = a.Final
		return result, nil
	})
	for arguments, want := range map[string]string{
		`{"FAIL":false,"labels":{"a":{"b":1}},"unset":null}`:                  "",
		`{"dry_run":true,"items":[{"name":"a","all":1},{"Name":"","all":2}]}`: "dry_run, items[].all]",
		`{"fail":true,"force":true}`:                                          "force]",
		`{"final":true,"why":"it is the host's answer"}`:                      "",
	} {
		s := must(midturn.Open(ctx, midturn.Config{Model: llmtest.Script(llmtest.Use("work", arguments), llmtest.Say("done")), Tools: []tool.Tool{work}}))
		must(s.Prompt(ctx, midturn.Input{Text: "task"}))
		_, named, _ := strings.Cut(s.Snapshot().Messages[2].Text(), "no effect: ")
		wantEqual(t, arguments, named, want)
		check(t, s.Close())
	}
}
