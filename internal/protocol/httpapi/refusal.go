package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/journal"
)

// The codes that HTTP adds to those of package wire.
const (
	Unauthorized    wire.Code = "unauthorized"
	Forbidden       wire.Code = "forbidden"
	NotFound        wire.Code = "not_found"
	WrongMethod     wire.Code = "wrong_method"
	TooSlow         wire.Code = "too_slow"
	Locked          wire.Code = "locked"
	TooManySessions wire.Code = "too_many_sessions"
	Closed          wire.Code = "closed"
	Failed          wire.Code = "failed"
)

// Refusal is the body of every response that is not a success.
type Refusal struct {
	Code    wire.Code `json:"code"`
	Message string    `json:"error"`
}

// Refusalf returns an error with a code.
func Refusalf(code wire.Code, format string, args ...any) error {
	return &Refusal{code, fmt.Sprintf(format, args...)}
}

func (r *Refusal) Error() string { return r.Message }

// CodeOf returns the code with which an error is refused.
func CodeOf(err error) wire.Code {
	refusal, ok := errors.AsType[*Refusal](err)
	switch {
	case ok:
		return refusal.Code
	case errors.Is(err, midturn.ErrClosed):
		return Closed
	case errors.Is(err, journal.ErrLocked):
		return Locked
	}
	return cmp.Or(wire.CodeOf(err), Failed)
}

func statusOf(code wire.Code) int {
	switch code {
	case wire.Invalid:
		return http.StatusBadRequest
	case Unauthorized:
		return http.StatusUnauthorized
	case Forbidden:
		return http.StatusForbidden
	case NotFound:
		return http.StatusNotFound
	case WrongMethod:
		return http.StatusMethodNotAllowed
	case TooSlow:
		return http.StatusRequestTimeout
	case wire.Busy, wire.Conflict, wire.NotQueued, Locked:
		return http.StatusConflict
	case wire.TooLarge:
		return http.StatusRequestEntityTooLarge
	case wire.NotQueueable:
		return http.StatusUnprocessableEntity
	case wire.QueueFull:
		return http.StatusTooManyRequests
	case TooManySessions, Closed:
		return http.StatusServiceUnavailable
	case wire.Storage:
		return http.StatusInsufficientStorage
	}
	return http.StatusInternalServerError
}

// Refuse answers with an error's code, and the status that fits it.
func Refuse(w http.ResponseWriter, err error) {
	refusal := Refusal{CodeOf(err), err.Error()}
	status := statusOf(refusal.Code)
	if status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	if log, ok := w.(interface{ Refused(Refusal) }); ok {
		log.Refused(refusal)
	}
	_ = Reply(w, status, refusal) // two strings always encode
}
