//go:build unix

package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace/sandbox"
	"github.com/midturn/midturn/internal/workspace/trust"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
)

// put writes the project's files, and has its instructions read.
func (d *desk) put(files map[string]string) {
	d.options.NoContextFiles = false
	for name, text := range files {
		testkit.WriteFile(d, filepath.Join(d.options.Dir, name), text)
	}
}

func TestNoImportBringsInASecret(t *testing.T) {
	m := newTeam(t)
	t.Setenv("HOME", m.options.Dir)
	m.options.Sandbox = sandbox.Off
	m.options.Secrets = []string{"PRIVATE-key-0123456789"}
	m.put(map[string]string{
		"CLAUDE.md": "@.env @asked @.ssh/id @notes", ".midturn/settings.json": `{"permissions":{"deny":["read(.env)"],"ask":["read(asked)"]}}`,
		".env": "PRIVATE", "asked": "PRIVATE too", ".ssh/id": "PRIVATE as well", "notes": "NOTES PRIVATE-key-0123456789",
	})
	m.start()
	if system := m.last("go").System; strings.Contains(system, "PRIVATE") || !strings.Contains(system, "NOTES") {
		t.Error(system)
	}
	var reasons string
	for _, found := range m.workspace.textFiles() {
		reasons += found.PassedOver
	}
	wantAll(t, reasons, "read(.env)", "read(asked)", "credentials")
}

func TestARuleForSomePathsComesOnceWithTheFirstOfThem(t *testing.T) {
	d := newDesk(t)
	d.put(map[string]string{".claude/rules/go.md": "---\npaths: '**/*.go'\n---\nTHE-RULE", "f": "a", "x/a.go": "a", "b.go": "b"})
	readA, readB := use("read", `{"path":"x/a.go"}`), use("read", `{"path":"b.go"}`)
	wantCopies := func(want int, calls ...llm.Call) {
		t.Helper()
		copies := -1
		model := &llmtest.Model{Respond: func(_ context.Context, req *llm.Request) llmtest.Reply {
			check(t, llmtest.Check(req))
			copies = strings.Count(req.System+strings.Join(texts(req), ""), "THE-RULE")
			defer func() { calls = nil }()
			return llmtest.Reply{Text: "so", Calls: calls}
		}}
		d.options.Model = model
		w, err := Load(d.options)
		check(t, err)
		file, err := journal.OpenFile(d.path)
		check(t, err)
		s, err := w.Open(t.Context(), Opening{Journal: file, Closed: w.Close})
		check(t, err)
		begin(t, s.Session)
		check(t, errors.Join(s.WaitIdle(t.Context()), s.Close()))
		if copies != want {
			t.Errorf("the model has the rule %d times, want %d", copies, want)
		}
	}
	wantCopies(0, readF)
	wantCopies(1, readA, readB)
	wantCopies(1, readB)

	s := d.open(llmtest.Say("notes"))
	s.SetCompaction(midturn.Compaction{KeepRecentTokens: 1})
	_, err := s.Compact(t.Context(), "")
	check(t, errors.Join(err, s.Close()))
	wantCopies(0, readF)
	wantCopies(1, write("new.go"))
}

func TestAChildInAWorktreeGetsTheRulesForItsFiles(t *testing.T) {
	m, _ := inRepository(t)
	m.put(map[string]string{".claude/rules/go.md": "---\npaths: '*.go'\n---\nTHE-RULE"})
	m.plans("a", write("a.go"))
	m.run(delegate("a", `,"worktree":true`))
	wantAll(t, strings.Join(texts(m.last("a")), ""), "THE-RULE")
}

func TestATemplatesCommandsRunOnceTheyAreTrusted(t *testing.T) {
	m := newTeam(t)
	m.options.Secrets = []string{"key-0123456789-abcdef"}
	m.put(map[string]string{
		".claude/commands/show.md": "!`touch ran; cat $1` in ${CLAUDE_SESSION_ID}", "f": "/show key-0123456789-abcdef\n",
		".claude/commands/push.md": "!`git push`", ".midturn/settings.json": `{"permissions":{"deny":["bash(git push *)"]}}`,
	})
	m.launch()
	wantRefusal := func(text, cause string) {
		t.Helper()
		if _, err := m.Prompt(t.Context(), midturn.Input{Text: text}); !errors.Is(err, midturn.ErrInvalid) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: the error is %v", text, err)
		}
	}
	wantRefusal("/show f", "/trust")
	check(t, m.workspace.Trust.Grant(m.workspace.Trust.Reviews()...))
	_, err := m.Prompt(t.Context(), midturn.Input{Text: "/show f", FromAgent: true})
	check(t, err)
	if _, err := os.Stat(filepath.Join(m.options.Dir, "ran")); err == nil {
		t.Error("the command has run")
	}
	wantRefusal("/show 'gone; true'", "gone; true")
	wantRefusal("/push", "denies it")

	_, err = m.Prompt(t.Context(), midturn.Input{Text: "/show f"})
	check(t, err)
	requests := m.model.Requests()
	if heard := llmtest.Heard(requests[len(requests)-1]); len(requests) != 2 || heard[0] != " /show [hidden secret] in "+m.State().ID {
		t.Errorf("request %d has %q", len(requests), heard)
	}

	needsSandbox(t)
	check(t, m.SetSandbox(t.Context(), sandbox.Planning()))
	check(t, os.Remove(filepath.Join(m.options.Dir, "ran")))
	wantRefusal("/show gone", "touch: ")
}

func TestATemplatesCommandKnowsItsSession(t *testing.T) {
	t.Setenv("MIDTURN_SESSION", "that-of-another-agent")
	m := newTeam(t)
	m.options.Trust = new(trust.Launch)
	m.put(map[string]string{".claude/commands/who.md": "I am !`echo $MIDTURN_SESSION`"})
	m.launch()
	_, err := m.Prompt(t.Context(), midturn.Input{Text: "/who"})
	check(t, err)
	wantAll(t, llmtest.Heard(m.model.Requests()[0])[0], "I am "+m.State().ID)
}

func TestAStopEndsATemplatesCommand(t *testing.T) {
	m := newTeam(t)
	m.options.Trust = new(trust.Launch)
	m.put(map[string]string{".claude/commands/slow.md": "!`trap 'touch ended' EXIT; touch began; sleep 600`"})
	m.launch()
	appears := func(name string) {
		testkit.Eventually(t, name, func() bool {
			_, err := os.Stat(filepath.Join(m.options.Dir, name))
			return err == nil
		})
	}
	sent := make(chan error, 1)
	go func() {
		_, err := m.Send(t.Context(), midturn.Input{Text: "/slow"})
		sent <- err
	}()
	appears("began")
	returned, err := m.Stop(t.Context())
	check(t, errors.Join(err, testkit.Receive(t, "the receipt", sent)))
	appears("ended")
	if len(returned) != 1 || returned[0].Typed != "/slow" || len(m.model.Requests()) > 0 {
		t.Errorf("handed back %+v", returned)
	}
}
