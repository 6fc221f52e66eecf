package print_test

import (
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/frontend/print"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/llm/llmtest"
)

func TestTheHintForHeldInputsCanBePastedIntoAShell(t *testing.T) {
	path := filepath.Join(t.TempDir(), "it's my session.jsonl")
	opts := workspace.Options{Dir: t.TempDir(), AgentDir: t.TempDir(), Model: llmtest.Script(), NoContextFiles: true, NoSkills: true}
	a, err := app.Launch(t.Context(), opts, app.Target{Ref: path})
	if err == nil {
		_, err = a.Current().FollowUp(t.Context(), midturn.Input{Text: "more"})
	}
	if err != nil {
		t.Fatal(err)
	}
	var status strings.Builder
	if print.Run(t.Context(), a, print.Options{Prompts: []midturn.Input{{Text: "task"}}, Out: io.Discard, Status: &status}) == nil {
		t.Fatal("the run did not fail")
	}
	_, word, _ := strings.Cut(status.String(), "--session ")
	if out, err := exec.Command("sh", "-c", "printf %s "+word).Output(); err != nil || string(out) != path {
		t.Errorf("a shell reads %q as %q, %v", word, out, err)
	}
}
