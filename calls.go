package midturn

import (
	"context"
	"hash/maphash"
	"time"

	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/turn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// maxRunningCalls keeps one reply from using up the files and processes that other sessions need.
const maxRunningCalls = 64

// openCalls knows the calls whose outcome has yet to reach the conversation. It
// is folded from the journal's entries; the table in it says which may start.
type openCalls struct {
	table calls.Table
	byID  map[string]*openCall
	// used has a hash of each id that the session has ever had, so that none names two calls.
	used map[uint64]struct{}
}

type openCall struct {
	turn.Call
	result *llm.Message // once it is done

	// The rest is set only in the process that runs it.
	ctx     context.Context
	cancel  context.CancelCauseFunc
	began   time.Time
	partial tool.Result
}

var hashSeed = maphash.MakeSeed()

func newOpenCalls() openCalls {
	return openCalls{table: calls.Table{MaxRunning: maxRunningCalls}, byID: map[string]*openCall{}, used: map[uint64]struct{}{}}
}

// remember notes the ids in an entry of any branch.
func (o *openCalls) remember(e *transcript.Entry) {
	if m, ok := e.Body.(*transcript.Message); ok {
		for _, block := range m.Content {
			if block.Call != nil {
				o.used[maphash.String(hashSeed, block.Call.ID)] = struct{}{}
			}
		}
	}
}

func (o *openCalls) taken(id string) bool {
	_, used := o.used[maphash.String(hashSeed, id)]
	return used
}

// fold applies the next entry of the conversation's branch.
func (o *openCalls) fold(e *transcript.Entry) {
	switch body := e.Body.(type) {
	case *transcript.Op:
		if body.Kind == transcript.OpResult && body.Result != nil {
			o.end(body.Result.Message())
		}
	case *transcript.Message:
		if body.Role == llm.ToolResult {
			o.remove(body.CallID)
			return
		}
		for id := range o.byID { // another program went on without their results
			o.remove(id)
		}
		if (transcript.Item{Entry: e, Message: body.Message}).Failed() {
			return
		}
		for _, call := range body.Calls() {
			o.table.Add(call.ID)
			o.byID[call.ID] = &openCall{Call: turn.Call{Call: call}}
		}
	}
}

func (o *openCalls) end(result *llm.Message) {
	if c := o.byID[result.CallID]; c != nil {
		c.result = result
		o.table.End(c.ID)
	}
}

func (o *openCalls) remove(id string) {
	o.table.Remove(id)
	delete(o.byID, id)
}

// results returns the entries that close the turn's calls, in call order. One that has no outcome was cut off by a crash.
func (o *openCalls) results() (entries []transcript.Body) {
	for _, listed := range o.table.Calls() {
		c := o.byID[listed.ID]
		if c.result == nil {
			c.result = transcript.UnknownOutcome(c.Call.Call)
		}
		entries = append(entries, &transcript.Message{Message: c.result})
	}
	return entries
}

func (o *openCalls) cancel(cause error) {
	for _, c := range o.byID {
		if c.cancel != nil {
			c.cancel(cause)
		}
	}
}

func (o *openCalls) running() (list []RunningCall) {
	for _, listed := range o.table.Calls() {
		if c := o.byID[listed.ID]; listed.State != calls.Done {
			list = append(list, RunningCall{Call: c.Call.Call, Started: c.began, Partial: c.partial})
		}
	}
	return list
}
