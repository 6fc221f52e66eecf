package wire

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
)

// Record is one line of a stream, which [Encode] writes.
type Record interface{ record() }

// Type names a kind of record. Each shape embeds it, which makes that a [Record].
type Type string

func (Type) record() {}

// The shapes of the events.
type (
	bare struct {
		Type `json:"type"`
	}
	blockUpdate struct {
		Type `json:"type"`
		// Usage is zero, since providers count tokens at the end of a reply.
		Usage pijson.Usage `json:"usage"`
		Event blockEvent   `json:"assistantMessageEvent"`
	}
	messageEvent struct {
		Type    `json:"type"`
		Message pijson.Listed `json:"message"`
	}
	blockEvent struct {
		Type         string        `json:"type"`
		ContentIndex int           `json:"contentIndex"`
		Content      *string       `json:"content,omitzero"`
		ID           string        `json:"id,omitzero"`
		ToolName     string        `json:"toolName,omitzero"`
		ToolCall     *pijson.Block `json:"toolCall,omitzero"`
	}
	agentEnd struct {
		Type      `json:"type"`
		Messages  messageList `json:"messages"`
		WillRetry bool        `json:"willRetry"`
	}
	settled struct {
		Type    `json:"type"`
		Aborted bool           `json:"aborted"`
		Reason  midturn.Reason `json:"reason"`
		Error   string         `json:"error,omitzero"`
	}
	turnEnd struct {
		Type        `json:"type"`
		Message     *pijson.Message `json:"message"`
		ToolResults messageList     `json:"toolResults"`
	}
	toolEvent struct {
		Type          `json:"type"`
		ToolCallID    string      `json:"toolCallId"`
		ToolName      string      `json:"toolName"`
		Args          jsonx.Raw   `json:"args"`
		PartialResult *toolResult `json:"partialResult,omitzero"`
	}
	toolEnd struct {
		Type       `json:"type"`
		ToolCallID string      `json:"toolCallId"`
		ToolName   string      `json:"toolName"`
		Result     *toolResult `json:"result"`
		IsError    bool        `json:"isError"`
		DurationMs int64       `json:"durationMs"`
	}
	toolResult struct {
		Content pijson.Content `json:"content"`
		Details jsonx.Raw      `json:"details,omitzero"`
	}
	queueUpdate struct {
		Type     `json:"type"`
		Steering []string `json:"steering"`
		FollowUp []string `json:"followUp"`
	}
	inputUpdate struct {
		Type    `json:"type"`
		InputID string             `json:"inputId"`
		State   midturn.InputState `json:"state"`
	}
	retryStart struct {
		Type         `json:"type"`
		Attempt      int    `json:"attempt"`
		MaxAttempts  int    `json:"maxAttempts"`
		DelayMs      int64  `json:"delayMs"`
		ErrorMessage string `json:"errorMessage"`
	}
	retryEnd struct {
		Type       `json:"type"`
		Success    bool   `json:"success"`
		Attempt    int    `json:"attempt"`
		FinalError string `json:"finalError,omitzero"`
	}
	compactionStart struct {
		Type   `json:"type"`
		Reason midturn.CompactionCause `json:"reason"`
	}
	compactionEnd struct {
		Type         `json:"type"`
		Reason       midturn.CompactionCause `json:"reason"`
		Result       *Compacted              `json:"result,omitzero"`
		Aborted      bool                    `json:"aborted"`
		WillRetry    bool                    `json:"willRetry"`
		ErrorMessage string                  `json:"errorMessage,omitzero"`
	}
	thinkingChanged struct {
		Type  `json:"type"`
		Level llm.Thinking `json:"level"`
	}
	bashUpdate struct {
		Type  `json:"type"`
		ID    jsonx.Raw `json:"id,omitzero"`
		Delta string    `json:"delta"`
	}
	renamed struct {
		Type `json:"type"`
		Name string `json:"name,omitzero"`
	}
	notification struct {
		Type       `json:"type"`
		ID         string `json:"id"`
		Method     string `json:"method"`
		Message    string `json:"message"`
		NotifyType string `json:"notifyType"`
		Source     string `json:"source,omitzero"`
	}
)

// Snapshot is all that a client needs to know of a session to follow its events.
type Snapshot struct {
	Type     `json:"type"`
	State    State           `json:"state"`
	Messages messageList     `json:"messages"`
	Reply    *pijson.Message `json:"reply,omitzero"`
	Calls    []runningCall   `json:"calls"`
	Inputs
}

// messageList converts each message only as it is written, so that no client holds a copy of a conversation.
type messageList []*llm.Message

func (list messageList) MarshalJSONTo(enc *jsontext.Encoder) error {
	if err := enc.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	for _, m := range list {
		if err := json.MarshalEncode(enc, pijson.Listed{Message: m}); err != nil {
			return err
		}
	}
	return enc.WriteToken(jsontext.EndArray)
}
