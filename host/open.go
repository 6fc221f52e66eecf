package host

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/base/panics"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/pool"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// OpenRequest asks [Config.Open] for one session.
type OpenRequest struct {
	ID string
	// Spec may be changed before Open, for this time in memory.
	Spec Spec
	// Host is for tools that talk to other sessions. Open itself must not ask it for this one.
	Host *Host

	openInternals
	opening pool.Opening
}

type openInternals = private.Value[*opening]

// opening has the session once it is open, and the commands that it takes over HTTP.
type opening struct {
	session  *midturn.Session
	Commands protocol.Table
	Began    time.Time
}

// open closes whatever the host's function opened and did not return.
func (h *Host) open(ctx context.Context, o pool.Opening) (protocol.Session, error) {
	inside := &opening{Commands: protocol.Commands, Began: o.Began}
	err := panics.Catch(panics.With(ctx, panics.Log{Logger: h.cfg.Logger, Session: o.ID}), "the host's Open", func() error {
		returned, err := h.cfg.Open(ctx, OpenRequest{ID: o.ID, Spec: specOf(o), Host: h, openInternals: private.New(inside), opening: o})
		if err == nil && (returned == nil || returned != inside.session) {
			return errors.New("the host's Open must return the session of OpenRequest.Open")
		}
		return err
	})
	if err != nil && inside.session != nil {
		_ = inside.session.Close() // the first error says more
	}
	return protocol.NewSession(inside.session, inside.Commands), err
}

// Open is [midturn.Open] with the session's id, journal and [Spec] put into cfg, and the host's logger if that has none.
//
// A spec that does not fit cfg refuses the creation: a tool's name is taken, or cfg has another model.
// Later it never keeps the session from opening: the spec's tool wins, and a model that is gone fails the run.
func (r OpenRequest) Open(ctx context.Context, cfg midturn.Config) (*midturn.Session, error) {
	cfg.ID = r.ID
	cfg.Journal = r.opening.Journal
	cfg.Dir = cmp.Or(r.Spec.Dir, cfg.Dir)
	cfg.Logger = cmp.Or(cfg.Logger, r.Host.cfg.Logger)
	cfg.System = cmp.Or(r.Spec.Instructions, cfg.System)
	cfg.Limits.Turns = lower(cfg.Limits.Turns, r.Spec.MaxTurns)
	cfg.Limits.Cost = lower(cfg.Limits.Cost, r.Spec.MaxCost)
	cfg.Limits.Budget = lower(cfg.Limits.Budget, r.Spec.Budget)
	r.checkModel(&cfg)
	if lease := r.opening.Lease; lease != nil { // last, since the hooks before it take time
		cfg.Extensions = append(slices.Clip(cfg.Extensions), onlyWith(lease))
	}
	if r.opening.Spec.Owner != "" { // first, since a later hook may hide the error
		cfg.Extensions = slices.Concat([]midturn.Extension{logsFailedCalls(cfg.Logger)}, cfg.Extensions)
	}
	taken := r.addTools(&cfg)
	if taken != "" && r.opening.New {
		err := wire.Invalidf("the host has a tool named %s: give yours another name", taken)
		return nil, refusal.ForUsers(err, "the service has a tool of the same name as one of yours: give that another name")
	}
	s, err := midturn.Open(ctx, cfg)
	if err == nil {
		private.Of(r).session = s
	}
	return s, err
}

// logsFailedCalls tells the service what its users are not told.
func logsFailedCalls(log *slog.Logger) midturn.Extension {
	const mostLogged = 2 << 10
	return midturn.Extension{
		Name: "log", OnlyAdds: true,
		AfterCall: func(_ context.Context, s *midturn.Session, call llm.Call, result tool.Result) (tool.Result, error) {
			if result.IsError {
				text := llmx.Text(result.Content)
				log.Warn("a call failed", "session", s.State().ID, "tool", call.Name, "call", call.ID, "error", textx.Clip(text, mostLogged))
			}
			return result, nil
		},
	}
}

// onlyWith keeps a replica that has lost a session from acting for it.
func onlyWith(lease pool.Lease) midturn.Extension {
	return midturn.Extension{
		Name:          "lease",
		BeforeRequest: func(context.Context, *midturn.Session, *midturn.Request) error { return lease.Check() },
		BeforeCall:    func(context.Context, *midturn.Session, llm.Call) error { return lease.Check() },
	}
}
