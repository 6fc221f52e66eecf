package midturn_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

func TestTheBusyRefusalHasPisWords(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		r.send("task", "")
		_, err := r.Send(ctx, midturn.Input{Text: "x"})
		wantEqual(t, "error", err.Error(), "Agent is already processing. Specify streamingBehavior ('steer' or 'followUp') to queue the message.")
	})
}

func TestMalformedInputsAreRefused(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		for _, in := range []midturn.Input{
			{Text: " \n\u3000"},
			{Text: "x", ID: strings.Repeat("x", 257)},
			{Text: "x", ID: "\xff"},
			{Text: "x", Meta: []byte("{")},
			{Images: []llm.Image{{MIMEType: "image/png"}}},
			{Images: []llm.Image{{MIMEType: "text/plain", Data: []byte("x")}}},
		} {
			_, err := r.Send(ctx, in)
			wantError(t, err, midturn.ErrInvalid)
		}
		wantEqual(t, "records", len(r.disk.records), 0)
	})
}

// JSON may nest 10,000 deep, and a value just short of that fits into no record.
func TestJSONThatNestsTooDeepToStoreIsTurnedAway(t *testing.T) {
	deep := `{"a":` + strings.Repeat("[", 9998) + strings.Repeat("]", 9998) + "}"
	dive := tool.New("dive", "", func(context.Context, struct{}, tool.Call) (tool.Result, error) {
		return tool.Result{Content: llm.Text("ok"), Details: []byte(deep)}, nil
	})
	model := llmtest.Script(llmtest.Use("dive", deep), llmtest.Use("dive", "{}"), llmtest.Say("done"))
	s := must(midturn.Open(ctx, midturn.Config{Model: model, Tools: []tool.Tool{dive}, Journal: &journal.Memory{}}))
	defer s.Close()

	_, err := s.Send(ctx, midturn.Input{Text: "x", Meta: []byte(deep)})
	wantError(t, err, midturn.ErrInvalid)
	wantError(t, s.Record(ctx, []byte(`{"type":"custom","data":`+deep+"}")), midturn.ErrInvalid)
	must(s.Prompt(ctx, midturn.Input{Text: "task"}))
	messages := s.Snapshot().Messages
	wantEqual(t, "the deep call is an error", messages[2].IsError, true)
	wantEqual(t, "the result without its details", messages[4].Text()+string(messages[4].Details), "ok")
}

func TestTheDefaultLimitIsAThousandInputs(t *testing.T) {
	s := must(midturn.Open(ctx, midturn.Config{Model: llmtest.Script()}))
	defer s.Close()
	for range 1000 {
		must(s.FollowUp(ctx, midturn.Input{Text: "x"}))
	}
	_, err := s.Steer(ctx, midturn.Input{Text: "x"})
	wantError(t, err, midturn.ErrQueueFull)
	wantEqual(t, "handed back", len(must(s.Clear(ctx))), 1000)
}

func TestARunOutlivesTheContextOfItsPrompt(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		receipt, err := r.Prompt(brief, midturn.Input{Text: "task"})
		wantError(t, err, context.DeadlineExceeded)
		r.reply("done")
		wantEqual(t, "answer", must(receipt.Wait(ctx)).Text(), "done")
	})
}

func TestPromptWaitsOnlyForARunThatItStarted(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		errs := make(chan error)
		go func() {
			_, err := r.Prompt(ctx, midturn.Input{Text: "task"})
			errs <- err
		}()
		synctest.Wait()
		wantEqual(t, "disposition", must(r.Prompt(ctx, midturn.Input{Text: "f1", Behavior: midturn.AsFollowUp})).Disposition, midturn.Queued)
		r.reply("one")
		failure := errors.New("broken")
		r.fail(failure)
		wantError(t, <-errs, failure)
	})
}

func TestAPanickingModelFailsTheRun(t *testing.T) {
	s := must(midturn.Open(ctx, midturn.Config{Model: &llmtest.Model{Respond: func(context.Context, *llm.Request) llmtest.Reply { panic("oops") }}}))
	defer s.Close()
	if _, err := s.Prompt(ctx, midturn.Input{Text: "task"}); err == nil || !strings.Contains(err.Error(), "oops") {
		t.Errorf("error = %v", err)
	}
}

func TestModeSettersSaveSettings(t *testing.T) {
	var saved []string
	save := func(q midturn.Queue, mode midturn.Mode) error {
		saved = append(saved, fmt.Sprint(q, "=", mode))
		return when(q == midturn.FollowUpQueue, errDiskFull)
	}
	inBubble(t, midturn.Config{Settings: midturn.Settings{SaveMode: save}}, func(t *testing.T, r *rig) {
		check(t, r.SetSteeringMode(ctx, midturn.All))
		wantError(t, r.SetFollowUpMode(ctx, midturn.All), errDiskFull)
		wantEqual(t, "saved", strings.Join(saved, " "), "steering=all followUp=all")
		r.crash(true)
		wantEqual(t, "mode", r.State().FollowUpMode, midturn.All)
	})
}

