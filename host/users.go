package host

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/pool"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/protocol/redact"
	"github.com/midturn/midturn/internal/wire"
)

// Users describes a service's end users, for [Host.UserHandler]. Identify is required.
type Users struct {
	// Identify says who a request is from, by its cookie or token. An error, or an empty Owner, refuses it with 401.
	Identify func(*http.Request) (User, error)
	// OnCreate, if not nil, is called before a user's session is created, and may change its spec but for the Owner.
	// An error refuses it with 403, and only the log gets its words. The id is empty if the user has chosen none.
	OnCreate func(ctx context.Context, user User, id string, spec *Spec) error
	// Allow says what users may put in a [Spec]. They can never set its Owner or Budget, and see its Meta only if they may set that.
	// Of [Config.Allow], only Dir holds here too.
	Allow Allow
	// Origins, such as "https://app.example.com", are those whose pages may use the handler, besides its own.
	Origins []string
	// MaxStreams bounds the handler's event streams, of which one owner may have a tenth. The default is that of [Config.MaxSessions].
	MaxStreams int
}

// User is who a request is from.
type User struct {
	// Owner is the [Spec.Owner] of the user's sessions. Users with the same one, such as a team, share them.
	Owner string
	// Name is recorded with the user's answers to asks. The default is Owner.
	Name string
}

// UserHandler serves the routes of [Host.Handler] that end users can be given. A user sees and touches
// only the sessions of their own Owner, and gets no instructions, paths, providers or raw errors: the
// host's Logger has those errors. docs/tenants.md is its manual.
//
// A listing is always a page. An event stream stays open while its session is out of memory, goes on with a
// snapshot when that is next used, and ends when it is deleted. An EventSource gives up on any status but 200,
// so in place of a 429 or a 5xx it gets a stream that ends at once and has it come back in 1 to 3 seconds.
func (h *Host) UserHandler(users Users) (http.Handler, error) {
	g, err := private.Of(h).Gate(users)
	if err != nil {
		return nil, err
	}
	return g.Guard(httpapi.Handler(httpapi.UserRoutes(g.Sessions, g.Fit))), nil
}

// gate is the one way by which end users reach sessions, whatever they speak.
type gate struct {
	Users
	// View is set by a handler that needs one, before it serves.
	View protocol.View
	// viewOf is the relay's For if there is one, and else the pool's.
	viewOf  func(protocol.User) protocol.Sessions
	log     *slog.Logger
	origins *origins
	streams *streams
}

// Gate returns what a handler for these users is built on.
func (p *parts) Gate(users Users) (*gate, error) {
	switch {
	case users.Identify == nil || users.MaxStreams < 0:
		return nil, wire.Invalidf("a handler for users needs Users.Identify, and no limit below zero")
	case users.Allow.Owner:
		return nil, wire.Invalidf("users cannot choose a session's owner, which Users.Identify gives: leave Users.Allow.Owner out")
	}
	allowed, err := newOrigins("Users.Origins", users.Origins)
	if err != nil {
		return nil, err
	}
	g := &gate{Users: users, viewOf: p.Pool.For, log: p.Pool.Log, origins: allowed, streams: newStreams(cmp.Or(users.MaxStreams, pool.DefaultMaxSessions()))}
	if p.Relay != nil {
		g.viewOf = p.Relay.For
	}
	return g, nil
}

// Guard lets only the pages of allowed origins use a handler. It answers their preflights, which carry no credentials.
func (g *gate) Guard(next http.Handler) http.Handler { return g.origins.share(next) }

// Sessions returns those of the user who makes a request. All that they give is fit for that user, errors too.
// A [protocol.Request] with Create makes a missing session as the user's own.
func (g *gate) Sessions(r *http.Request) (protocol.Sessions, error) {
	user, err := g.Identify(r)
	user.Name = cmp.Or(user.Name, user.Owner)
	if err == nil {
		err = cmp.Or(asks.CheckName("User.Owner", user.Owner), asks.CheckName("User.Name", user.Name))
	}
	if err != nil {
		g.log.Info("a request is from nobody known", "path", r.URL.Path, "error", err)
	}
	if err != nil || user.Owner == "" {
		return nil, redact.Error(wire.Refusef(wire.Unauthorized, ""))
	}
	return userSessions{g, user, g.viewOf(protocol.User{Owner: user.Owner, Name: user.Name, Meta: g.Allow.Meta, View: g.View})}, nil
}

// Fit returns what a user gets in place of an error, and logs that if it is the server's.
func (g *gate) Fit(r *http.Request, err error) error {
	return g.fit(r.Context(), r.PathValue("id"), err)
}

func (g *gate) fit(ctx context.Context, id string, err error) error {
	switch {
	case !redact.Hides(err) || wire.CodeOf(err) == wire.NotFound:
	case errors.Is(err, context.Canceled) && ctx.Err() != nil:
		return context.Canceled // the user has left
	default:
		g.log.Error("a user's request failed", "session", id, "error", err)
	}
	return redact.Error(err)
}
