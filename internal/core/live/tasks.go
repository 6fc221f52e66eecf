package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/run"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/turn"
	"github.com/midturn/midturn/tool"
)

// Children are the session's sub-agents, to which calls are handed.
type Children interface {
	// CheckRoomLocked refuses one more.
	CheckRoomLocked() error
	// AdoptLocked is told of each call that was handed to one.
	AdoptLocked(*state.Child)
	StandingLocked(*state.Child) run.Child
	// MayAwaitLocked reports whether a running call may wait for its report.
	MayAwaitLocked(*state.Child) bool
}

// mostDescription is in characters.
const mostDescription = 200

// storeTask hands a call that was running to a child. Nothing is synced, since a crash can only run the tool again.
func (l *Calls) storeTask(w store.Writer, c *Call, task *child.Task) {
	entry, err := l.delegationLocked(c, task)
	if err = cmp.Or(context.Cause(c.ctx), err); err == nil && task.Background {
		_, err = l.MakeJobs(w, c.ID, false)
	}
	if err == nil {
		err = w.Commit(store.Unsynced, entry)
	}
	if err != nil {
		l.end(w, c, turn.NotRun(err))
		return
	}
	w.SyncSoon()
	l.children.AdoptLocked(c.Child)
}

func (l *Calls) delegationLocked(c *Call, task *child.Task) (*transcript.Op, error) {
	entry := &transcript.Op{Kind: transcript.OpDelegate, CallID: c.ID, Text: &task.Prompt, Remark: task.Remark}
	switch earlier := l.state.Children.Get(task.Earlier); {
	case !c.Delegates:
		return nil, task
	case strings.TrimSpace(task.Prompt) == "":
		return nil, errors.New("the prompt is blank: give the sub-agent its whole task")
	case task.Earlier == "":
		entry.Child = child.ID(l.state.ID, c.ID)
		entry.Spec = &child.Spec{Tool: c.Name, Description: textx.Shorten(textx.OneLine(cmp.Or(strings.TrimSpace(task.Description), task.Prompt)), mostDescription), Type: task.Type, Data: task.Data}
		return entry, l.children.CheckRoomLocked()
	case earlier == nil || earlier.Tool != c.Name:
		return nil, fmt.Errorf("no sub-agent of this tool has the id %.100q. Leave id out to start a new one%s", task.Earlier, l.listChildrenLocked(c.Name))
	case task.Type != "" && task.Type != earlier.Type:
		return nil, fmt.Errorf("that sub-agent has the type %q, which cannot change: leave out type or id", earlier.Type)
	default:
		entry.Child = earlier.ID
		return entry, nil
	}
}

// listChildrenLocked names the last children of a tool, for a model that has lost their ids to a compaction.
func (l *Calls) listChildrenLocked(toolName string) (list string) {
	const most = 20
	all := l.state.Children.All()
	for _, c := range all[max(len(all)-most, 0):] {
		if c.Tool == toolName {
			list += fmt.Sprintf("\n%s: %s", c.CallID, c.Description)
		}
	}
	if list != "" {
		return ", or use one of these:" + list
	}
	return ""
}

// HandedToLocked returns the calls that wait for a child, the oldest first.
func (l *Calls) HandedToLocked(c *state.Child) (list []*Call) {
	for _, call := range l.state.Calls.HandedTo(c) {
		list = append(list, l.byID[call.ID])
	}
	return list
}

// UndelegatedLocked returns the ordinals of the first so many calls that are about to be handed to children.
func (l *Calls) UndelegatedLocked(most int) (ordinals []int) {
	for listed := range l.state.Calls.All() {
		if len(ordinals) < most && (listed.State == calls.Running || listed.State == calls.InLine && !listed.Parked) && l.byID[listed.ID].Delegates {
			ordinals = append(ordinals, l.state.Calls.Ordinal(listed.ID))
		}
	}
	return ordinals
}

// EndDelegated gives a delegated call its outcome, which the hooks have reviewed. If its prompt was never
// given, the child's journal says nothing of that. So it is synced, or a power cut would start the child after all.
func (l *Calls) EndDelegated(w store.Writer, c *Call, result tool.Result, given bool) {
	c.cancel(nil)
	if l.isOpenLocked(c) && c.Outcome == nil {
		l.keepOutcome(w, !given, c, result)
	}
}

// Context returns the call's own.
func (c *Call) Context() context.Context { return c.ctx }
