package midturn_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/llm"
)

func TestAnAsideSeesTheWorkAndLeavesOnlyItsUsage(t *testing.T) {
	inBubble(t, midturn.Config{System: "Be brief."}, func(t *testing.T, r *rig) {
		r.send("task", "")
		main := r.lastRequest()
		r.call("work", "a", "b", "c")
		r.finishCalls("a")
		must(r.Background(ctx, "b"))
		answers := make(chan *llm.Message, 1)
		go func() { answers <- must(r.Aside(ctx, "which port?")) }()

		side := r.lastRequest()
		wantEqual(t, "the prefix", fmt.Sprint(side.System, side.Tools, side.SessionID), fmt.Sprint(main.System, main.Tools, main.SessionID))
		wantEqual(t, "the history", outline(&llm.Request{Messages: side.Messages[:5]}), "task | [call(a) call(b) call(c)] | result(a) | interim(b) | result(c)")
		wantEqual(t, "the finished call's result", side.Messages[2].Text(), "ok")
		wantEqual(t, "the question is last", strings.HasSuffix(side.Messages[5].Text(), "which port?"), true)
		r.stream(llm.Chunk{Type: llm.TextBlock, Text: "8080", Usage: &llm.Usage{Input: 7}})
		r.call("work", "never")
		answer := <-answers
		wantEqual(t, "answer", fmt.Sprint(answer.Text(), answer.Calls()), "8080[]")

		r.finishCalls()
		r.crash(false)
		stored := string(bytes.Join(r.disk.copy(false).records, nil))
		wantEqual(t, "traces", strings.Contains(stored, "which port") || strings.Contains(stored, `"8080"`) || r.ran["never"], false)
		wantEqual(t, "usage", private.Of(r.Session).Store.Summary().Usage.Input, 7)
	})
}

func TestAnAsideEndsWithItsContextOrItsSession(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, err := r.Aside(brief, "anyone?")
		wantError(t, err, context.DeadlineExceeded)
		time.AfterFunc(time.Second, func() { _ = r.Close() })
		_, err = r.Aside(ctx, "anyone?")
		wantError(t, err, midturn.ErrClosed)
	})
}

func TestTheReplyToAnAsideFitsTheWindow(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		r.info.ContextWindow, r.info.MaxTokens = 16_000, 16_000
		r.crash(false)
		r.send("task", "")
		r.stream(llm.Chunk{Usage: &llm.Usage{Input: 9000}})
		r.reply("done")
		go r.Aside(ctx, "how?") //nolint:errcheck // only its request matters
		if bound := r.lastRequest().MaxTokens; bound < 4000 || bound > 7000 {
			t.Errorf("the bound is %d, where 7,000 tokens are free", bound)
		}
	})
}

func TestInputHandlersGuardASideQuestion(t *testing.T) {
	errBanned := errors.New("banned")
	guard := midturn.Extension{Name: "guard", OnInput: func(_ context.Context, _ *midturn.Session, in midturn.Input) (midturn.Decision, error) {
		switch in.Text {
		case "refuse":
			return midturn.Pass(), errBanned
		case "consume":
			return midturn.Consume(), nil
		}
		return midturn.Rewrite(midturn.Input{Text: in.Source + " with no card"}), nil
	}}
	inBubble(t, midturn.Config{Extensions: []midturn.Extension{guard}}, func(t *testing.T, r *rig) {
		for question, want := range map[string]error{"refuse": errBanned, "consume": midturn.ErrHandled} {
			_, err := r.Aside(ctx, question)
			wantError(t, err, want)
		}
		go r.Aside(ctx, "4242 4242") //nolint:errcheck // only its request matters
		sent := outline(r.lastRequest())
		wantEqual(t, "the question is rewritten", strings.HasSuffix(sent, "aside with no card") && !strings.Contains(sent, "4242"), true)
		wantEqual(t, "requests", len(r.requests), 1)
	})
}
