package wire

import (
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
	switch e := event.(type) {
	case midturn.TextDelta:
		return appendDelta(dst, "text_delta", e.Index, e.Text)
	case midturn.ThinkingDelta:
		return appendDelta(dst, "thinking_delta", e.Index, e.Text)
	case midturn.CallDelta:
		return appendDelta(dst, "toolcall_delta", e.Index, e.Text)
	case midturn.BlockStart:
		return append(appendRecord(append(dst, updatePrefix...), startOfBlock(e)), '}')
	case midturn.BlockEnd:
		return append(appendRecord(append(dst, updatePrefix...), endOfBlock(e)), '}')
	case midturn.MessageStart:
		return appendRecord(dst, messageEvent{"message_start", pijson.FromMessage(e.Message)})
	case midturn.MessageEnd:
		return appendRecord(dst, messageEvent{"message_end", pijson.FromMessage(e.Message)})

	case midturn.AgentStart:
		return append(dst, `{"type":"agent_start"}`...)
	case midturn.AgentEnd:
		return appendRecord(dst, agentEnd{"agent_end", pijson.FromMessages(e.Messages), e.WillRetry})
	case midturn.Settled:
		if e.Reason == midturn.Closed {
			e.Reason = midturn.Aborted
		}
		return appendRecord(dst, settled{"agent_settled", e.Reason == midturn.Aborted, e.Reason, errorText(e.Err)})
	case midturn.TurnStart:
		return append(dst, `{"type":"turn_start"}`...)
	case midturn.TurnEnd:
		return appendRecord(dst, turnEnd{"turn_end", pijson.FromMessage(e.Reply), pijson.FromMessages(e.Results)})

	case midturn.ToolStart:
		return appendRecord(dst, fromCall("tool_execution_start", e.Call, nil))
	case midturn.ToolUpdate:
		return appendRecord(dst, fromCall("tool_execution_update", e.Call, fromResult(e.Partial)))
	case midturn.ToolEnd:
		return appendRecord(dst, toolEnd{"tool_execution_end", e.Call.ID, e.Call.Name, fromResult(e.Result), e.Result.IsError, e.Duration.Milliseconds()})

	case midturn.CallUpdate:
		return appendRecord(dst, fromCallUpdate(e))
	case midturn.QueueUpdate:
		return appendRecord(dst, queueUpdate{"queue_update", texts(e.Steering), texts(e.FollowUp)})
	case midturn.InputUpdate:
		return appendRecord(dst, inputUpdate{"input_update", e.ID, e.State})
	}
	return appendStatus(dst, event)
}

// appendStatus encodes the events that are about the session, and no part of a turn.
func appendStatus(dst []byte, event midturn.Event) []byte {
	switch e := event.(type) {
	case midturn.RetryStart:
		return appendRecord(dst, retryStart{"auto_retry_start", e.Attempt, e.MaxAttempts, e.Delay.Milliseconds(), errorText(e.Err)})
	case midturn.RetryEnd:
		return appendRecord(dst, retryEnd{"auto_retry_end", e.Err == nil, e.Attempt, errorText(e.Err)})
	case midturn.CompactionStart:
		return appendRecord(dst, compactionStart{"compaction_start", e.Cause})
	case midturn.CompactionEnd:
		end := compactionEnd{Type: "compaction_end", Reason: e.Cause, Aborted: e.Aborted}
		if e.Result != nil {
			end.Result, end.WillRetry = FromCompacted(*e.Result), e.Cause == midturn.Overflowed
		} else if !e.Aborted {
			end.ErrorMessage = errorText(e.Err)
		}
		return appendRecord(dst, end)
	case midturn.ThinkingChanged:
		return appendRecord(dst, thinkingChanged{"thinking_level_changed", e.Level})
	case midturn.Recorded:
		var entry renamed
		if jsonx.Unmarshal(e.Entry, &entry) == nil && entry.Type == "session_info" {
			return appendRecord(dst, renamed{"session_info_changed", entry.Name})
		}
	case midturn.Notice:
		return appendRecord(dst, notification{"extension_ui_request", fmt.Sprint("notice-", e.Seq()), "notify", e.Text, notifyType(e.Level), e.Source})
	}
	return dst
}

// AppendSnapshot appends the record that replaces all that a client knew of the session kept at path.
func AppendSnapshot(dst []byte, s midturn.Snapshot, path string) []byte {
	out := snapshot{Type: "snapshot", State: FromState(s.State, path), Messages: pijson.FromMessages(s.Messages), Inputs: FromInputs(s.Queue)}
	if s.Reply != nil {
		out.Reply = pijson.FromMessage(s.Reply)
	}
	for _, c := range s.Calls {
		out.Calls = append(out.Calls, runningCall{describeCall(c), fromResult(tool.Result{Content: c.Partial.Content})})
	}
	return appendRecord(dst, out)
}

func fromCall(kind string, call llm.Call, partial *toolResult) toolEvent {
	return toolEvent{kind, call.ID, call.Name, jsonx.Raw(call.Arguments), partial}
}

// AppendBashOutput appends the event for a piece of the output of the bash command with this id.
func AppendBashOutput(dst []byte, id jsonx.Raw, delta string) []byte {
	return appendRecord(dst, bashUpdate{"bash_execution_update", id, delta})
}

// Providers count tokens at the end of a reply, so updates carry none.
const updatePrefix = `{"type":"message_update","usage":{"input":0,"output":0,"cacheRead":0,"cacheWrite":0,"totalTokens":0,` +
	`"cost":{"input":0,"output":0,"cacheRead":0,"cacheWrite":0,"total":0}},"assistantMessageEvent":`

// appendDelta is written out because nearly every event is one.
func appendDelta(dst []byte, kind string, index int, text string) []byte {
	dst = append(append(append(dst, updatePrefix+`{"type":"`...), kind...), `","contentIndex":`...)
	dst = append(strconv.AppendInt(dst, int64(index), 10), `,"delta":`...)
	return append(jsonx.AppendString(dst, text), "}}"...)
}

func appendRecord[T any](dst []byte, record T) []byte {
	data, err := jsonx.Marshal(record)
	if err != nil {
		panic(fmt.Sprintf("wire: cannot encode a %T: %v", record, err)) // the session checks all raw JSON on its way in
	}
	return append(dst, data...)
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
