package wire

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/journal"
)

// Code sorts refusals for programs.
type Code string

// The codes that are made or tested for by name. [kinds] has them all.
const (
	Invalid         Code = "invalid"
	Busy            Code = "busy"
	Conflict        Code = "conflict"
	TooLarge        Code = "too_large"
	QueueFull       Code = "queue_full"
	Limit           Code = "limit"
	OutcomeUnknown  Code = "outcome_unknown"
	Handled         Code = "handled"
	Refused         Code = "refused"
	Unauthorized    Code = "unauthorized"
	Forbidden       Code = "forbidden"
	NotFound        Code = "not_found"
	WrongMethod     Code = "wrong_method"
	TooSlow         Code = "too_slow"
	TooManySessions Code = "too_many_sessions"
	Closed          Code = "closed"
	Failed          Code = "failed"
	// Moved passes only between replicas.
	Moved Code = "moved"
)

// The errors of the codes that only a host refuses with.
var (
	ErrNotFound = errors.New("no session or input has this id")
	ErrNoRoom   = errors.New("every session in memory is in use")
)

// kind is a code, the error that it stands for in Go if one does, and its HTTP status.
type kind struct {
	code   Code
	err    error
	status int
	inRPC  bool // else an RPC response has the message alone
}

var kinds = []kind{
	{Invalid, midturn.ErrInvalid, http.StatusBadRequest, true},
	{Busy, midturn.ErrBusy, http.StatusConflict, true},
	{Conflict, midturn.ErrConflict, http.StatusConflict, true},
	{"not_queued", midturn.ErrNotQueued, http.StatusConflict, true},
	{TooLarge, ErrTooLarge, http.StatusRequestEntityTooLarge, true},
	{"not_queueable", midturn.ErrNotQueueable, http.StatusUnprocessableEntity, true},
	{QueueFull, midturn.ErrQueueFull, http.StatusTooManyRequests, true},
	{"storage", midturn.ErrStorage, http.StatusInsufficientStorage, true},
	{"not_open", midturn.ErrNotOpen, http.StatusConflict, true},
	{"too_many_jobs", midturn.ErrTooManyJobs, http.StatusTooManyRequests, true},
	{Limit, midturn.ErrLimit, http.StatusTooManyRequests, true},
	{OutcomeUnknown, midturn.ErrOutcomeUnknown, http.StatusServiceUnavailable, true},
	{Handled, midturn.ErrHandled, http.StatusUnprocessableEntity, true},
	{Unauthorized, nil, http.StatusUnauthorized, false},
	{Forbidden, nil, http.StatusForbidden, false},
	{NotFound, ErrNotFound, http.StatusNotFound, true},
	{NotFound, midturn.ErrNoChild, http.StatusNotFound, true},
	{WrongMethod, nil, http.StatusMethodNotAllowed, false},
	{TooSlow, nil, http.StatusRequestTimeout, false},
	{"locked", journal.ErrLocked, http.StatusConflict, false},
	{TooManySessions, ErrNoRoom, http.StatusServiceUnavailable, false},
	{Moved, nil, http.StatusMisdirectedRequest, false},
	{Closed, midturn.ErrClosed, http.StatusServiceUnavailable, false},
	{Refused, midturn.ErrRefused, http.StatusUnprocessableEntity, true}, // last, since a hook may choose another
}

func kindOf(err error) kind {
	if err == nil { // which would match the first row that has no error
		return kind{status: http.StatusOK}
	}
	refusal, coded := errors.AsType[*Refusal](err)
	for _, k := range kinds {
		if coded && refusal.Code == k.code || !coded && errors.Is(err, k.err) {
			return k
		}
	}
	return kind{code: Failed, status: http.StatusInternalServerError}
}

// CodeOf returns the code with which an error is refused, or "" for none.
func CodeOf(err error) Code { return kindOf(err).code }

// StatusOf returns the HTTP status with which an error is refused.
func StatusOf(err error) int { return kindOf(err).status }

// Refusal is an error with a code. Over HTTP it is the body of every response that is not a success.
type Refusal struct {
	Code    Code   `json:"code"`
	Message string `json:"error"`
}

// RefusalOf returns an error's code and words, or nil for none.
func RefusalOf(err error) *Refusal {
	if err == nil {
		return nil
	}
	return &Refusal{CodeOf(err), err.Error()}
}

// Refusef returns a [*Refusal].
func Refusef(code Code, format string, args ...any) error {
	return &Refusal{code, fmt.Sprintf(format, args...)}
}

// Invalidf is [Refusef] with the code [Invalid].
func Invalidf(format string, args ...any) error { return Refusef(Invalid, format, args...) }

func (r *Refusal) Error() string { return r.Message }

// Unwrap lets [errors.Is] match the code's error.
func (r *Refusal) Unwrap() error { return kindOf(r).err }
