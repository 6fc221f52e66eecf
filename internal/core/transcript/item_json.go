package transcript

import (
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
)

// standIn is the message that Pi shows for an entry that holds none.
type standIn struct {
	Role         string    `json:"role"`
	CustomType   string    `json:"customType,omitzero"`
	Content      jsonx.Raw `json:"content,omitzero"`
	Display      *bool     `json:"display,omitzero"`
	Details      jsonx.Raw `json:"details,omitzero"`
	Summary      *string   `json:"summary,omitzero"`
	FromID       jsonx.Raw `json:"fromId,omitzero"`
	TokensBefore *int      `json:"tokensBefore,omitzero"`
}

// JSON returns the item as Pi lists it among a session's messages, with any
// fields that midturn does not know. Its entry must have been read with its line.
func (it Item) JSON() (jsonx.Raw, error) {
	if body, ok := it.Entry.Body.(*Message); ok && body.Message != it.Message {
		return jsonx.Marshal(pijson.FromMessage(it.Message)) // a later entry edited it
	}
	var stored struct {
		envelope
		standIn
		Message jsonx.Raw `json:"message"`
	}
	if err := jsonx.Unmarshal(it.Entry.Raw, &stored); err != nil {
		return nil, err
	}
	switch stored.Type {
	case "message":
		return currentRole(stored.Message), nil
	case "custom_message":
		stored.Role = "custom"
		if it.Entry.Body.(*Note).Message != it.Message {
			stored.Content, _ = jsonx.Marshal(pijson.FromBlocks(it.Message.Content)) // it was decoded from JSON
		}
	case "branch_summary":
		stored.Role, stored.Details = "branchSummary", nil
	case "compaction":
		stored.Role, stored.Details = "compactionSummary", nil
	}
	at, _ := time.Parse(time.RFC3339, stored.Timestamp) // only shown
	return jsonx.Marshal(struct {
		standIn
		Timestamp int64 `json:"timestamp"`
	}{stored.standIn, at.UnixMilli()})
}
