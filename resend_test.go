package midturn_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

// slowParent opens no child before its context ends.
type slowParent struct {
	journal.Memory
	opening chan struct{}
}

func (p *slowParent) Child(ctx context.Context, _ string) (journal.Journal, error) {
	close(p.opening)
	<-ctx.Done()
	return nil, ctx.Err()
}

// A host sends a request again if its session was closed, and not if that has failed.
func TestAChildWhoseOpeningACloseCutsShortIsClosed(t *testing.T) {
	for range 300 { // the failure and the close race to whoever waits
		j := &slowParent{opening: make(chan struct{})}
		s, err := midturn.Open(ctx, midturn.Config{
			Model: llmtest.Script(llmtest.Use("helper", `{"description":"d","prompt":"p"}`)), Journal: j,
			Tools: []tool.Tool{midturn.Delegate("helper", "", midturn.Config{})},
		})
		testkit.Must(t, err)
		_, err = s.Send(ctx, midturn.Input{Text: "go"})
		testkit.Must(t, err)
		<-j.opening
		go s.Close()
		if _, err := s.Child(t.Context(), s.Children()[0].SessionID); !errors.Is(err, midturn.ErrClosed) {
			t.Fatal(err)
		}
		_ = s.Close() // which waits for the other
	}
}

// The ask and the task are still open for the next writer, to whom a host then sends the same.
func TestAFencedTreeDoesNotSayThatAnAskOrAChildHasEnded(t *testing.T) {
	inTeam(t, midturn.Config{}, func(t *testing.T, m *team) {
		m.delegate(agent("a"), agent("b"))
		m.call("b", "deploy")
		ask := m.ask()
		a := m.child("a")
		j, _ := m.journal.Child(ctx, child.Name(m.Children()[0].SessionID))
		m.must(j.Append(ctx, journal.AppendRequest{At: len(m.records(j)), Records: [][]byte{{}}}))
		m.say("a", "LOST")
		if _, err := m.Allow(ctx, ask.Call.ID); !errors.Is(err, journal.ErrStale) {
			t.Errorf("an answer: %v", err)
		}
		if _, err := a.Steer(ctx, midturn.Input{Text: "x"}); !errors.Is(err, journal.ErrStale) {
			t.Errorf("a steer: %v", err)
		}
		_ = m.Close() // it is fenced
		m.start()
		m.want("the next writer's ask", m.ask().Call.ID, ask.Call.ID)
	})
}

func TestAnIdBehindACheckpointIsKnownHoweverTheFileWasSaved(t *testing.T) {
	ctx := t.Context()
	path := filepath.Join(t.TempDir(), "s.jsonl")
	open := func() *midturn.Session {
		file, err := journal.OpenFile(path)
		testkit.Must(t, err)
		model := &llmtest.Model{Respond: func(context.Context, *llm.Request) llmtest.Reply { return llmtest.Say("done") }}
		s, err := midturn.Open(ctx, midturn.Config{ID: "ticket", Model: model, Journal: file})
		testkit.Must(t, err)
		return s
	}
	sent := []string{"café", "a/b", "a<b", "ticket"}
	s := open()
	for _, id := range sent {
		_, err := s.Prompt(ctx, midturn.Input{ID: id, Text: strings.Repeat("long ", 4000)})
		testkit.Must(t, err)
	}
	_, err := s.Reset(ctx)
	testkit.Must(t, errors.Join(err, s.Close()))
	// So Python, PHP and Go write JSON, and some editors begin a file.
	respelled := strings.NewReplacer("café", `caf\u00e9`, "a/b", `a\/b`, "a<b", `a\u003cb`).Replace(testkit.ReadFile(t, path))
	testkit.WriteFile(t, path, "\uFEFF"+respelled)

	s = open()
	defer s.Close()
	for _, id := range sent {
		if receipt, err := s.Prompt(ctx, midturn.Input{ID: id, Text: strings.Repeat("long ", 4000)}); err != nil || !receipt.Duplicate {
			t.Errorf("a resend of %q is no duplicate: %v", id, err)
		}
	}
}
