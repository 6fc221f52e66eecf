// Package logins signs browsers in: a code that works once becomes a token of that browser's own.
package logins

import (
	"context"
	"time"
)

// The bounds that every [Store] keeps.
const (
	// CodeLife is for how long a code can be redeemed, and TokenLife for how long its token then works.
	CodeLife  = 5 * time.Minute
	TokenLife = 30 * 24 * time.Hour
	// Most bounds the codes, and apart from them the tokens. The oldest makes room.
	Most = 100
)

// Login is a browser that has signed in.
type Login struct {
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	// Agent is how the browser's User-Agent begins.
	Agent string `json:"agent"`
}

// Hash is all that is stored of a code or a token.
type Hash string

// Store keeps codes and logins, by its own clock. What is past its life is as if it were not there.
type Store interface {
	// Add stores a code, and the id that its login will have.
	Add(ctx context.Context, id string, code Hash) error
	// Redeem turns a code into a login. Of all calls with one code, at most one says that it did.
	Redeem(ctx context.Context, code, token Hash, agent string) (bool, error)
	// Find returns the id of a token's login, or "" if it has none.
	Find(ctx context.Context, token Hash) (id string, _ error)
	// List returns the logins, the oldest first.
	List(ctx context.Context) ([]Login, error)
	// Remove ends a login, if there is one with this id.
	Remove(ctx context.Context, id string) error
}
