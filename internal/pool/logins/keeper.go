package logins

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn/internal/wire"
)

// Recheck is how often a request that goes on, such as a stream, has its login looked up again.
const Recheck = 2 * time.Second

// longestAgent bounds [Login.Agent], in bytes.
const longestAgent = 256

// Keeper gives out codes and tokens, and knows them again. Its errors are refusals for a client.
type Keeper struct {
	store  Store
	signer signer
}

// New returns a keeper whose logins hold wherever the server's token is the same. With none, they hold only for this keeper.
func New(store Store, serverToken string) *Keeper {
	return &Keeper{store: store, signer: newSigner(serverToken)}
}

// LooksLikeToken reports whether a word has the form of a browser's token.
func LooksLikeToken(word string) bool { return tokenKind.fits(word) }

// NewCode returns a code that signs one browser in.
func (k *Keeper) NewCode(ctx context.Context) (string, error) {
	code := k.signer.mint(codeKind)
	if err := k.store.Add(ctx, k.signer.mint(idKind), hash(code)); err != nil {
		return "", unavailable(err)
	}
	return code, nil
}

// Redeem spends a code, and returns the browser's token.
func (k *Keeper) Redeem(ctx context.Context, code, agent string) (string, error) {
	if k.signer.minted(codeKind, code) {
		token := k.signer.mint(tokenKind)
		agent = strings.ToValidUTF8(agent[:min(len(agent), longestAgent)], "")
		switch redeemed, err := k.store.Redeem(ctx, hash(code), hash(token), agent); {
		case err != nil:
			return "", unavailable(err)
		case redeemed:
			return token, nil
		}
	}
	return "", wire.Refusef(wire.Unauthorized, "this link is used up, over %.0f minutes old, or not this server's: get a new one", CodeLife.Minutes())
}

// Identify returns the id of a token's login.
func (k *Keeper) Identify(ctx context.Context, token string) (string, error) {
	if k.signer.minted(tokenKind, token) {
		if id, err := k.store.Find(ctx, hash(token)); err != nil || id != "" {
			return id, unavailable(err)
		}
	}
	return "", wire.Refusef(wire.Unauthorized, "this browser is signed out: open a new link")
}

// While returns a context that ends once the token is no longer known to be good. Call stop in any case.
func (k *Keeper) While(ctx context.Context, token string) (_ context.Context, stop func()) {
	ctx, stop = context.WithCancel(ctx)
	go func() {
		defer stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(Recheck):
			}
			if _, err := k.Identify(ctx, token); err != nil {
				return
			}
		}
	}()
	return ctx, stop
}

// List returns the logins that work, the oldest first.
func (k *Keeper) List(ctx context.Context) ([]Login, error) {
	list, err := k.store.List(ctx)
	return slices.DeleteFunc(list, k.isForeign), unavailable(err)
}

// isForeign reports whether a login was made under another token of the server.
func (k *Keeper) isForeign(login Login) bool { return !k.signer.minted(idKind, login.ID) }

// Revoke ends a login. One that has ended already is no error, so that a request can be repeated.
func (k *Keeper) Revoke(ctx context.Context, id string) error {
	if !k.signer.minted(idKind, id) {
		return wire.Refusef(wire.NotFound, "no login has the id %.100q: take one from GET /v1/logins", id)
	}
	return unavailable(k.store.Remove(ctx, id))
}

// Sweep removes the logins of the server's earlier tokens, which would else work again if one came back.
func (k *Keeper) Sweep(ctx context.Context) error {
	list, err := k.store.List(ctx)
	for _, login := range list {
		if err == nil && k.isForeign(login) {
			err = k.store.Remove(ctx, login.ID)
		}
	}
	return err
}

// unavailable makes any failure of the store a 503. A page takes a 401 for being signed out.
func unavailable(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return wire.Refusef(wire.Closed, "the logins cannot be read or stored: %v", err)
}
