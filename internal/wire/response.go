package wire

import (
	"bytes"

	"github.com/go-json-experiment/json"

	"github.com/midturn/midturn/internal/base/jsonx"
)

// Response answers one command.
type Response struct {
	ID      jsonx.Raw `json:"id,omitzero"`
	Type    `json:"type"`
	Command string           `json:"command"`
	Success bool             `json:"success"`
	Data    json.MarshalerTo `json:"data,omitzero"`
	Error   string           `json:"error,omitzero"`
	Code    Code             `json:"code,omitzero"`
}

// Respond returns the response to a command that ended with this data or error.
func Respond(c *Command, data json.MarshalerTo, err error) Response {
	r := Response{ID: c.ID, Type: "response", Command: c.Type}
	if err == nil {
		r.Success = true
		r.Data = data
		return r
	}
	if k := kindOf(err); k.inRPC {
		r.Code = k.code
	}
	r.Error = err.Error()
	return r
}

// AppendResponse appends a response's record, without a line end. If its data cannot be encoded, the record says that.
func AppendResponse(dst []byte, r Response) []byte {
	out := bytes.NewBuffer(dst)
	if err := Encode(out, r); err != nil {
		return appendRecord(dst, Respond(&Command{ID: r.ID, Type: r.Command}, nil, err))
	}
	return out.Bytes()
}
