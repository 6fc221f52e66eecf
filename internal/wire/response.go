package wire

import (
	"github.com/midturn/midturn/internal/base/jsonx"
)

// Response answers one command.
type Response struct {
	ID      jsonx.Raw `json:"id,omitzero"`
	Type    string    `json:"type"`
	Command string    `json:"command"`
	Success bool      `json:"success"`
	Data    jsonx.Raw `json:"data,omitzero"`
	Error   string    `json:"error,omitzero"`
	Code    Code      `json:"code,omitzero"`
}

// Respond returns the response to a command that ended with this data or error.
func Respond(c *Command, data jsonx.Raw, err error) Response {
	r := Response{ID: c.ID, Type: "response", Command: c.Type}
	if err == nil {
		r.Success, r.Data = true, data
		return r
	}
	if k := kindOf(err); k.inRPC {
		r.Code = k.code
	}
	r.Error = err.Error()
	return r
}

// AppendResponse appends a response's record, without a line end. Its data is
// copied as it is, and so may nest deeper than an encoder allows.
func AppendResponse(dst []byte, r Response) []byte {
	data := r.Data
	r.Data = nil
	dst = appendRecord(dst, r)
	if data == nil {
		return dst
	}
	return append(append(append(dst[:len(dst)-1], `,"data":`...), data...), '}')
}
