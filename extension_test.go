package midturn_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

type handler = func(context.Context, *midturn.Session, midturn.Input) (midturn.Decision, error)

func with(extensions ...midturn.Extension) midturn.Config {
	return midturn.Config{Extensions: extensions}
}

func appending(suffix string) handler {
	return func(_ context.Context, _ *midturn.Session, in midturn.Input) (midturn.Decision, error) {
		in.Text += suffix
		return midturn.Rewrite(in), nil
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("error = %v, want %v", err, want)
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func TestHandlersRunInOrderAndThenTemplatesExpand(t *testing.T) {
	config := with(midturn.Extension{OnInput: appending(" a")}, midturn.Extension{OnInput: appending(" b")})
	config.Expand = func(text string) (string, error) { return strings.Replace(text, "/review", "Review", 1), nil }
	inBubble(t, config, func(t *testing.T, r *rig) {
		r.send("task", "")
		r.send("/review", midturn.AsSteer)
		r.send("not /review", midturn.AsFollowUp)
		must(r.Edit(ctx, "not /review", midturn.Change{Text: new("/review again")}))
		r.crash(false)
		queue := must(r.Clear(ctx))
		wantEqual(t, "the steer", queue[0].Text+" from "+queue[0].Typed, "Review a b from /review")
		wantEqual(t, "the edited input", queue[1].Text+" from "+queue[1].Typed, "Review again a b from /review again")
		wantEqual(t, "a resend of the prompt is a duplicate", r.send("task", "").Duplicate, true)
	})
}

func TestAHandlerSeesSourceAndBehaviorAndMayConsume(t *testing.T) {
	var seen []string
	consume := func(_ context.Context, _ *midturn.Session, in midturn.Input) (midturn.Decision, error) {
		seen = append(seen, in.Source+"/"+string(in.Behavior))
		if in.Text == "ping" {
			return midturn.Consume(), nil
		}
		return midturn.Pass(), nil
	}
	inBubble(t, with(midturn.Extension{OnInput: consume}), func(t *testing.T, r *rig) {
		r.send("task", "")
		for range 2 { // the resend is known before any handler is asked
			receipt := must(r.acknowledged(r.Steer(ctx, midturn.Input{ID: "p", Text: "ping", Source: "chat"})))
			wantEqual(t, "disposition", receipt.Disposition, midturn.Handled)
			_, err := receipt.Wait(ctx)
			wantError(t, err, midturn.ErrHandled)
		}
		wantEqual(t, "a bare prompt while busy", must(r.Send(ctx, midturn.Input{Text: "ping"})).Disposition, midturn.Handled)
		r.send("f1", midturn.AsFollowUp)
		wantEqual(t, "an edit that is consumed", must(r.Edit(ctx, "f1", midturn.Change{Text: new("ping")})).State, midturn.InputHandled)
		wantEqual(t, "seen", strings.Join(seen, " "), "/ chat/steer / /followUp /followUp")
		wantEqual(t, "queued", r.State().Queued, 0)
	})
}

func TestImagesComeBackAsTyped(t *testing.T) {
	describe := func(_ context.Context, _ *midturn.Session, _ midturn.Input) (midturn.Decision, error) {
		return midturn.Rewrite(midturn.Input{Text: "a pixel"}), nil
	}
	inBubble(t, with(midturn.Extension{OnInput: describe}), func(t *testing.T, r *rig) {
		must(r.Steer(ctx, midturn.Input{Images: []llm.Image{pixel}, Source: "chat", Meta: []byte(`{"n":1}`)}))
		r.crash(true)
		in := must(r.Clear(ctx))[0]
		if in.Text != "a pixel" || len(in.Images) != 0 || in.Typed != "" || len(in.TypedImages) != 1 || in.Source != "chat" || string(in.Meta) != `{"n":1}` {
			t.Errorf("got %+v", in)
		}
	})
}

func TestAFailingHandlerRefusesTheInput(t *testing.T) {
	for want, onInput := range map[string]handler{
		"no secrets": func(context.Context, *midturn.Session, midturn.Input) (midturn.Decision, error) {
			return midturn.Pass(), errors.New("no secrets")
		},
		"panicked: oops": func(context.Context, *midturn.Session, midturn.Input) (midturn.Decision, error) { panic("oops") },
		"empty": func(context.Context, *midturn.Session, midturn.Input) (midturn.Decision, error) {
			return midturn.Rewrite(midturn.Input{}), nil
		},
	} {
		inBubble(t, with(midturn.Extension{Name: "guard", OnInput: onInput}), func(t *testing.T, r *rig) {
			_, err := r.Send(ctx, midturn.Input{ID: "x", Text: "x"})
			if _, known := r.Lookup("x"); known || err == nil || !strings.Contains(err.Error(), "guard") || !strings.Contains(err.Error(), want) {
				t.Errorf("known: %t, error = %v, want %q", known, err, want)
			}
		})
	}
}

func TestStopHandsBackAnInputThatIsStuckInAHandler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		r := newRig(t, with(midturn.Extension{OnInput: func(_ context.Context, _ *midturn.Session, in midturn.Input) (midturn.Decision, error) {
			if in.Text == "stuck" {
				<-release
			}
			return midturn.Pass(), nil
		}}))
		r.send("task", "")
		r.send("f1", midturn.AsFollowUp)
		receipts, resends := make(chan midturn.Receipt), make(chan error)
		go func() {
			receipts <- must(r.Send(ctx, midturn.Input{ID: "s", Text: "stuck", Behavior: midturn.AsSteer}))
		}()
		synctest.Wait()
		go func() {
			_, err := r.Send(ctx, midturn.Input{ID: "s", Text: "stuck", Behavior: midturn.AsSteer})
			resends <- err
		}()
		check(t, r.Abort(ctx))
		wantEqual(t, "handed back", strings.Join(ids(must(r.Stop(ctx))), " "), "f1 s")
		wantEqual(t, "its state", (<-receipts).State, midturn.InputReturned)
		wantError(t, <-resends, midturn.ErrConflict)
		wantEqual(t, "busy", r.State().Busy(), false)
	})
}

