//go:build unix

package blackbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
)

// This file has the sub-agents' part of the chaos test's ledgers.

// of returns the ledger of the session itself, or of one of its children.
func (l *ledger) of(id string) *ledger {
	if id == "" {
		return l
	}
	if l.children[id] == nil {
		l.children[id] = &ledger{id: id}
	}
	return l.children[id]
}

// sendToChild sends an input to a child, which may have ended meanwhile.
func (c *chaos) sendToChild(ctx context.Context, l *ledger) error {
	err := c.send(ctx, l, pick("say ", "say ", "run ", "ask "))
	if errors.Is(err, errNotOpen) {
		l.inputs = l.inputs[:len(l.inputs)-1]
		return nil
	}
	return err
}

// steerChildren writes to each child that is at work.
func (c *chaos) steerChildren(ctx context.Context, l *ledger) error {
	listing, err := get[wire.Listing](ctx, c, "?parent="+l.id)
	for _, d := range listing.Sessions {
		if d.Running && err == nil {
			err = c.sendToChild(ctx, l.of(d.ID))
		}
	}
	return err
}

// auditChild finds that a call has started its child once, and that its outcome is that child's report on all that it was sent.
func (c *chaos) auditChild(parent *ledger, call llm.Call, told []string, ran map[string]int, sum *tally) error {
	l := parent.of(child.ID(parent.id, call.ID))
	delete(parent.children, l.id)
	outcome := told[len(told)-1]
	if notRun(outcome) && len(l.inputs)+len(l.answers) == 0 {
		return nil
	}
	messages, err := c.messages(l.id)
	queue, queueErr := get[wire.Inputs](c.t.Context(), c, "/"+l.id+"/inputs")
	if err = cmp.Or(err, queueErr); err != nil {
		return err
	}
	sum.children++
	sum.childInputs += len(l.inputs)

	// Only a full database or three takeovers in a row end a child early. What it has not heard then stays in its queue.
	l.failed = strings.Contains(outcome, "did not finish") && (strings.Contains(outcome, fullDatabase) || strings.Contains(outcome, lostProcess))
	if l.failed {
		sum.failedChildren++
		l.inputs = slices.DeleteFunc(l.inputs, func(in httpapi.NewInput) bool {
			return slices.ContainsFunc(queue.Inputs, func(left wire.Input) bool { return left.InputID == in.InputID })
		})
	} else if strings.Count(strings.Join(told, ""), "The report of the sub-agent") != 1 || len(queue.Inputs) > 0 {
		return fmt.Errorf("of child %s, which has %d inputs left, the model was told %q", l.id, len(queue.Inputs), told)
	}
	for _, in := range l.inputs {
		if strings.Count(outcome, "\n"+in.Message+"\n") != 1 {
			return fmt.Errorf("the report of %s does not quote %q once: %s", l.id, in.Message, outcome)
		}
	}
	l.inputs = append(l.inputs, httpapi.NewInput{InputID: call.ID, Behavior: midturn.Behavior("prompt")})
	if err := cmp.Or(l.auditInputs(messages), c.auditCalls(l, messages, ran, sum)); err != nil {
		return fmt.Errorf("child %s: %w", l.id, err)
	}
	return nil
}
