package wire

import (
	"errors"
	"fmt"

	"github.com/midturn/midturn"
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

// Code sorts refusals for programs. Other failures have none.
type Code string

// The codes.
const (
	Busy         Code = "busy"
	Invalid      Code = "invalid"
	Conflict     Code = "conflict"
	NotQueued    Code = "not_queued"
	QueueFull    Code = "queue_full"
	TooLarge     Code = "too_large"
	NotQueueable Code = "not_queueable"
	Storage      Code = "storage"
)

// CodeOf returns the code of an error, or "".
func CodeOf(err error) Code {
	for kind, code := range map[error]Code{
		midturn.ErrBusy: Busy, midturn.ErrInvalid: Invalid, midturn.ErrConflict: Conflict, midturn.ErrNotQueued: NotQueued,
		midturn.ErrQueueFull: QueueFull, ErrTooLarge: TooLarge, midturn.ErrNotQueueable: NotQueueable, midturn.ErrStorage: Storage,
	} {
		if errors.Is(err, kind) {
			return code
		}
	}
	return ""
}

// Respond returns the response to a command that ended with this data or error.
func Respond(c *Command, data jsonx.Raw, err error) Response {
	if err != nil {
		return Response{ID: c.ID, Type: "response", Command: c.Type, Error: err.Error(), Code: CodeOf(err)}
	}
	return Response{ID: c.ID, Type: "response", Command: c.Type, Success: true, Data: data}
}

// AppendResponse appends a response's record, without a line end. Its data is
// copied as it is, and so may nest deeper than an encoder allows.
func AppendResponse(dst []byte, r Response) []byte {
	data := r.Data
	r.Data = nil
	if dst = appendRecord(dst, r); data == nil {
		return dst
	}
	return append(append(append(dst[:len(dst)-1], `,"data":`...), data...), '}')
}

type invalidError string

// Invalidf returns an error whose code is [Invalid].
func Invalidf(format string, args ...any) error { return invalidError(fmt.Sprintf(format, args...)) }

func (e invalidError) Error() string { return string(e) }
func (e invalidError) Unwrap() error { return midturn.ErrInvalid }