func TestAnEditThatIsInAHandlerLosesToDelivery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		r := newRig(t, with(midturn.Extension{OnInput: func(_ context.Context, _ *midturn.Session, in midturn.Input) (midturn.Decision, error) {
			if in.Text == "edited" {
				<-release
			}
			return midturn.Pass(), nil
		}}))
		r.send("task", "")
		r.send("s1", midturn.AsSteer)
		edits := make(chan error)
		go func() {
			_, err := r.Edit(ctx, "s1", midturn.Change{Text: new("edited")})
			edits <- err
		}()
		r.reply("one")
		close(release)
		wantError(t, <-edits, midturn.ErrNotQueued)
		wantEqual(t, "request", outline(r.lastRequest()), "task | [one] | s1")
	})
}

func TestCommandsRunAtOnceAndCannotBeQueued(t *testing.T) {
	var ran []string
	commands := []midturn.Command{
		{Name: "later", Run: func(ctx context.Context, s *midturn.Session, args string) error {
			ran = append(ran, args)
			_, err := s.FollowUp(ctx, midturn.Input{ID: "own", Text: args})
			return err
		}},
		{Name: "broken", Run: func(context.Context, *midturn.Session, string) error { panic("oops") }},
	}
	inBubble(t, with(midturn.Extension{Name: "ext", Commands: commands}), func(t *testing.T, r *rig) {
		r.send("task", "")
		for range 2 {
			wantEqual(t, "disposition", r.send("/later  sum up ", "").Disposition, midturn.Handled)
		}
		wantEqual(t, "runs", strings.Join(ran, ","), "sum up")
		_, err := r.Steer(ctx, midturn.Input{Text: "/later x"})
		wantError(t, err, midturn.ErrNotQueueable)
		_, err = r.Edit(ctx, "own", midturn.Change{Text: new("/later")})
		wantError(t, err, midturn.ErrNotQueueable)
		wantEqual(t, "other text with a slash", r.send("/laterally", midturn.AsSteer).Disposition, midturn.Queued)

		_, err = r.send("/broken", midturn.AsSteer).Wait(ctx)
		noticed := slices.ContainsFunc(r.takeEvents(), func(e midturn.Event) bool {
			notice, ok := e.(midturn.Notice)
			return ok && notice.Source == "ext" && strings.Contains(notice.Text, "oops")
		})
		if !errors.Is(err, midturn.ErrHandled) || !strings.Contains(err.Error(), "oops") || !noticed {
			t.Errorf("error = %v, noticed: %t", err, noticed)
		}
	})
}

