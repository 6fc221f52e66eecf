package coding_test

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/coding"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/llm/llmtest"
)

func TestTheRulesThatAReleaseSavedHold(t *testing.T) {
	opts, _ := setUp(t, nil)
	project, err := filepath.EvalSymlinks(opts.Dir)
	check(t, err)
	saved := testkit.ReadFile(t, "../testdata/released/500d30c/permissions.json")
	testkit.WriteFile(t, filepath.Join(opts.AgentDir, "permissions.json"), strings.Replace(saved, `"/tmp/project"`, strconv.Quote(project), 1))
	opts.Ask = []string{"bash", "write"}
	opts.Model = llmtest.Script(
		llmtest.Use("bash", `{"command":"echo tested"}`),
		llmtest.Use("write", `{"path":"notes.md","content":"x"}`),
		llmtest.Use("bash", `{"command":"echo other"}`),
	)
	s, err := coding.Open(t.Context(), opts)
	check(t, err)
	defer s.Close()
	_, err = s.Send(t.Context(), midturn.Input{Text: "go"})
	check(t, err)
	testkit.Eventually(t, "an ask", func() bool { return s.State().Waiting })
	if calls := s.Calls(); !slices.ContainsFunc(calls, func(c midturn.RunningCall) bool { return c.Ask != nil && c.Ask.Title == "echo other" }) {
		t.Errorf("a call that was allowed for good asks: %v", calls)
	}
}
