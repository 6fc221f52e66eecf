package wire

import (
	"bytes"
	"fmt"
	"log/slog"
	"strconv"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// AppendEvent appends an event's record, without a line end. For an event that
// the protocol has no record for, it appends nothing.
func AppendEvent(dst []byte, event midturn.Event) []byte {
	if record := FromEvent(event); record != nil {
		return appendRecord(dst, record)
	}
	return dst
}

// FromEvent returns an event's record, or nil if the protocol has none.
func FromEvent(event midturn.Event) Record {
	switch e := event.(type) {
	case midturn.TextDelta:
		return delta{"text_delta", e.Index, e.Text}
	case midturn.ThinkingDelta:
		return delta{"thinking_delta", e.Index, e.Text}
	case midturn.CallDelta:
		return delta{"toolcall_delta", e.Index, e.Text}
	case midturn.BlockStart:
		return blockUpdate{Type: "message_update", Event: startOfBlock(e)}
	case midturn.BlockEnd:
		return blockUpdate{Type: "message_update", Event: endOfBlock(e)}
	case midturn.MessageStart:
		return messageEvent{"message_start", pijson.Listed{Message: e.Message}}
	case midturn.MessageEnd:
		return messageEvent{"message_end", pijson.Listed{Message: e.Message}}

	case midturn.AgentStart:
		return bare{"agent_start"}
	case midturn.AgentEnd:
		return agentEnd{"agent_end", e.Messages, e.WillRetry}
	case midturn.Settled:
		if e.Reason == midturn.Closed {
			e.Reason = midturn.Aborted
		}
		return settled{"agent_settled", e.Reason == midturn.Aborted, e.Reason, errorText(e.Err)}
	case midturn.TurnStart:
		return bare{"turn_start"}
	case midturn.TurnEnd:
		return turnEnd{"turn_end", pijson.FromMessage(e.Reply), e.Results}

	case midturn.ToolStart:
		return fromCall("tool_execution_start", e.Call, nil)
	case midturn.ToolUpdate:
		return fromCall("tool_execution_update", e.Call, fromResult(e.Partial))
	case midturn.ToolEnd:
		return toolEnd{"tool_execution_end", e.Call.ID, e.Call.Name, fromResult(e.Result), e.Result.IsError, e.Duration.Milliseconds()}

	case midturn.CallUpdate:
		return fromCallUpdate(e)
	case midturn.QueueUpdate:
		return queueUpdate{"queue_update", texts(e.Steering), texts(e.FollowUp)}
	case midturn.InputUpdate:
		return inputUpdate{"input_update", e.ID, e.State}
	}
	return fromStatus(event)
}

// fromStatus converts the events that are about the session, and no part of a turn.
func fromStatus(event midturn.Event) Record {
	switch e := event.(type) {
	case midturn.ChildUpdate:
		if e.StateChanged {
			return childUpdate{"child_update", fromChild(e.Child)}
		}
	case midturn.RetryStart:
		return retryStart{"auto_retry_start", e.Attempt, e.MaxAttempts, e.Delay.Milliseconds(), errorText(e.Err)}
	case midturn.RetryEnd:
		return retryEnd{"auto_retry_end", e.Err == nil, e.Attempt, errorText(e.Err)}
	case midturn.CompactionStart:
		return compactionStart{"compaction_start", e.Cause}
	case midturn.CompactionEnd:
		end := compactionEnd{Type: "compaction_end", Reason: e.Cause, Aborted: e.Aborted}
		if e.Result != nil {
			end.Result, end.WillRetry = FromCompacted(*e.Result), e.Cause == midturn.Overflowed
		} else if !e.Aborted {
			end.ErrorMessage = errorText(e.Err)
		}
		return end
	case midturn.ThinkingChanged:
		return thinkingChanged{"thinking_level_changed", e.Level}
	case midturn.Recorded:
		var entry renamed
		if jsonx.Unmarshal(e.Entry, &entry) == nil && entry.Type == "session_info" {
			return renamed{"session_info_changed", entry.Name}
		}
	case midturn.Notice:
		return notification{"extension_ui_request", fmt.Sprint("notice-", e.Seq()), "notify", e.Text, notifyType(e.Level), e.Source}
	}
	return nil
}

// FromSnapshot returns the record that replaces all that a client knew of the session kept at path.
func FromSnapshot(s midturn.Snapshot, path string) Snapshot {
	out := Snapshot{Type: "snapshot", State: FromState(s.State, path), Messages: s.Messages, Inputs: FromInputs(s.Queue)}
	if s.Reply != nil {
		out.Reply = pijson.FromMessage(s.Reply)
	}
	for _, c := range s.Calls {
		out.Calls = append(out.Calls, runningCall{describeCall(c), fromResult(tool.Result{Content: c.Partial.Content})})
	}
	return out
}

func fromCall(kind Type, call llm.Call, partial *toolResult) toolEvent {
	return toolEvent{kind, call.ID, call.Name, jsonx.Raw(call.Arguments), partial}
}

// AppendBashOutput appends the event for a piece of the output of the bash command with this id.
func AppendBashOutput(dst []byte, id jsonx.Raw, delta string) []byte {
	return appendRecord(dst, bashUpdate{"bash_execution_update", id, delta})
}

// delta is a blockUpdate that is written out, because nearly every event is one.
type delta struct {
	Type
	index int
	text  string
}

const deltaPrefix = `{"type":"message_update","usage":{"input":0,"output":0,"cacheRead":0,"cacheWrite":0,"totalTokens":0,` +
	`"cost":{"input":0,"output":0,"cacheRead":0,"cacheWrite":0,"total":0}},"assistantMessageEvent":{"type":"`

func (e *encoder) writeDelta(d delta) {
	e.scratch = append(append(append(e.scratch[:0], deltaPrefix...), d.Type...), `","contentIndex":`...)
	e.scratch = append(strconv.AppendInt(e.scratch, int64(d.index), 10), `,"delta":`...)
	e.write(e.scratch)
	e.writeString(d.text)
	e.writeText("}}")
}

func appendRecord(dst []byte, record Record) []byte {
	out := bytes.NewBuffer(dst)
	if err := Encode(out, record); err != nil {
		panic(fmt.Sprintf("wire: cannot encode a %T: %v", record, err)) // the session checks all raw JSON on its way in
	}
	return out.Bytes()
}

func startOfBlock(e midturn.BlockStart) blockEvent {
	if call := e.Block.Call; call != nil {
		return blockEvent{Type: "toolcall_start", ContentIndex: e.Index, ID: call.ID, ToolName: call.Name}
	}
	return blockEvent{Type: string(e.Block.Type) + "_start", ContentIndex: e.Index}
}

func endOfBlock(e midturn.BlockEnd) blockEvent {
	if e.Block.Type == llm.CallBlock {
		return blockEvent{Type: "toolcall_end", ContentIndex: e.Index, ToolCall: new(pijson.FromBlock(e.Block))}
	}
	return blockEvent{Type: string(e.Block.Type) + "_end", ContentIndex: e.Index, Content: &e.Block.Text}
}

func fromResult(r tool.Result) *toolResult {
	return &toolResult{pijson.FromBlocks(r.Content), jsonx.Raw(r.Details)}
}

func texts(inputs []*midturn.Accepted) []string {
	out := make([]string, len(inputs))
	for i, in := range inputs {
		out[i] = in.Text
	}
	return out
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func notifyType(level slog.Level) string {
	switch {
	case level >= slog.LevelError:
		return "error"
	case level >= slog.LevelWarn:
		return "warning"
	}
	return "info"
}