func TestAHookBlocksACallAndAPanicIsAnErrorResult(t *testing.T) {
	config := with(midturn.Extension{
		Name:  "guard",
		Tools: []tool.Tool{tool.Func("broken", "", func(context.Context, struct{}) (string, error) { panic("oops") })},
		BeforeCall: func(_ context.Context, _ *midturn.Session, call llm.Call) error {
			return when(call.Name == "work", errors.New("not today"))
		},
	})
	inBubble(t, config, func(t *testing.T, r *rig) {
		r.send("task", "")
		for name, want := range map[string]string{"work": "not run: blocked by guard: not today", "broken": "the tool panicked: oops"} {
			r.call(name, name)
			messages := r.lastRequest().Messages
			if result := messages[len(messages)-1]; !result.IsError || result.Text() != want {
				t.Errorf("result = %+v, want %q", result, want)
			}
		}
		wantEqual(t, "the blocked call ran", r.ran["work"], false)
	})
}

func TestAToolMayCallBackInButNotWaitForItself(t *testing.T) {
	var errs []error
	hook := func(ctx context.Context, s *midturn.Session, _ llm.Call) error {
		receipt := must(s.Steer(ctx, midturn.Input{Text: "from the hook"}))
		_, waitErr := receipt.Wait(ctx)
		_, stopErr := s.Stop(ctx)
		errs = append(errs, waitErr, stopErr, s.Abort(ctx), s.WaitIdle(ctx), s.Shutdown(ctx))
		s.Cancel()
		ctx = context.WithoutCancel(ctx) // else these would only report that it has ended
		_, sendErr := s.Send(ctx, midturn.Input{Text: "next"})
		errs = append(errs, sendErr, s.Resume(ctx))
		return nil
	}
	inBubble(t, with(midturn.Extension{BeforeCall: hook}), func(t *testing.T, r *rig) {
		r.send("task", "")
		r.call("work", "a")
		wantEqual(t, "calls made", len(errs), 7)
		for _, err := range errs {
			wantError(t, err, midturn.ErrDeadlock)
		}
		wantEqual(t, "stopped", r.State().Stopped, midturn.Aborted)
		wantEqual(t, "queued", r.State().Queued, 1)
	})
}

func TestLiveToolsAreAskedForBeforeEachRequest(t *testing.T) {
	var live []tool.Tool
	named := func(name string) tool.Tool {
		return tool.Func(name, "", func(context.Context, struct{}) (string, error) { return "live", nil })
	}
	inBubble(t, with(midturn.Extension{LiveTools: func(context.Context) []tool.Tool { return live }}), func(t *testing.T, r *rig) {
		r.send("task", "")
		wantEqual(t, "tools at first", len(r.lastRequest().Tools), 5)
		live = []tool.Tool{named("work"), named("late")}
		r.call("work", "a")
		r.finishCalls()
		wantEqual(t, "tools later", len(r.lastRequest().Tools), 6)
		r.call("late", "b")
		wantEqual(t, "result", r.lastRequest().Messages[4].Text(), "live")
	})
}

func TestOpenRefusesAWrongConfigAndClosesWhatItStarted(t *testing.T) {
	run := func(context.Context, *midturn.Session, string) error { return nil }
	twin := tool.Func("twin", "", func(context.Context, struct{}) (string, error) { return "", nil })
	for name, config := range map[string]midturn.Config{
		"no model":     {},
		"mode":         {Model: llmtest.Script(), FollowUpMode: "some"},
		"thinking":     {Model: llmtest.Script(), Thinking: "hard"},
		"tool names":   {Model: llmtest.Script(), Tools: []tool.Tool{twin, twin}},
		"command name": {Model: llmtest.Script(), Extensions: []midturn.Extension{{Commands: []midturn.Command{{Name: "/x", Run: run}}}}},
	} {
		if _, err := midturn.Open(ctx, config); !errors.Is(err, midturn.ErrInvalid) {
			t.Errorf("%s: error = %v", name, err)
		}
	}
	closed, failure := false, errors.New("no")
	_, err := midturn.Open(ctx, midturn.Config{Model: llmtest.Script(), Extensions: []midturn.Extension{
		{Close: func() error { closed = true; return nil }},
		{Start: func(context.Context, *midturn.Session) error { return failure }},
	}})
	wantError(t, err, failure)
	wantEqual(t, "closed", closed, true)
}