func TestTheModelChangesWithInputsWaitingAndIsFoundAgain(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		r.send("task", "")
		f1 := r.send("f1", midturn.AsFollowUp)
		next := llmtest.Script(llmtest.Say("from the other"))
		check(t, r.SetModel(ctx, next), r.SetThinking(ctx, llm.ThinkingHigh), r.Record(ctx, []byte(`{"type": "session_info", "name": "mine"}`)))
		r.reply("one")
		wantEqual(t, "who answered", must(f1.Wait(ctx)).Provider, "llmtest")
		wantEqual(t, "level", next.Requests()[0].Thinking, llm.ThinkingHigh)

		s := must(midturn.Open(ctx, midturn.Config{
			Journal: r.disk.copy(true), Settings: midturn.Settings{Thinking: llm.ThinkingLow},
			FindModel: func(_ context.Context, provider, id string) (llm.Model, error) {
				wantEqual(t, "recorded model", provider+"/"+id, "llmtest/scripted")
				return next, nil
			},
		}))
		defer s.Close()
		wantEqual(t, "level", s.State().Thinking, llm.ThinkingHigh)
		wantEqual(t, "name", s.State().Name, "mine")
	})
}

func TestRecordRefusesWhatOnlyTheSessionWrites(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		for _, entry := range []string{
			`{"type":"message","message":{"role":"user","content":"x","inputId":"a"}}`,
			`{"type":"custom","customType":"midturn","data":{"v":1,"op":"reset"}}`,
			`{"type":"compaction","summary":"x"}`, `{"type":"session"}`, `{"type":"custom","id":"x"}`, `{}`, `[]`, `{"type":"custom"} {}`,
		} {
			wantError(t, r.Record(ctx, []byte(entry)), midturn.ErrInvalid)
		}
	})
}

func TestAForkRevivesNoInputAndDeliversNoneTwice(t *testing.T) {
	inBubble(t, midturn.Config{ID: "original"}, func(t *testing.T, r *rig) {
		r.send("task", "")
		r.send("s1", midturn.AsSteer)
		r.send("f1", midturn.AsFollowUp)
		r.reply("one")
		fork := r.disk.copy(false)
		fork.records[0] = []byte(strings.Replace(string(fork.records[0]), "original", "fork", 1))
		r.disk = fork
		r.crash(false)
		wantEqual(t, "queued", r.State().Queued, 0)
		wantEqual(t, "s1 counts once", r.send("s1", midturn.AsSteer).Duplicate, true)
	})
}

func TestAStaleWriterIsFencedOff(t *testing.T) {
	config := midturn.Config{Model: llmtest.Script(), Journal: &journal.Memory{}}
	stale, fresh := must(midturn.Open(ctx, config)), must(midturn.Open(ctx, config))
	defer stale.Close()
	defer fresh.Close()
	must(fresh.Steer(ctx, midturn.Input{Text: "first"}))
	_, err := stale.Steer(ctx, midturn.Input{Text: "second"})
	wantError(t, err, midturn.ErrStorage)
	wantError(t, err, journal.ErrStale)
}

func TestCompactionKeepsTheMainTaskAndPresentsNoSteerAsNew(t *testing.T) {
	inBubble(t, midturn.Config{Compaction: midturn.Compaction{KeepRecentTokens: 1}}, func(t *testing.T, r *rig) {
		compact := func() {
			go func() { must(r.Compact(ctx, "keep the names")) }()
			if asked := outline(r.lastRequest()); !strings.Contains(asked, "keep the names") {
				t.Errorf("the summary was asked for with %s", asked)
			}
			r.reply("notes")
		}
		r.send("port the parser", "")
		r.send("skip the tests", midturn.AsSteer)
		r.reply("one")
		r.reply("two")
		for _, prompt := range []string{"go on", "and further"} {
			compact()
			r.send(prompt, "")
			r.reply("three")
		}
		compact()
		r.crash(true)
		r.send("next", "")
		summary := r.lastRequest().Messages[0].Text()
		for text, want := range map[string]int{"port the parser": 1, "and further": 1, "skip the tests": 1, "<earlier-message-during-the-work>\nskip the tests": 1, "go on\n": 0} {
			wantEqual(t, "mentions of "+text, strings.Count(summary, text), want)
		}
	})
}

func TestContextSizeIsTheProvidersCountPlusAnEstimate(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		r.send("task", "")
		r.stream(llm.Chunk{Usage: &llm.Usage{Input: 700, CacheRead: 200, Output: 100}})
		r.reply("one")
		wantEqual(t, "tokens", r.State().ContextTokens, 1000)
		must(r.Send(ctx, midturn.Input{Text: strings.Repeat("改", 1000)}))
		if tokens := r.State().ContextTokens; tokens < 2000 || tokens > 3000 {
			t.Errorf("with 1,000 Chinese characters more, tokens = %d", tokens)
		}
	})
}
