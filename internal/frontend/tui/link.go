package tui

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/tool"
)

// link is the only way to a session. A [session] has one, and gives each action a copy.
// It stays with its session: what the user meant for one never reaches another.
//
// This file has the actions that need nothing of the UI.
type link struct {
	*midturn.Session
	root  *app.Session // the main session of its tree, which may be this one
	child string       // its id, unless it is the root
	dir   string       // a child may have a worktree
	// ticket is an action's place in line. Later actions wait until
	// this one returns, unless it hands its ticket to the session or gives it up.
	ticket *order.Ticket
}

func linkTo(root *app.Session) link {
	return link{Session: root.Session.Session, root: root, dir: root.Workspace.Dir}
}

// to returns the link to a child anywhere in the tree, or with "" to the root. It is good until ctx ends.
func (s link) to(ctx context.Context, id string) (link, error) {
	root := linkTo(s.root)
	if id == "" {
		return root, nil
	}
	session, err := root.Child(ctx, id)
	if err != nil {
		return link{}, err
	}
	return link{Session: session, root: s.root, child: id, dir: private.Of(session).Dir()}, nil
}

func (s link) cost() float64 { return private.Of(s).Store.Summary().Usage.Cost.Total() }

func (s link) answer(ctx context.Context, id string, v verdict, text string) (err error) {
	switch v {
	case allow:
		_, err = s.Allow(ctx, id)
	case deny:
		_, err = s.Deny(ctx, id, text)
	case giveResult:
		_, err = s.Answer(ctx, id, tool.Text(text))
	case giveNone:
		err = s.CancelCall(s.ticket.In(ctx), id)
	}
	return err
}

// accept relies on the behavior, not on what the UI last saw: it starts a run or joins one.
func accept(in midturn.Input) action {
	return func(ctx context.Context, s link) result {
		if _, err := s.Send(s.ticket.In(ctx), in); err != nil {
			return result{back: []editor.Draft{{Text: in.Text, Images: in.Images, Files: in.Files}}, err: fmt.Errorf("not sent: %w", err)}
		}
		return result{}
	}
}

func handedBack(inputs []midturn.Accepted, err error) result {
	return result{returned: inputs, err: err}
}

func stopRun(ctx context.Context, s link) result {
	return handedBack(s.Stop(s.ticket.In(ctx)))
}

// escapeRun is stopRun, but keeps the part of a reply that the user has read.
func escapeRun(ctx context.Context, s link) result { return handedBack(private.Of(s).Escape(ctx)) }

func takeBack(ctx context.Context, s link) result { return handedBack(s.Clear(ctx)) }

func resumeRun(ctx context.Context, s link) result {
	return result{err: s.Resume(s.ticket.In(ctx))}
}

func pauseRun(_ context.Context, s link) result {
	if !wire.Working(s.State()) {
		return result{err: errors.New("nothing is running")}
	}
	s.Pause()
	return result{}
}

func background(ctx context.Context, s link) result {
	jobs, err := s.Background(ctx, "")
	if err == nil && len(jobs) == 0 {
		err = errors.New("the agent is running no tool that could go on as a job")
	}
	return result{err: err}
}

func nextThinking(ctx context.Context, s link) result {
	level, err := s.root.NextThinking(ctx)
	if level == "" {
		err = errors.New("this model has no thinking levels")
	}
	return result{err: err}
}

func compact(focus string) action {
	return func(ctx context.Context, s link) result {
		_, err := s.Compact(s.ticket.In(ctx), focus)
		if errors.Is(err, midturn.ErrBusy) || errors.Is(err, midturn.ErrInvalid) {
			return result{err: err}
		}
		return result{} // once it has begun, an event tells how it ended
	}
}

func rename(name string) action {
	return func(ctx context.Context, s link) result {
		return result{err: s.root.Rename(ctx, name)}
	}
}

