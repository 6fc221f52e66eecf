package checkpoint

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"pgregory.net/rapid"

	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
)

// historian makes up entries that could follow a state.
type historian struct {
	*rapid.T
	ids int
}

func (h *historian) id() string {
	h.ids++
	return fmt.Sprint("id", h.ids)
}

func (h *historian) chance(of string) bool { return rapid.Bool().Draw(h.T, of) }

func oneOf[T any](h *historian, list ...T) T {
	return list[rapid.IntRange(0, len(list)-1).Draw(h.T, "which")]
}

func (h *historian) input() *state.Input {
	in := &state.Input{ID: h.id(), Content: state.Content{Text: strings.Repeat(h.id(), oneOf(h, 1, 30))}, Source: oneOf(h, "", "web"), Note: oneOf(h, "", "note")}
	if h.chance("image") {
		in.Content.Images = []llm.Image{{MIMEType: "image/png", Data: []byte(in.Content.Text)}}
	}
	in.Typed = oneOf(h, in.Content, state.Content{Text: "/template"})
	return in
}

func foreign(fields string) transcript.Body {
	body, err := transcript.ParseForeign([]byte(fields))
	if err != nil {
		panic(err)
	}
	return body
}

// padding makes a checkpoint worth its while.
var padding = sync.OnceValue(func() transcript.Body {
	return foreign(`{"type":"custom","customType":"padding","data":"` + strings.Repeat("x", minBytes) + `"}`)
})

func result(c *state.Call) *llm.Message {
	details := fmt.Appendf(nil, `{"midturn.seen":{"path":"/%s","stamp":%q}}`, c.ID[len(c.ID)-1:], c.ID)
	return &llm.Message{Role: llm.ToolResult, CallID: c.ID, ToolName: c.Name, Content: llm.Text("ok"), Details: details, Time: time.Now()}
}

// next returns the entries of one event.
func (h *historian) next(s *state.State) []transcript.Body {
	choices := slices.Concat(h.ofSession(s), h.ofInputs(s), h.ofTurn(s))
	if open := slices.Collect(s.Calls.All()); len(open) > 0 {
		listed := oneOf(h, open...)
		choices = append(choices, h.ofCall(s, listed, s.Calls.Get(listed.ID))...)
	}
	if h.chance("ordinary") { // or few runs would get far
		choices = choices[len(choices)*2/3:]
	}
	return oneOf(h, choices...)
}

type events = [][]transcript.Body

func (h *historian) ofSession(s *state.State) events {
	move := pijson.Note{CustomType: pijson.MoveType, Content: "moved", Move: &pijson.Move{Folder: "/" + h.id()}}.Entry()
	list := events{
		{padding(), &transcript.Op{Kind: transcript.OpReset, InputIDs: s.Inputs.Waiting()}},
		{&transcript.Op{Kind: transcript.OpMode, Queue: oneOf(h, "steering", "followUp"), Mode: oneOf(h, "all", "one-at-a-time")}},
		{&transcript.Op{Kind: transcript.OpScope, Scope: &transcript.Scope{Tools: oneOf(h, nil, []string{}, []string{"read"})}}},
		{&transcript.Op{Kind: oneOf(h, transcript.OpStart, transcript.OpPause, transcript.OpResume, transcript.OpWait), Waiting: true}},
		{&transcript.Op{Kind: transcript.OpStop, Reason: oneOf(h, "done", "aborted", "paused")}},
		append(s.Repairs(), &transcript.Op{Kind: transcript.OpStop, Reason: "crashed"}),
		{&transcript.Op{Kind: transcript.OpHold, Entry: move}},
		{foreign(string(move)), foreign(`{"type":"session_info","name":"` + h.id() + `"}`)},
		{foreign(`{"type":"custom","customType":"midturn.baseline"}`)},
		{&transcript.ModelChange{Provider: "p", ID: h.id()}, &transcript.Expense{Usage: llm.Usage{Input: 3}}},
	}
	if children := s.Children.All(); len(children) > 0 {
		list = append(list, []transcript.Body{&transcript.Op{
			Kind: oneOf(h, transcript.OpCharge, transcript.OpDisown), Child: oneOf(h, children...).ID, Left: 1,
			Charge: transcript.Tally{Counts: transcript.Counts{Requests: 1, Estimate: 0.1}}.Charge(),
		}})
	}
	return list
}

