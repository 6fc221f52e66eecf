package logins_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/midturn/midturn/internal/pool/logins"
	"github.com/midturn/midturn/internal/pool/pg"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/testkit/pgtest"
	"github.com/midturn/midturn/internal/wire"
)

const serverToken = "a-token-of-enough-length"

// rig has two keepers of the same logins: on PostgreSQL, those of two replicas.
type rig struct {
	t           *testing.T
	store       logins.Store
	here, there *logins.Keeper
	// age makes all that is stored older.
	age func(time.Duration)
}

func alone(t *testing.T, store logins.Store, token string) *rig {
	keeper := logins.New(store, token)
	return &rig{t: t, store: store, here: keeper, there: keeper}
}

// restartable is a store that can be replaced under its keepers.
type restartable struct{ logins.Store }

func replica(t *testing.T, url string) logins.Store {
	s, err := pg.Open(t.Context(), pg.Config{URL: url, Advertise: "http://127.0.0.1:1", Lease: time.Hour, Log: slog.New(slog.DiscardHandler)})
	testkit.Must(t, err)
	testkit.Must(t, s.Start(context.Background()))
	t.Cleanup(func() { testkit.Must(t, s.Close()) })
	return s.Logins()
}

func onEachStore(t *testing.T, test func(*testing.T, *rig)) {
	t.Run("local", func(t *testing.T) {
		var saved []logins.Entry
		save := func(entries []logins.Entry) error { //nolint:unparam // as NewLocal takes it
			saved = entries
			return nil
		}
		store := &restartable{logins.NewLocal(nil, save)}
		r := alone(t, store, serverToken)
		r.age = func(by time.Duration) {
			for i := range saved {
				saved[i].Created = saved[i].Created.Add(-by)
			}
			store.Store = logins.NewLocal(saved, save)
		}
		test(t, r)
	})
	t.Run("postgres", func(t *testing.T) {
		db := pgtest.Start(t)
		r := alone(t, replica(t, db.URL()), serverToken)
		r.there = logins.New(replica(t, db.URL()), serverToken)
		r.age = func(by time.Duration) {
			db.Exec(fmt.Sprintf(`UPDATE midturn_logins SET created = created - interval '%d s', expires = expires - interval '%[1]d s'`, int(by.Seconds())))
		}
		test(t, r)
	})
}

func (r *rig) code() string {
	r.t.Helper()
	code, err := r.here.NewCode(r.t.Context())
	testkit.Must(r.t, err)
	return code
}

// redeem returns "" if the code is refused.
func (r *rig) redeem(code string) string {
	r.t.Helper()
	token, err := r.there.Redeem(r.t.Context(), code, "a browser")
	if err != nil {
		equal(r.t, wire.CodeOf(err), wire.Unauthorized)
	}
	return token
}

// idOf returns "" if the token is refused.
func (r *rig) idOf(token string) string {
	r.t.Helper()
	id, err := r.here.Identify(r.t.Context(), token)
	if err != nil {
		equal(r.t, wire.CodeOf(err), wire.Unauthorized)
	}
	return id
}

func (r *rig) list() []logins.Login {
	r.t.Helper()
	list, err := r.here.List(r.t.Context())
	testkit.Must(r.t, err)
	return list
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %#v\nwant %#v", got, want)
	}
}

func TestACodeSignsOneBrowserInUntilItIsRevoked(t *testing.T) {
	onEachStore(t, func(t *testing.T, r *rig) {
		code := r.code()
		equal(t, r.idOf(code), "")
		equal(t, len(r.list()), 0)
		token, other := r.redeem(code), r.redeem(r.code())
		equal(t, r.redeem(code)+r.redeem(token), "")
		list := r.list()
		equal(t, fmt.Sprint(len(list), list[0].ID, list[0].Agent), fmt.Sprint(2, r.idOf(token), "a browser"))
		for range 2 {
			testkit.Must(t, r.there.Revoke(t.Context(), list[0].ID))
		}
		equal(t, r.idOf(token)+r.redeem(code), "")
		equal(t, r.idOf(other), list[1].ID)
		equal(t, wire.CodeOf(r.here.Revoke(t.Context(), "unknown\x00")), wire.NotFound)
	})
}

