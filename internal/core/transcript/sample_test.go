package transcript_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm/llmtest"
)

// The first release wrote midturn1.jsonl, and was killed in a tool call. Users
// have such files: never change it, but add another when the format grows.
func TestTheFirstReleasesFileGoesOn(t *testing.T) {
	before, path := sample(t, "midturn1.jsonl"), filepath.Join(t.TempDir(), "s.jsonl")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.WriteFile(path, []byte(before), 0o600))
	file, err := journal.OpenFile(path)
	must(err)
	s, err := midturn.Open(t.Context(), midturn.Config{Journal: file, Model: llmtest.Script(llmtest.Say("on sooner"), llmtest.Say("on look"))})
	must(err)
	defer s.Close()

	state := s.State()
	got := fmt.Sprintln(state.Name, state.Stopped, state.SteeringMode, state.FollowUpMode)
	for _, id := range []string{"task", "heard", "now", "edited", "image", "removed"} {
		in, _ := s.Lookup(id)
		got += fmt.Sprintf("%s %q %q %q %d %s%s %v\n", in.State, in.Behavior, in.Typed, in.Text, len(in.Images), in.Source, in.Meta, in.Answer != nil)
	}
	if want := `sample crashed one-at-a-time all
delivered "" "main task" "main task" 0  true
delivered "steer" "/review main.go" "Review main.go." 0 chat{"row":7} false
delivered "interrupt" "now" "now" 0  false
queued "steer" "sooner" "sooner" 0  false
queued "followUp" "look" "look" 1  false
returned "steer" "never mind" "never mind" 0  false
`; got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}

	must(s.Resume(t.Context()))
	must(s.WaitIdle(t.Context()))
	after, err := os.ReadFile(path)
	must(err)
	got = outline(mustRead(t, string(after)))
	const start = "user:what came before|assistant:answer 2|user:mine|user:third task|assistant:|toolResult:"
	if !strings.HasPrefix(got, start) || !strings.Contains(got, "|user:Review main.go.|assistant:so far|user:now|") ||
		!strings.Contains(got, "|user:sooner|assistant:on sooner|user:look<") || !strings.HasPrefix(string(after), before) {
		t.Errorf("got %q", got)
	}
}
