package midturn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/internal/core/turn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// Ask is what a call waits for. It outlives the process, and only an answer with the call's id settles it.
type Ask struct {
	Kind AskKind
	// Title says what is asked, for a person. Options are answers to choose from.
	Title   string
	Options []string
}

// AskKind says how an [Ask] is answered.
type AskKind string

// The kinds.
const (
	// ForApproval comes from [NeedApproval], and takes [Session.Allow] or [Session.Deny].
	ForApproval AskKind = asks.Approval
	// ForResult comes from a [tool.External], and takes [Session.Answer].
	ForResult AskKind = asks.Result
)

// NeedApproval is what [Extension.BeforeCall] returns to let a call wait for a person's yes or no.
func NeedApproval(title string) error { return &asks.Ask{Kind: asks.Approval, Title: title} }

// Allow lets a call that waits for approval run, and returns once that is stored.
//
// The first answer to an ask wins. The same again is a duplicate, which does
// nothing, and another is refused with [ErrConflict], also after a restart.
func (s *Session) Allow(ctx context.Context, id string) (duplicate bool, _ error) {
	return s.answer(ctx, id, asks.Approval, nil)
}

// Deny is [Session.Allow] for a no. The model is told so, with the reason if there is one.
func (s *Session) Deny(ctx context.Context, id, reason string) (duplicate bool, _ error) {
	why := "the call was denied. Do not try to do the same in another way."
	if reason = strings.TrimSpace(reason); reason != "" {
		why += " The reason given: " + reason
	}
	return s.answer(ctx, id, asks.Approval, new(turn.NotRun(errors.New(why))))
}

// Answer is [Session.Allow] for a call that waits for its result.
func (s *Session) Answer(ctx context.Context, id string, result tool.Result) (duplicate bool, _ error) {
	return s.answer(ctx, id, asks.Result, new(turn.Storable(result)))
}

// answer settles an ask with the call's result, or with nil lets it run.
func (s *Session) answer(ctx context.Context, id, kind string, result *tool.Result) (duplicate bool, _ error) {
	leave, err := s.arrivals.letIn(int64(resultSize(*cmp.Or(result, &tool.Result{}))))
	if err != nil {
		return false, err
	}
	defer leave()
	op := &transcript.Op{Kind: transcript.OpAnswer, CallID: id, Answers: kind}
	if result != nil && s.hooks.reviewResults {
		given := resultMessage(llm.Call{}, *result) // before a hook changes it
		op.Fingerprint = fmt.Sprintf("%s-%t-%t", state.ContentOf(given).Fingerprint(), given.IsError, given.Final)
		if *result, err = s.calls.reviewAnswer(ctx, id, kind, *result); err != nil {
			return false, err
		}
	}
	if result != nil {
		op.Result = pijson.FromMessage(resultMessage(llm.Call{ID: id}, *result))
	}
	return store.Change(ctx, s.store, func(w store.Writer) (bool, error) {
		if s.state.Calls.Repeats(op) {
			err := w.Keep(store.Synced) // after a crash, it may not have reached the disk yet
			return err == nil, err
		}
		if err := s.calls.storeAnswer(w, op, result); err != nil {
			return false, err
		}
		s.runner.advance(w)
		return false, nil
	})
}

// reviewAnswer shows the hooks the result that an answer gives a call.
func (l *liveCalls) reviewAnswer(ctx context.Context, id, kind string, result tool.Result) (tool.Result, error) {
	l.store.Lock()
	c, err := l.askingLocked(id, kind)
	l.store.Unlock()
	switch {
	case errors.Is(err, ErrConflict): // it may be a duplicate, and is not stored again
		return result, nil
	case err != nil:
		return result, err
	}
	reviewing, cancel := context.WithCancel(c.ctx)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	return l.hooks.review(reviewing, c.Call.Call, result), context.Cause(ctx)
}

// askingLocked returns the call that an answer of this kind would settle.
func (l *liveCalls) askingLocked(id, kind string) (*liveCall, error) {
	listed, _ := l.state.Calls.Find(id)
	switch c := l.byID[id]; {
	case l.state.Calls.Answered(id, kind):
		return nil, refuse(ErrConflict, "the call %.100q has had another answer, and the first one counts", id)
	case l.store.CheckOpen() != nil:
		return nil, ErrClosed
	case !listed.Asks() || c.ctx.Err() != nil:
		return nil, refuse(ErrNotOpen, "no call with the id %.100q waits for an answer", id)
	case c.Ask.Kind != kind && kind == asks.Result:
		return nil, refuse(ErrInvalid, "the call %q waits for approval: allow or deny it", id)
	case c.Ask.Kind != kind:
		return nil, refuse(ErrInvalid, "the call %q waits for its result, not for approval: give it one, or cancel it", id)
	default:
		return c, nil
	}
}

func (l *liveCalls) storeAnswer(w store.Writer, op *transcript.Op, result *tool.Result) error {
	c, err := l.askingLocked(op.CallID, op.Answers)
	if err != nil {
		return err
	}
	if result != nil {
		op.Result.ToolName = c.Name
	}
	if err := w.Commit(store.Synced, op); err != nil {
		return err
	}
	if result != nil {
		l.emitOutcomeLocked(c, *result)
	} else {
		emit(&l.watchers, CallUpdate{RunningCall: l.describeLocked(c.ID)})
	}
	return nil
}

// storeAsk parks a call that was running, and those in line behind it. Nobody hears of an ask that a crash could lose.
func (l *liveCalls) storeAsk(w store.Writer, c *liveCall, ask *asks.Ask) {
	listed, _ := l.state.Calls.Find(c.ID)
	behind, roles := l.state.Calls.Behind(c.ID)
	entries := []transcript.Body{&transcript.Op{Kind: transcript.OpAsk, CallID: c.ID, Ask: ask, Resource: listed.Resource, CallIDs: behind, Roles: roles}}
	if listed.Awaited() && !l.state.Summary.Waiting {
		entries = append(entries, &transcript.Op{Kind: transcript.OpWait, Waiting: true})
	}
	err := context.Cause(c.ctx)
	if err == nil {
		err = w.Commit(store.Synced, entries...)
	}
	if err != nil {
		l.end(w, c, turn.NotRun(err))
		return
	}
	emit(&l.watchers, CallUpdate{RunningCall: l.describeLocked(c.ID)})
}

// unstarted returns the result of a call that was cancelled before its tool did anything.
func (c *liveCall) unstarted() tool.Result {
	why := context.Cause(c.ctx)
	if c.Ask != nil && c.Ask.Kind == asks.Result && c.Name != asks.UserTool { // a question does nothing
		text := fmt.Sprintf("No result came before %v. The call may have been carried out all the same: outcome unknown.", why)
		return tool.Result{Content: llm.Text(text), IsError: true}
	}
	return turn.NotRun(why)
}
