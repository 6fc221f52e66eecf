package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/workspace/permissions"
	"github.com/midturn/midturn/internal/workspace/shell"
	"github.com/midturn/midturn/internal/workspace/toolname"
	"github.com/midturn/midturn/llm"
)

// extensionName is also the source of the inputs that it sends.
const extensionName = "hooks"

// maxSendBacks bounds how often in a row hooks send the model back to work.
const maxSendBacks = 8

// Place is what hooks need of one session.
type Place struct {
	// Shell runs in the workspace's folder, and has the session's owner.
	Shell shell.Shell
	// Cleared says that the session follows one that the user has left for it.
	Cleared bool
	// Guard has the session's rules and its sandbox.
	Guard *permissions.Guard
	// SpelledName returns the name of an MCP tool as its server spells it, or else "".
	SpelledName func(tool string) string
}

// Extensions returns what one new session needs: nothing, if there is no hook.
func (s *Set) Extensions(place Place) []midturn.Extension {
	if len(s.hooks) == 0 && len(s.unread) == 0 {
		return nil
	}
	x := &extension{runner: newRunner(s, place)}
	ext := midturn.Extension{Name: extensionName, OnlyAdds: true, Start: x.start, Close: x.close}
	if s.has(sessionStart, userPrompt) {
		ext.OnInput = x.onInput
	}
	if s.has(beforeCall) || len(s.unread) > 0 {
		ext.BeforeCall = x.beforeCall
	}
	if s.has(afterCall, afterFailure) {
		ext.AfterCall = x.afterCall
	}
	if s.has(stop, childStop) {
		ext.BeforeStop = x.beforeStop
	}
	return []midturn.Extension{ext}
}

// extension has the events of a session as a whole.
type extension struct {
	*runner
	root        *midturn.Session
	opening     opening
	unsubscribe func()
}

func (x *extension) start(_ context.Context, s *midturn.Session) error {
	x.root = s
	source := "startup"
	if s.State().Messages > 0 {
		source = "resume"
	} else if x.Cleared {
		source = "clear"
	}
	x.opening.occasion = startOf(s, source)
	x.opening.begin(x.runner)
	if x.has(notification, sessionStart) {
		x.unsubscribe = watch(x.runner, s)
	}
	return nil
}

func startOf(s *midturn.Session, source string) occasion {
	return occasion{input: input{Event: sessionStart, Source: source, Model: s.State().Model.ID}, session: s, names: []string{source}}
}

func (x *extension) close() error {
	if x.unsubscribe != nil {
		x.unsubscribe()
	}
	x.runner.close()
	if x.root != nil {
		x.fire(context.Background(), occasion{input: input{Event: sessionEnd, Reason: "other"}, session: x.root, names: []string{"other", "prompt_input_exit"}})
	}
	return nil
}

// onInput is only for the user's. A hook that fails lets the input go on, or nobody could ask the agent to mend it.
func (x *extension) onInput(ctx context.Context, s *midturn.Session, in midturn.Input) (midturn.Decision, error) {
	if in.FromAgent {
		return midturn.Pass(), nil
	}
	if err := x.opening.finish(ctx, x.runner); err != nil {
		return midturn.Pass(), err
	}
	verdicts := x.fire(ctx, occasion{input: input{Event: userPrompt, Prompt: &in.Text}, session: s})
	if why := gather(verdicts, objection); why != "" || halted(verdicts) {
		return midturn.Pass(), errors.New("the input is refused: " + cmp.Or(why, "a hook has stopped it"))
	}
	return midturn.Annotate(gather(verdicts, contextOf)), nil
}

func (x *extension) beforeStop(ctx context.Context, s *midturn.Session) error {
	snapshot := s.Snapshot()
	sentBack := sendBacks(s, snapshot.Messages)
	o := occasion{input: input{Event: stop, StopHookActive: new(sentBack > 0), LastReply: lastReply(snapshot.Messages)}, session: s}
	if child.Parent(snapshot.State.ID) != "" {
		o.Event = childStop
		own := private.Of(s).AgentType()
		o.names = []string{own, toolname.AgentTypeInClaudeCode(own)}
	}
	verdicts := x.fire(ctx, o)
	why := gather(verdicts, objection)
	switch {
	case halted(verdicts):
		s.Pause()
	case why == "":
		x.record(ctx, o, gather(verdicts, contextOf))
	case sentBack >= maxSendBacks:
		s.Notify(midturn.Notice{Source: extensionName, Level: slog.LevelWarn, Text: fmt.Sprintf("%s: the model was sent back %d times in a row, and may stop now: %s", o.Event, sentBack, why)})
	default:
		_, err := s.Steer(ctx, midturn.Input{Text: "A hook has checked your work, and sends you back to it:\n" + why, Source: extensionName, FromAgent: true})
		return err
	}
	return nil
}

// sendBacks counts the hooks' inputs since the user's or the parent's last.
func sendBacks(s *midturn.Session, messages []*llm.Message) (count int) {
	for _, m := range slices.Backward(messages) {
		if m.InputID == "" {
			continue
		}
		in := store.Read(private.Of(s).Store, func(s *state.State) *state.Input { return s.Inputs.Get(m.InputID) })
		if in == nil || !in.FromAgent || in.FromParent {
			break
		}
		if in.Source == extensionName {
			count++
		}
	}
	return count
}

func lastReply(messages []*llm.Message) string {
	for _, m := range slices.Backward(messages) {
		if m.Role == llm.Assistant && !llmx.Failed(m) {
			return m.Text()
		}
	}
	return ""
}
