package pijson

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/llm"
)

// The roles of what nobody typed.
const (
	CustomRole     llm.Role = "custom"
	ShellRole      llm.Role = "bashExecution"
	BranchRole     llm.Role = "branchSummary"
	CompactionRole llm.Role = "compactionSummary"
)

// StandIn is the message that Pi lists for a note or a summary, but for its content and its time.
type StandIn struct {
	Role         llm.Role  `json:"role"`
	CustomType   string    `json:"customType,omitzero"`
	Display      *bool     `json:"display,omitzero"`
	Details      jsonx.Raw `json:"details,omitzero"`
	Summary      *string   `json:"summary,omitzero"`
	FromID       jsonx.Raw `json:"fromId,omitzero"`
	TokensBefore *int      `json:"tokensBefore,omitzero"`
}

// Listed is a message as clients get it. The model gets a note as a user message, but here it has a role of its own.
type Listed struct{ *llm.Message }

// MarshalJSONTo implements [json.MarshalerTo].
func (m Listed) MarshalJSONTo(enc *jsontext.Encoder) error {
	details := DetailsOf(m.Message)
	switch {
	case details.Shell != nil:
		return json.MarshalEncode(enc, struct {
			Role llm.Role `json:"role"`
			ShellRun
			Timestamp int64 `json:"timestamp"`
		}{ShellRole, *details.Shell, m.Time.UnixMilli()})
	case details.StandIn == nil:
		return json.MarshalEncode(enc, FromMessage(m.Message))
	}
	var content *Content
	if details.StandIn.Role == CustomRole {
		content = new(FromBlocks(m.Content))
	}
	return json.MarshalEncode(enc, struct {
		StandIn
		Content   *Content `json:"content,omitzero"`
		Timestamp int64    `json:"timestamp"`
	}{*details.StandIn, content, m.Time.UnixMilli()})
}
