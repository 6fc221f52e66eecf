// Package server is the frontend that hosts many sessions for many clients over HTTP.
// Package host has the sessions and their routes; package web decides who gets in, and
// this one which agent they get.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/host"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/frontend/web"
	"github.com/midturn/midturn/internal/pool"
	"github.com/midturn/midturn/internal/pool/logins"
	"github.com/midturn/midturn/internal/pool/relay"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/wire"
)

// DefaultShutdownTimeout is that of [Options].
const DefaultShutdownTimeout = 25 * time.Second

// Options describe a server. All but ResumeInterrupted, Notify and Ready must be set.
type Options struct {
	Agent *Agent
	Store pool.Store
	// Logins need not work until Store is started.
	Logins logins.Store
	Token  string
	// MaxSessions bounds the sessions in memory, and IdleTimeout how long an unused one stays there.
	MaxSessions int
	IdleTimeout time.Duration
	// ShutdownTimeout is how long turns get to finish.
	ShutdownTimeout time.Duration
	// ResumeInterrupted goes on with the runs that were cut off, as room allows.
	ResumeInterrupted bool
	// Notify is that of [host.Config].
	Notify func(context.Context, host.Notification) error
	Log    *slog.Logger
	// Ready, if not nil, is called once requests are taken.
	Ready func(*web.Site)
}

// Serve answers on the listener until ctx ends. Then it refuses new requests,
// lets turns finish, and closes the sessions, the store and the listener.
func Serve(ctx context.Context, listener net.Listener, opts Options) error {
	defer listener.Close()
	if opts.Token == "" {
		return errors.New("a server needs a token")
	}
	m := new(metrics)
	open := func(ctx context.Context, r host.OpenRequest) (*midturn.Session, error) {
		s, err := opts.Agent.Open(ctx, r)
		if err == nil {
			private.Of(s).Observers.Add(m)
		}
		return s, err
	}
	h, err := host.New(ctx, host.Config{
		Store: private.New(opts.Store), Open: open, Notify: opts.Notify, Logger: opts.Log,
		Allow:       host.Allow{Instructions: true, Model: true, Tools: true, Limits: true, Meta: true, Owner: true, Dir: opts.Agent.Folder},
		MaxSessions: opts.MaxSessions, IdleTimeout: opts.IdleTimeout, HoldInterrupted: !opts.ResumeInterrupted,
	})
	if err != nil {
		return err
	}
	keeper := logins.New(opts.Logins, opts.Token)
	if err := keeper.Sweep(ctx); err != nil {
		opts.Log.Warn("cannot remove the logins of earlier tokens: use none of those again", "error", err)
	}
	site := web.ForServer(api(h, m), opts.Token, keeper)
	server := web.NewServer(logged(opts.Log, m, withPeers(h, site)))
	server.ErrorLog = slog.NewLogLogger(opts.Log.Handler(), slog.LevelError)
	failed := make(chan error, 2)
	go func() { failed <- server.Serve(listener) }()
	if err := probe(ctx, h); err != nil && ctx.Err() == nil {
		failed <- err
	} else if opts.Ready != nil {
		opts.Ready(site)
	}
	select {
	case err = <-failed:
	case <-ctx.Done():
	}

	opts.Log.Info("shutting down", "timeout", opts.ShutdownTimeout.String())
	turns, cancel := context.WithTimeout(context.WithoutCancel(ctx), opts.ShutdownTimeout)
	defer cancel()
	if cut := h.Shutdown(turns); !errors.Is(cut, context.DeadlineExceeded) { // which the log has
		err = cmp.Or(err, cut)
	}
	replies, cancel := context.WithTimeout(context.WithoutCancel(ctx), wire.FinalReadTime)
	defer cancel()
	if server.Shutdown(replies) != nil {
		err = cmp.Or(err, server.Close())
	}
	return err
}

// api adds the metrics to the host's routes.
func api(h *host.Host, m *metrics) http.Handler {
	mux := http.NewServeMux()
	mux.Handle(metricsPath, httpapi.Handler([]httpapi.Route{m.route(private.Of(h).Pool)}))
	mux.Handle("/", h.Handler())
	return mux
}

// withPeers lets replicas past the token, since they show a secret of their own.
func withPeers(h *host.Host, clients http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if private.Of(h).Relay != nil && strings.HasPrefix(r.URL.Path, relay.PeerPath) {
			h.PeerHandler().ServeHTTP(w, r)
			return
		}
		clients.ServeHTTP(w, r)
	})
}

// probe fails if the host is a replica that others could not reach.
func probe(ctx context.Context, h *host.Host) error {
	if private.Of(h).Relay == nil {
		return nil
	}
	if err := private.Of(h).Relay.Probe(ctx); err != nil {
		return fmt.Errorf("this replica does not find itself at its --advertise: %w: give the URL of this very process, and --listen on that address", err)
	}
	return nil
}