func TestOfManyWhoRedeemACodeAtOnceOneSucceeds(t *testing.T) {
	onEachStore(t, func(t *testing.T, r *rig) {
		for range 20 {
			code := r.code()
			var succeeded, refused atomic.Int32
			var all sync.WaitGroup
			for i := range 8 {
				all.Go(func() {
					if _, err := []*logins.Keeper{r.here, r.there}[i%2].Redeem(t.Context(), code, ""); err == nil {
						succeeded.Add(1)
					} else if wire.CodeOf(err) == wire.Unauthorized {
						refused.Add(1)
					}
				})
			}
			all.Wait()
			equal(t, fmt.Sprint(succeeded.Load(), refused.Load()), "1 7")
		}
	})
}

func TestCodesAndTokensExpire(t *testing.T) {
	onEachStore(t, func(t *testing.T, r *rig) {
		early, late := r.code(), r.code()
		r.age(logins.CodeLife - time.Minute)
		token := r.redeem(early)
		r.age(time.Minute)
		equal(t, r.redeem(late), "")
		r.age(logins.TokenLife - 2*time.Minute) // its life began when it was redeemed
		equal(t, r.idOf(token), r.list()[0].ID)
		r.age(time.Minute)
		equal(t, r.idOf(token), "")
		equal(t, len(r.list()), 0)
	})
}

func TestTheOldestMakeRoomButACodeNeverTakesThatOfALogin(t *testing.T) {
	onEachStore(t, func(t *testing.T, r *rig) {
		first := r.redeem(r.code())
		var codes []string
		for range logins.Most + 1 {
			codes = append(codes, r.code())
		}
		equal(t, r.redeem(codes[0]), "")
		for _, code := range codes[1:] {
			equal(t, r.idOf(first) != "", true)
			equal(t, r.redeem(code) != "", true)
		}
		equal(t, r.idOf(first), "")
		equal(t, len(r.list()), logins.Most)
	})
}

func TestAnAgentIsCutToWhatEveryStoreTakes(t *testing.T) {
	onEachStore(t, func(t *testing.T, r *rig) {
		_, err := r.here.Redeem(t.Context(), r.code(), "\xff"+strings.Repeat("é", 1000))
		testkit.Must(t, err)
		equal(t, r.list()[0].Agent, strings.Repeat("é", 127))
	})
}

func TestAnotherTokenOfTheServerEndsAllLoginsForGood(t *testing.T) {
	onEachStore(t, func(t *testing.T, r *rig) {
		token, code := r.redeem(r.code()), r.code()
		changed := alone(t, r.store, serverToken+"2")
		equal(t, changed.idOf(token)+changed.redeem(code), "")
		own := changed.redeem(changed.code())
		equal(t, len(changed.list()), 1)
		testkit.Must(t, changed.here.Sweep(t.Context()))
		equal(t, r.idOf(token), "")
		equal(t, changed.idOf(own), changed.list()[0].ID)
	})
}

func TestAGuessNeverReachesTheStore(t *testing.T) {
	elsewhere := alone(t, new(logins.Local), "")
	r := alone(t, nil, "") // to call this store panics
	for _, guess := range []string{"", "mtb_", elsewhere.code(), elsewhere.redeem(elsewhere.code())} {
		equal(t, r.idOf(guess)+r.redeem(guess), "")
	}
}

func TestARedemptionWhoseReplyTheDatabaseLostStillSucceeds(t *testing.T) {
	link := pgtest.NewLink(t, pgtest.Start(t).Address)
	r := alone(t, replica(t, link.URL()), "")
	code := r.code()
	link.LoseAnswers()
	token := r.redeem(code)
	equal(t, r.idOf(token), r.list()[0].ID)
}

func TestADatabaseThatFailsSignsNobodyOut(t *testing.T) {
	db := pgtest.Start(t)
	r := alone(t, replica(t, db.URL()), "")
	token, code := r.redeem(r.code()), r.code()
	id := r.idOf(token)
	db.Exec(`ALTER TABLE midturn_logins RENAME TO away`)
	_, identifying := r.here.Identify(t.Context(), token)
	_, redeeming := r.here.Redeem(t.Context(), code, "")
	_, minting := r.here.NewCode(t.Context())
	_, listing := r.here.List(t.Context())
	for _, err := range []error{identifying, redeeming, minting, listing, r.here.Revoke(t.Context(), id)} {
		equal(t, wire.StatusOf(err), 503)
	}
	db.Exec(`ALTER TABLE away RENAME TO midturn_logins`)
	equal(t, r.idOf(token), id)
	equal(t, r.redeem(code) != "", true)
}
