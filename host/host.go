// Package host keeps many sessions for a service. It opens them on demand, evicts
// those that are idle or wait for an answer, goes on with the runs that a restart
// cut off, and drains. Its methods take ids and return plain values, since a
// session may be on disk or on another machine.
//
// docs/hosting.md is its manual, and examples/chat a whole service.
package host

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/pool"
	"github.com/midturn/midturn/internal/pool/files"
	"github.com/midturn/midturn/internal/pool/relay"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/wire"
)

// Config describes a host. Store and Open are required.
type Config struct {
	// Store is closed by [Host.Shutdown].
	Store Store
	// Open opens one session with [OpenRequest.Open], each time that it comes into
	// memory. It is the place to subscribe to the session's events. Its context has
	// the values of New's, and never those of a request. It ends only if a shutdown
	// runs out of time before Open has returned. If it fails, the request gets its error,
	// and a run that was cut off is tried again each minute.
	Open func(ctx context.Context, r OpenRequest) (*midturn.Session, error)
	// Allow says what the clients of [Host.Handler] may put in a [Spec].
	Allow Allow
	// TrustedOrigins, such as "https://app.example.com", are those whose pages may
	// change something through [Host.Handler], besides its own.
	TrustedOrigins []string
	// RequireCreate has [Host.Send] refuse an unknown id with [ErrNotFound], so that a late message cannot bring a deleted session back.
	RequireCreate bool
	// Notify, if not nil, is told at least once of each ask and of each run that stops, also across
	// crashes and replicas. After an error, a panic or 15 seconds it is called again later, for
	// about three days. It is called concurrently, and may use the host. Package webhook makes one.
	Notify func(ctx context.Context, n Notification) error
	// HoldInterrupted leaves the runs that a crash or a shutdown cut off for [Host.Resume].
	HoldInterrupted bool
	// MaxSessions bounds the sessions in memory. The default is 10,000, or a third of the limit on open files.
	MaxSessions int
	// IdleTimeout is how long an unused session stays in memory. The default is 5 minutes.
	IdleTimeout time.Duration
	// Logger is told of failures that no caller is waiting for. The default is [slog.Default].
	Logger *slog.Logger
}

// Store is where sessions are kept: see [Files], and package postgres for many replicas.
// Only midturn's own packages make one.
type Store interface{ private.Has[pool.Store] }

// Files keeps each session in a file in dir, which one host has at a time.
func Files(dir string) Store { return private.New[pool.Store](files.New(dir, files.Owner{})) }

// Host is the sessions of one [Store]. Its methods may be called concurrently.
type Host struct {
	hostInternals
	cfg Config
	// sessions is the relay if there is one, and else the pool.
	sessions protocol.Sessions
	// clients has the routes for its clients, and peers those for other replicas.
	clients, peers http.Handler
	shutdown       sync.Once
	shutdownErr    error
}

type hostInternals = private.Value[*parts]

// parts are what midturn's own packages need beyond a host's methods.
type parts struct {
	Pool *pool.Pool
	// Relay is nil unless the store has replicas.
	Relay *relay.Relay
}

// New starts a host, which works until [Host.Shutdown], whatever becomes of ctx.
func New(ctx context.Context, cfg Config) (*Host, error) {
	if cfg.Store == nil || cfg.Open == nil || cfg.MaxSessions < 0 || cfg.IdleTimeout < 0 {
		return nil, wire.Invalidf("a host needs Config.Store and Config.Open, and no limit below zero")
	}
	trusted, err := newOrigins("Config.TrustedOrigins", cfg.TrustedOrigins)
	if err != nil {
		return nil, err
	}
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	h := &Host{cfg: cfg, peers: httpapi.Handler(nil)}
	p := pool.New(ctx, pool.Options{
		Store: private.Of(cfg.Store), Open: h.open, Folder: cfg.Allow.folder, Resume: !cfg.HoldInterrupted, Log: cfg.Logger,
		Notify:      h.notifier(),
		MaxSessions: cmp.Or(cfg.MaxSessions, pool.DefaultMaxSessions()), IdleTimeout: cmp.Or(cfg.IdleTimeout, pool.DefaultIdleTimeout),
	})
	h.hostInternals = private.New(&parts{Pool: p})
	h.sessions = p
	if cluster, ok := p.Store.(pool.Cluster); ok {
		rl := relay.New(p, cluster)
		private.Of(h).Relay = rl
		h.sessions = rl
		h.peers = rl.Handler(httpapi.Routes(p, p.Health))
	}
	h.clients = trusted.guard.Handler(httpapi.Handler(httpapi.Routes(restricted{h.sessions, cfg.Allow}, p.Health)))
	if err := p.Start(); err != nil { // last, since Open may use the host
		return nil, err
	}
	return h, nil
}

// Handler serves the routes of midturn serve: those under /v1/sessions, and /health.
// It asks nobody who they are, so mount it behind your own authentication, and give end users [Host.UserHandler].
// It refuses a change that a page of another origin asks for: see [Config.TrustedOrigins].
func (h *Host) Handler() http.Handler { return h.clients }

// PeerHandler serves the paths under /peer/, on which replicas forward requests to each
// other. It checks their secrets, so mount it outside your own authentication.
func (h *Host) PeerHandler() http.Handler { return h.peers }

// Shutdown refuses further requests, lets the turns under way finish until ctx
// ends, and closes the sessions and the store. The next host goes on with their
// runs. If it had to cut turns short, its error wraps that of ctx.
//
// A replica takes requests until it returns, so stop your server only then.
func (h *Host) Shutdown(ctx context.Context) error {
	h.shutdown.Do(func() {
		cut, err := private.Of(h).Pool.Drain(ctx)
		if rl := private.Of(h).Relay; rl != nil {
			rl.Close()
		}
		h.cfg.Logger.Info("stopped", "turnsCutShort", cut)
		h.shutdownErr = err
		if cut > 0 && err == nil {
			h.shutdownErr = fmt.Errorf("%d turns were cut short: %w", cut, context.Cause(ctx))
		}
	})
	return h.shutdownErr
}
