package pijson

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/llm"
)

// Message is a user message, a reply or a tool result.
type Message struct {
	Role       llm.Role `json:"role"`
	ToolCallID string   `json:"toolCallId,omitzero"`
	ToolName   string   `json:"toolName,omitzero"`
	Content    Content  `json:"content"`

	InputID    string `json:"inputId,omitzero"`
	CustomType string `json:"customType,omitzero"`
	Display    *bool  `json:"display,omitzero"`

	API          string         `json:"api,omitzero"`
	Provider     string         `json:"provider,omitzero"`
	Model        string         `json:"model,omitzero"`
	Usage        *Usage         `json:"usage,omitzero"`
	StopReason   llm.StopReason `json:"stopReason,omitzero"`
	ErrorMessage string         `json:"errorMessage,omitzero"`
	Interrupted  bool           `json:"interrupted,omitzero"`
	InReplyTo    []string       `json:"inReplyTo,omitempty"`

	Details jsonx.Raw `json:"details,omitzero"`
	IsError *bool     `json:"isError,omitzero"`
	Final   bool      `json:"final,omitzero"`

	AnsweredBy string `json:"answeredBy,omitzero"`

	Timestamp int64 `json:"timestamp"`
}

// FromMessage converts a message. A reply that is still streaming stops with "pending".
func FromMessage(m *llm.Message) *Message {
	out := &Message{Role: m.Role, Content: FromBlocks(m.Content), Timestamp: m.Time.UnixMilli()}
	switch m.Role {
	case llm.User:
		out.InputID = m.InputID
		if job := JobOf(m); job != nil { // which no client may take for the user's words
			out.Role, out.CustomType, out.Display = CustomRole, JobType, new(true)
			out.Details, _ = jsonx.Marshal(job) // it was just decoded
		}
	case llm.Assistant:
		out.API, out.Provider, out.Model = m.API, m.Provider, m.Model
		out.Usage, out.StopReason = new(FromUsage(m.Usage)), cmp.Or(m.StopReason, "pending")
		out.ErrorMessage, out.Interrupted, out.InReplyTo = m.Error, m.Interrupted, m.InReplyTo
	case llm.ToolResult:
		out.ToolCallID, out.ToolName = m.CallID, m.ToolName
		out.Details, out.IsError = jsonx.Raw(m.Details), &m.IsError
		out.Final, out.InReplyTo = m.Final, m.InReplyTo
		out.AnsweredBy = m.AnsweredBy
	}
	return out
}

// FromMessages converts a list of messages.
func FromMessages(messages []*llm.Message) []*Message {
	out := make([]*Message, len(messages))
	for i, m := range messages {
		out[i] = FromMessage(m)
	}
	return out
}

// Message converts the message back.
func (m *Message) Message() *llm.Message {
	return &llm.Message{
		Role: m.Role, Content: m.Content.Blocks(), Time: time.UnixMilli(m.Timestamp),
		InputID: m.InputID,
		API:     m.API, Provider: m.Provider, Model: m.Model, Usage: m.Usage.Usage(), StopReason: m.StopReason,
		Error: m.ErrorMessage, Interrupted: m.Interrupted, InReplyTo: m.InReplyTo,
		CallID: m.ToolCallID, ToolName: m.ToolName, IsError: m.IsError != nil && *m.IsError, Details: json.RawMessage(m.Details), Final: m.Final,
		AnsweredBy: m.AnsweredBy,
	}
}

// ShellRun is a command that the user ran: a message with the role "bashExecution".
type ShellRun struct {
	Command            string `json:"command"`
	Output             string `json:"output"`
	ExitCode           *int   `json:"exitCode,omitzero"`
	Cancelled          bool   `json:"cancelled"`
	Truncated          bool   `json:"truncated"`
	FullOutputPath     string `json:"fullOutputPath,omitzero"`
	ExcludeFromContext bool   `json:"excludeFromContext,omitzero"`
}

// Failed reports whether the command ended with an exit code other than 0.
func (r *ShellRun) Failed() bool { return r.ExitCode != nil && *r.ExitCode != 0 }

// NoteDetails are the Details of a user message that nobody typed, such as a summary. No other has any.
type NoteDetails struct {
	Shell *ShellRun `json:"shell,omitzero"`
	Job   *Job      `json:"job,omitzero"`
	// OfSandbox marks the note that tells the model of a mode, which frontends show in their own words.
	OfSandbox bool `json:"ofSandbox,omitzero"`
	// StandIn is for any note that has neither Shell nor Job.
	StandIn *StandIn `json:"standIn,omitzero"`
}

// Encode returns the details as a message holds them.
func (d NoteDetails) Encode() []byte {
	data, _ := jsonx.Marshal(d) // its raw JSON was decoded from an entry
	return data
}

// DetailsOf returns a note's details, and none for any other message.
func DetailsOf(m *llm.Message) (details NoteDetails) {
	if m.Role == llm.User && len(m.Details) > 0 {
		_ = jsonx.Unmarshal(m.Details, &details) // it is ours
	}
	return details
}

// SandboxType is the customType of that note.
const SandboxType = "midturn.sandbox"

// MoveType is the customType of the note that tells the model of another working folder.
const MoveType = "midturn.move"

// Move is the details of that note.
type Move struct {
	Folder string `json:"folder"`
}

// JobType is the customType of the notice that tells a job's outcome.
const JobType = "midturn.job"

// Job is the details of that notice.
type Job struct {
	ToolCallID string `json:"toolCallId"`
	ToolName   string `json:"toolName"`
	IsError    bool   `json:"isError"`
	// Detached says that the notice asks for no reply.
	Detached   bool   `json:"detached,omitzero"`
	AnsweredBy string `json:"answeredBy,omitzero"`
}

// JobOf returns the job that a message is the notice of, or nil.
func JobOf(m *llm.Message) *Job { return DetailsOf(m).Job }

// Usage is the tokens and cost of a request.
type Usage struct {
	Input       int  `json:"input"`
	Output      int  `json:"output"`
	CacheRead   int  `json:"cacheRead"`
	CacheWrite  int  `json:"cacheWrite"`
	TotalTokens int  `json:"totalTokens"`
	Cost        Cost `json:"cost"`
}

// Cost is in US dollars.
type Cost struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead"`
	CacheWrite float64 `json:"cacheWrite"`
	Total      float64 `json:"total"`
}

// FromUsage converts a usage, and adds its totals.
func FromUsage(u llm.Usage) Usage {
	c := u.Cost
	return Usage{u.Input, u.Output, u.CacheRead, u.CacheWrite, u.Total(), Cost{c.Input, c.Output, c.CacheRead, c.CacheWrite, c.Total()}}
}

// Usage converts the usage back. Nil is none.
func (u *Usage) Usage() llm.Usage {
	if u == nil {
		return llm.Usage{}
	}
	cost := llm.Cost{Input: u.Cost.Input, Output: u.Cost.Output, CacheRead: u.Cost.CacheRead, CacheWrite: u.Cost.CacheWrite}
	return llm.Usage{Input: u.Input, Output: u.Output, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Cost: cost}
}

// Timestamp spells a time as session entries do.
func Timestamp(t time.Time) string {
	return t.UTC().Format("2006-01-02T15:04:05.000Z")
}
