// Package postgres keeps a host's sessions in PostgreSQL. The hosts that share a database are
// replicas: any of them takes any request, and one that dies loses nothing that it acknowledged.
//
// docs/replicas.md is its manual.
package postgres

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"github.com/midturn/midturn/host"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/pool"
	"github.com/midturn/midturn/internal/pool/pg"
	"github.com/midturn/midturn/internal/pool/relay"
)

// Config describes one replica.
type Config struct {
	// URL is the database's, such as postgres://user:password@db:5432/midturn,
	// or keywords and values as psql takes them.
	URL string
	// Advertise is the URL at which the other replicas reach this one, such as
	// http://10.0.0.5:7433. [host.Host.PeerHandler] must serve /peer/ there.
	Advertise string
	// Lease is how long a dead replica keeps its sessions, and about the longest
	// outage of the database that calls outlive. The default is 10 seconds.
	Lease time.Duration
	// Logger is told why the lease is lost or the database takes no records, and of settings that may lose data. The default is [slog.Default].
	Logger *slog.Logger
}

// Open makes or updates midturn's tables. The store is for one host, and holds
// connections only from [host.New] until [host.Host.Shutdown].
func Open(ctx context.Context, cfg Config) (host.Store, error) {
	store, err := pg.Open(ctx, pg.Config{URL: cfg.URL, Advertise: cfg.Advertise, Lease: cmp.Or(cfg.Lease, pg.DefaultLease), Log: cmp.Or(cfg.Logger, slog.Default())})
	if err != nil {
		return nil, err
	}
	return private.New[pool.Store](traced{store}), nil
}

// traced is a store whose replicas pass the sender's span on with each request.
type traced struct{ *pg.Store }

var _ relay.Traced = traced{}

func (traced) Inject(ctx context.Context, header http.Header) {
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(header))
}

func (traced) Extract(ctx context.Context, header http.Header) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(header))
}
