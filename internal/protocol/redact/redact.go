// Package redact says what a host's end users get of each value.
//
// Each function builds a new value from the fields that it names. So a field
// that is added later stays hidden until somebody decides otherwise here.
package redact

import (
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// All redacts each of a list.
func All[T any](list []T, one func(T) T) (out []T) {
	for _, v := range list {
		out = append(out, one(v))
	}
	return out
}

// Message leaves out who wrote a reply, and what that cost.
func Message(m *llm.Message) *llm.Message {
	if m == nil {
		return nil
	}
	out := &llm.Message{Role: m.Role, Time: m.Time}
	switch {
	case m.Role == llm.Assistant:
		out.Content = All(m.Content, block)
		out.StopReason = m.StopReason
		out.Error = failure(m.Error)
		out.Interrupted = m.Interrupted
		out.InReplyTo = m.InReplyTo
	case m.Role == llm.ToolResult:
		shown := result(tool.Result{Content: m.Content, Details: m.Details, IsError: m.IsError})
		out.Content = shown.Content
		out.Details = shown.Details
		out.CallID = m.CallID
		out.ToolName = m.ToolName
		out.IsError = m.IsError
		out.AnsweredBy = m.AnsweredBy
		out.Final = m.Final
		out.InReplyTo = m.InReplyTo
	case m.InputID != "":
		out.InputID = m.InputID
		out.Content = All(m.Content, block)
	default:
		note(out, m)
	}
	return out
}

// note keeps the place of what nobody typed, such as a summary, which is written for the model. Only a job's outcome is shown.
func note(out, m *llm.Message) {
	job := pijson.JobOf(m)
	out.Details = pijson.NoteDetails{Job: job}.Encode()
	if job != nil {
		attached := m.Content[min(1, len(m.Content)):]
		out.Content = result(tool.Result{Content: append(llm.Text(transcript.NoticeOutcome(m)), attached...), IsError: job.IsError}).Content
	}
}

// block keeps only the place of thinking, which dwells on instructions and errors.
func block(b llm.Block) llm.Block {
	switch b.Type {
	case llm.TextBlock:
		return llm.Block{Type: b.Type, Text: b.Text}
	case llm.ImageBlock:
		return llm.Block{Type: b.Type, Image: b.Image}
	case llm.FileBlock:
		return llm.Block{Type: b.Type, File: b.File}
	case llm.CallBlock:
		return llm.Block{Type: b.Type, Call: b.Call}
	case llm.ThinkingBlock:
		return llm.Block{Type: b.Type}
	}
	return llm.Block{Type: llm.TextBlock}
}

// result says of an error only whether it is a denial.
func result(r tool.Result) tool.Result {
	const denied = "not run: " + asks.Denied
	switch {
	case !r.IsError:
		return tool.Result{Content: All(r.Content, block), Details: r.Details, Final: r.Final}
	case len(r.Content) > 0 && strings.HasPrefix(r.Content[0].Text, denied):
		return tool.Result{Content: llm.Text(denied), IsError: true}
	}
	return tool.Result{Content: llm.Text("The call failed."), IsError: true}
}

// Call redacts an open call.
func Call(c midturn.RunningCall) midturn.RunningCall {
	out := midturn.RunningCall{Call: c.Call, Started: c.Started, Partial: result(c.Partial), Background: c.Background, Detached: c.Detached, InLine: c.InLine, AnsweredBy: c.AnsweredBy, SessionID: c.SessionID}
	if c.Ask != nil {
		out.Ask = &midturn.Ask{Kind: c.Ask.Kind, Title: c.Ask.Title, Options: c.Ask.Options}
	}
	return out
}

// Input leaves out the source and the meta, which are the service's.
func Input(in midturn.Accepted) midturn.Accepted {
	return midturn.Accepted{
		Input: midturn.Input{ID: in.ID, Text: in.Text, Images: in.Images, Files: in.Files, Behavior: in.Behavior, FromAgent: in.FromAgent},
		State: in.State, Typed: in.Typed, TypedImages: in.TypedImages, TypedFiles: in.TypedFiles, Answer: Message(in.Answer), SessionID: in.SessionID,
	}
}

// Child leaves out the cost.
func Child(c midturn.Child) midturn.Child {
	return midturn.Child{SessionID: c.SessionID, CallID: c.CallID, Description: c.Description, Type: c.Type, State: c.State, Queued: c.Queued, LastCall: c.LastCall}
}

// State leaves out the model and its settings.
func State(s midturn.State) midturn.State {
	return midturn.State{
		ID: s.ID, Name: s.Name, Seq: s.Seq, SteeringMode: s.SteeringMode, FollowUpMode: s.FollowUpMode,
		Running: s.Running, Retrying: s.Retrying, Compacting: s.Compacting, Waiting: s.Waiting, Pausing: s.Pausing, MidTurn: s.MidTurn,
		Stopped: s.Stopped, Err: runError(s.Err), Messages: s.Messages, Queued: s.Queued,
	}
}

// Sent redacts the end of a wait.
func Sent(s wire.Sent) wire.Sent {
	r := s.Receipt
	return wire.Sent{
		Receipt: midturn.Receipt{ID: r.ID, Disposition: r.Disposition, State: r.State, Held: r.Held, Duplicate: r.Duplicate},
		Answer:  Message(s.Answer), Err: unanswered(s), Calls: All(s.Calls, Call),
	}
}

// Description leaves out the working folder, and the meta unless the user may set that.
func Description(d wire.Description, withMeta bool) wire.Description {
	out := wire.Description{
		ID: d.ID, Parent: d.Parent, Owner: d.Owner, Title: d.Title, Name: d.Name,
		Running: d.Running, Waiting: d.Waiting, Asks: d.Asks, Stopped: d.Stopped, Error: failure(d.Error), Modified: d.Modified,
	}
	if withMeta {
		out.Meta = d.Meta
	}
	return out
}
