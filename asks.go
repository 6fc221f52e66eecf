package midturn

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/turn"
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

// WithAnswerer returns a context under which [Session.Allow], [Session.Deny] and [Session.Answer], and those of a host,
// record who gives the answer, by a name of up to 256 bytes. The call and its result then have that as AnsweredBy.
func WithAnswerer(ctx context.Context, name string) context.Context {
	return asks.WithAnswerer(ctx, name)
}

// Allow lets a call that waits for approval run, and returns once that is stored.
//
// The first answer to an ask wins. The same again is a duplicate, which does
// nothing, and another is refused with [ErrConflict], also after a restart.
func (s *Session) Allow(ctx context.Context, id string) (duplicate bool, _ error) {
	return s.answer(ctx, id, asks.Approval, nil)
}

// Deny is [Session.Allow] for a no. The model is told so, with the reason if there is one.
func (s *Session) Deny(ctx context.Context, id, reason string) (duplicate bool, _ error) {
	why := asks.Denied + " Do not try to do the same in another way."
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
	by := asks.Answerer(ctx)
	if err := asks.CheckName("the name of whoever answers", by); err != nil {
		return false, refusal.As(ErrInvalid, err)
	}
	ctx, unpin := context.WithCancel(ctx)
	defer unpin()
	s, id, err := s.caller(ctx, id)
	if err != nil {
		return false, err
	}
	leave, err := s.arrivals.letIn(int64(resultSize(*cmp.Or(result, &tool.Result{}))))
	if err != nil {
		return false, err
	}
	defer leave()
	if err := s.store.RecallAnswers(ctx, id); err != nil {
		return false, err
	}
	answer, err := s.calls.NewAnswer(ctx, id, kind, by, result)
	if err != nil {
		return false, err
	}
	return store.Change(ctx, s.store, func(w store.Writer) (bool, error) {
		duplicate, err := s.calls.StoreAnswer(w, answer)
		if err == nil && !duplicate {
			s.runner.Restored = false
			s.runner.advance(w)
		}
		return duplicate, err
	})
}
