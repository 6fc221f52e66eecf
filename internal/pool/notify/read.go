package notify

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/wire"
)

// The bounds of a [Notification].
const (
	mostArgumentBytes = 64 << 10
	mostTextBytes     = 4 << 10
	mostOptions       = 32
	mostInputs        = 1000
)

// Notification is what a marked entry says.
type Notification struct {
	ID string
	// SessionID and Spec are the root's.
	SessionID string
	Spec      wire.Spec
	Time      time.Time
	// Call is as the root shows it, or nil for a stop.
	Call     *midturn.RunningCall
	Reason   midturn.Reason
	Error    string
	InputIDs []string
	// Truncated says that a bound has left something out.
	Truncated bool
}

var (
	errVoid    = errors.New("the ask is settled, the session is deleted, or a crash kept the entry from being stored")
	errTooLate = errors.New("the reading began too late")
)

// read returns what there is to tell of a mark now, or [errVoid].
func read(ctx context.Context, box Outbox, rule Rule, mark Mark) (Notification, error) {
	// The spec comes first. If the entry is there after that, the id has not passed to another session.
	spec, err := readSpec(ctx, box, child.Root(mark.SessionID))
	if err != nil {
		return Notification{}, err
	}
	n, err := readEntry(ctx, box, rule, mark)
	for back := 64; errors.Is(err, errTooLate) && mark.Since > 0; back *= 16 { // not at once from the start of a long history
		mark.Since = max(mark.Since-back, 0)
		n, err = readEntry(ctx, box, rule, mark)
	}
	if errors.Is(err, errTooLate) {
		err = errVoid
	}
	n.Spec = spec
	return n, err
}

func readSpec(ctx context.Context, box Outbox, id string) (spec wire.Spec, _ error) {
	pastHeader := false
	for record, err := range box.Records(ctx, id, 0) {
		if err != nil {
			return spec, err
		}
		if pastHeader {
			if data := transcript.SpecOf(record); data != nil {
				err = jsonx.Unmarshal(data, &spec)
			}
			return spec, err
		}
		pastHeader = true
	}
	return spec, errVoid
}

// readEntry follows the records up to a stop, or to their end for an ask, which any later one may settle.
func readEntry(ctx context.Context, box Outbox, rule Rule, mark Mark) (Notification, error) {
	n := Notification{ID: mark.ID, SessionID: child.Root(mark.SessionID)}
	var calls state.Calls
	var asked *transcript.Op
	var answered []string
	wholeRun := mark.Since == 0
	for record, err := range box.Records(ctx, mark.SessionID, mark.Since) {
		if err != nil {
			return n, err
		}
		body, err := transcript.DecodeAlone(record)
		if err != nil { // such as a line that is being written
			continue
		}
		calls.Follow(body, mark.SessionID)
		if m, ok := body.(*transcript.Message); ok {
			answered = append(answered, m.InReplyTo...)
		}
		switch op, ok := body.(*transcript.Op); {
		case !ok:
		case op.Kind == transcript.OpAsk && idOf(record) == mark.ID:
			if calls.Get(op.CallID) == nil {
				return n, errTooLate
			}
			asked = op
			n.Time = timeOf(record)
		case op.Kind == transcript.OpStop && idOf(record) == mark.ID:
			if !wholeRun {
				return n, errTooLate
			}
			n.Time = timeOf(record)
			n.setStop(op, answered)
			return n, nil
		case rule.settles(op):
			answered = nil
			wholeRun = true
		}
	}
	if asked == nil {
		return n, errTooLate
	}
	listed, _ := calls.Find(asked.CallID)
	if !listed.Asks() || calls.Get(asked.CallID).Ask != asked.Ask { // one that was allowed may go on to ask for its result
		return n, errVoid
	}
	n.Call = &midturn.RunningCall{Call: calls.Get(asked.CallID).Call, Background: listed.Job, Detached: listed.Detached}
	n.setAsk(asked.Ask, mark.SessionID)
	return n, nil
}

func timeOf(record []byte) time.Time {
	var entry struct {
		Timestamp time.Time `json:"timestamp"`
	}
	_ = jsonx.Unmarshal(record, &entry) // a session wrote it
	return entry.Timestamp
}

func (n *Notification) setStop(stop *transcript.Op, answered []string) {
	n.Reason = midturn.Reason(stop.Reason)
	n.Error = n.clip(stop.Error)
	seen := map[string]bool{}
	n.InputIDs = slices.DeleteFunc(answered, func(id string) bool {
		again := seen[id]
		seen[id] = true
		return again
	})
	if extra := len(n.InputIDs) - mostInputs; extra > 0 {
		n.InputIDs = n.InputIDs[extra:]
		n.Truncated = true
	}
}

// setAsk completes the call of the session that asks.
func (n *Notification) setAsk(ask *asks.Ask, sessionID string) {
	c := n.Call
	if sessionID != n.SessionID {
		c.SessionID = sessionID
		c.Call.ID = child.TreeCallID(n.SessionID, sessionID, c.Call.ID)
	}
	if len(c.Call.Arguments) > mostArgumentBytes {
		c.Call.Arguments = nil
		n.Truncated = true
	}
	c.Ask = &midturn.Ask{Kind: midturn.AskKind(ask.Kind), Title: n.clip(ask.Title)}
	for _, option := range ask.Options[:min(len(ask.Options), mostOptions)] {
		c.Ask.Options = append(c.Ask.Options, n.clip(option))
	}
	n.Truncated = n.Truncated || len(ask.Options) > mostOptions
}

func (n *Notification) clip(text string) string {
	n.Truncated = n.Truncated || len(text) > mostTextBytes
	return textx.Clip(text, mostTextBytes)
}