func (h *historian) ofInputs(s *state.State) events {
	in := h.input()
	in.Behavior = "steer"
	if h.chance("follow-up") {
		in.Behavior = "followUp"
	}
	list := events{{in.Op(transcript.OpAccept, oneOf(h, state.Handled, state.Returned))}, {in.Op(transcript.OpAccept, state.Queued)}}
	if waiting := s.Inputs.Waiting(); len(waiting) > 0 {
		queued := s.Inputs.Get(oneOf(h, waiting...))
		edited := *in
		edited.ID = queued.ID
		list = append(list, events{
			{&transcript.Op{Kind: transcript.OpReturn, InputIDs: []string{queued.ID}}}, {edited.Op(transcript.OpEdit, state.Queued)}, {queued.Delivery()},
		}...)
	}
	return list
}

func (h *historian) ofTurn(s *state.State) (list events) {
	if items := s.Conversation.Items(); len(items) > 0 {
		compaction := &transcript.Compaction{Summary: h.id(), FirstKept: oneOf(h, items[len(items)-1], oneOf(h, items...)).Entry, Usage: llm.Usage{Output: 2}}
		list = events{{&transcript.ContextEdit{Target: oneOf(h, items...).Entry, Content: llm.Text(h.id())}}, {compaction}, {padding(), compaction}, {padding(), compaction}}
	}
	if results := s.TurnResults(nil); len(results) > 0 {
		return append(list, append(transcript.Messages(results), s.Flush()...))
	}
	answer := &llm.Message{Role: llm.Assistant, Content: llm.Text("done"), StopReason: llm.StopDone, Usage: llm.Usage{Input: 5, Cost: llm.Cost{Input: 0.3}}, InReplyTo: s.Conversation.Answerable()}
	calling := &llm.Message{Role: llm.Assistant, StopReason: llm.StopDone}
	for range oneOf(h, 1, 3) {
		calling.Content = append(calling.Content, llm.Block{Type: llm.CallBlock, Call: &llm.Call{ID: h.id(), Name: "tool", Arguments: []byte("{}")}})
	}
	return append(list, events{{h.input().Delivery()}, {&transcript.Message{Message: answer}}, {&transcript.Message{Message: calling}}}...)
}

func (h *historian) ofCall(s *state.State, listed calls.Call, c *state.Call) events {
	outcome := pijson.FromMessage(result(c))
	switch {
	case listed.State == calls.Done && !listed.InTurn:
		return events{{transcript.Notice(c.Outcome, listed.Detached)}}
	case listed.State == calls.Done:
		return nil
	case listed.Asks():
		return events{{&transcript.Op{Kind: transcript.OpAnswer, CallID: c.ID, Answers: c.Ask.Kind, By: "me", Result: oneOf(h, nil, outcome)}}}
	}
	list := events{{&transcript.Op{Kind: transcript.OpResult, Result: outcome}}}
	if !listed.Job {
		list = append(list, []transcript.Body{&transcript.Op{Kind: transcript.OpJob, CallID: c.ID, Result: outcome, InputIDs: c.Serves, Detached: h.chance("detached")}})
	}
	if listed.IsDelegated() {
		return list
	}
	delegation := &transcript.Op{Kind: transcript.OpDelegate, CallID: c.ID, Text: new("task"), Child: child.ID(s.ID, c.ID), Spec: &child.Spec{Tool: "tool"}}
	if children := s.Children.All(); len(children) > 0 && h.chance("earlier") {
		delegation.Child = oneOf(h, children...).ID
		delegation.Spec = nil
	}
	return append(list, events{
		{delegation},
		{&transcript.Op{Kind: transcript.OpBegin, CallIDs: []string{c.ID}}},
		{&transcript.Op{Kind: transcript.OpAsk, CallID: c.ID, Ask: &asks.Ask{Kind: oneOf(h, asks.Approval, asks.Result)}}},
	}...)
}
