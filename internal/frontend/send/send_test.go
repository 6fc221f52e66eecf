package send

import (
	"fmt"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
)

func TestOnlyAWholeAnswerIsASuccess(t *testing.T) {
	for _, c := range []struct {
		reply            string
		stop             llm.StopReason
		printed, failure string
	}{
		{"<think>hm</think>yes", "", "yes\n", "<nil>"},
		{" \n", "", "", "no answer"},
		{"<think>hm</think>", "", "", "no answer"},
		{"and so", llm.StopLength, "and so\n", "cut off"},
	} {
		outcome := wire.Outcome{Answer: pijson.FromMessage(&llm.Message{Role: llm.Assistant, Content: llm.Text(c.reply), StopReason: c.stop})}
		for _, asJSON := range []bool{false, true} {
			var out strings.Builder
			err := Output{Out: &out, JSON: asJSON}.printOutcome(outcome)
			if !strings.Contains(fmt.Sprint(err), c.failure) || asJSON && !strings.Contains(out.String(), `"answer":`) || !asJSON && out.String() != c.printed {
				t.Errorf("%q, as JSON %t: printed %q, with the error %v", c.reply, asJSON, out.String(), err)
			}
		}
	}
}

func TestAsksAndInputsHaveNothingInvisible(t *testing.T) {
	ask := askLines([]wire.Call{{ToolCallID: "c", ToolName: "bash", Ask: &asks.Ask{Title: "echo a\u202eb\r\n\u00a0c"}}})
	label := inputLabel(wire.Input{InputID: "i", Behavior: "steer", Source: "c\u200bi"})
	if ask != "\n  c  bash: echo a<U+202E>b <U+00A0>c" || label != "i  steer  from c<U+200B>i" {
		t.Errorf("the ask is %q, and the label %q", ask, label)
	}
}
