package transcript

import (
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
)

// JSON returns the item as Pi lists it among a session's messages, with any
// fields that midturn does not know. Its entry must have been read with its line.
func (it Item) JSON() (jsonx.Raw, error) {
	if body, ok := it.Entry.Body.(*Message); ok && body.Message != it.Message {
		return jsonx.Marshal(pijson.FromMessage(it.Message)) // a later entry edited it
	}
	var stored struct {
		envelope
		pijson.StandIn
		Content jsonx.Raw `json:"content"`
		Message jsonx.Raw `json:"message"`
	}
	if err := jsonx.Unmarshal(it.Entry.Raw, &stored); err != nil {
		return nil, err
	}
	switch stored.Type {
	case "message":
		return currentRole(stored.Message), nil
	case "custom_message":
		stored.Role = pijson.CustomRole
		if it.Entry.Body.(*Note).Message != it.Message {
			stored.Content, _ = jsonx.Marshal(pijson.FromBlocks(it.Message.Content)) // it was decoded from JSON
		}
	case "branch_summary":
		stored.Role, stored.Details = pijson.BranchRole, nil
	case "compaction":
		stored.Role, stored.Details = pijson.CompactionRole, nil
	}
	return jsonx.Marshal(struct {
		pijson.StandIn
		Content   jsonx.Raw `json:"content,omitzero"`
		Timestamp int64     `json:"timestamp"`
	}{stored.StandIn, stored.Content, stored.time().UnixMilli()})
}
