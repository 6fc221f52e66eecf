package host

import (
	"context"
	"encoding/json"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/pool/notify"
)

// Notification tells [Config.Notify] that a call asks, or that a run has stopped. docs/notifications.md has the rules.
//
// A try reads the store and opens no session, so a receiver that is down holds none in memory.
// A shutdown sends what is due for two seconds at most, and leaves the rest to the next host.
// A replica with no Notify makes none for the sessions that it runs.
type Notification struct {
	// ID is the same on each try, and no other notification has it.
	ID string
	// SessionID is never a sub-agent's. Owner and Meta are those of its [Spec].
	SessionID, Owner string
	Meta             json.RawMessage
	// Time is when it happened.
	Time time.Time

	// Call, unless a run has stopped, is the one that asks, as [Host.Calls] lists it, but with no Started or Partial.
	Call *midturn.RunningCall

	// Reason says why the run stopped, and Error what a failed one said.
	Reason midturn.Reason
	Error  string
	// InputIDs names the inputs that the run answered. [Host.Wait] has their answers.
	InputIDs []string

	// Truncated says that something was too long, and is cut or left out, such as the call's arguments.
	Truncated bool
	// Host is the one that sends it. That may happen before [New] has returned.
	Host *Host
}

// notifier returns nil for a host that notifies nobody.
func (h *Host) notifier() func(context.Context, notify.Notification) error {
	if h.cfg.Notify == nil {
		return nil
	}
	return func(ctx context.Context, n notify.Notification) error {
		return h.cfg.Notify(ctx, Notification{
			ID: n.ID, SessionID: n.SessionID, Owner: n.Spec.Owner, Meta: json.RawMessage(n.Spec.Meta), Time: n.Time,
			Call: n.Call, Reason: n.Reason, Error: n.Error, InputIDs: n.InputIDs, Truncated: n.Truncated, Host: h,
		})
	}
}