// saveEdit changes a queued input. As a steer it stays in its queue; the other behaviors mean what they always do.
func saveEdit(original midturn.Accepted, d editor.Draft, behavior midturn.Behavior) action {
	id := original.ID
	change := midturn.Change{Text: &d.Text, Images: &d.Images, Files: &d.Files}
	if behavior != midturn.AsSteer {
		change.Behavior = behavior
	}
	return func(ctx context.Context, s link) result {
		defer private.Of(s).EndEdit(id)
		err := s.checkUnchanged(original)
		if err == nil {
			_, err = s.Edit(s.ticket.In(ctx), id, change)
		}
		if err != nil {
			return result{back: []editor.Draft{d}, err: fmt.Errorf("not saved: %w", tooLate(err))}
		}
		if urgent(behavior) {
			return result{err: s.Resume(ctx)}
		}
		return result{}
	}
}

var (
	errTooLate   = errors.New("too late: that input is no longer queued")
	errRewritten = errors.New("too late: that input was rewritten elsewhere")
)

// checkUnchanged fails unless an input is still queued as it was typed.
func (s link) checkUnchanged(original midturn.Accepted) error {
	queue := s.Queue()
	switch i := slices.IndexFunc(queue, func(in midturn.Accepted) bool { return in.ID == original.ID }); {
	case i < 0:
		return errTooLate
	case !reflect.DeepEqual(chat.Typed(queue[i]), chat.Typed(original)):
		return errRewritten
	}
	return nil
}

func tooLate(err error) error {
	if errors.Is(err, midturn.ErrNotQueued) {
		return errTooLate
	}
	return err
}

func isFollowUp(in midturn.Accepted) bool { return in.Behavior == midturn.AsFollowUp }

func urgent(b midturn.Behavior) bool { return b == midturn.AsNow || b == midturn.AsInterrupt }

// hurry sends what waits now: all steering, or else the first follow-up.
func hurry(behavior midturn.Behavior) action {
	return func(ctx context.Context, s link) result {
		queue := s.Queue()
		if len(queue) == 0 {
			return result{}
		}
		steering := len(queue) - count(queue, isFollowUp)
		return result{err: sendNow(ctx, s, queue[max(steering-1, 0)].ID, behavior)}
	}
}

// sendNow gives a queued input an urgent behavior, and sees to it that a run is there to take it.
func sendNow(ctx context.Context, s link, id string, behavior midturn.Behavior) error {
	if _, err := s.Edit(ctx, id, midturn.Change{Behavior: behavior}); err != nil {
		return tooLate(err)
	}
	return s.Resume(ctx)
}

// sendFirst sends one input now, ahead of the steering that waits.
func sendFirst(id string) action {
	return func(ctx context.Context, s link) result {
		if queue := s.Queue(); len(queue) > 0 && queue[0].ID != id && !isFollowUp(queue[0]) {
			// This fails only if one of the two was just delivered, which sendNow reports if it matters.
			_, _ = s.Edit(ctx, id, midturn.Change{Behavior: midturn.AsSteer, Before: queue[0].ID})
		}
		return result{err: sendNow(ctx, s, id, midturn.AsNow)}
	}
}

// move swaps an input with its neighbour in the same queue.
func move(id string, direction int) action {
	return func(ctx context.Context, s link) result {
		in, _ := s.Lookup(id)
		list := slices.DeleteFunc(s.Queue(), func(other midturn.Accepted) bool { return isFollowUp(other) != isFollowUp(in) })
		at := slices.IndexFunc(list, func(other midturn.Accepted) bool { return other.ID == id })
		if at < 0 {
			return result{err: errTooLate}
		}
		first := min(at, at+direction)
		if first < 0 || first+1 == len(list) {
			return result{}
		}
		_, err := s.Edit(ctx, list[first+1].ID, midturn.Change{Before: list[first].ID})
		return result{err: tooLate(err)}
	}
}

func switchQueue(id string) action {
	return func(ctx context.Context, s link) result {
		change := midturn.Change{Behavior: midturn.AsFollowUp}
		if in, _ := s.Lookup(id); isFollowUp(in) {
			change.Behavior = midturn.AsSteer
		}
		_, err := s.Edit(ctx, id, change)
		return result{err: tooLate(err)}
	}
}
