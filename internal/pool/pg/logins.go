package pg

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/midturn/midturn/internal/pool/logins"
)

// Logins returns the browsers' logins, which all replicas share. They can be used while the store is started.
func (s *Store) Logins() logins.Store { return loginTable{s} }

// loginTable has a row for each code, which becomes that of its login. Each statement can be sent again, if its reply is lost.
type loginTable struct{ store *Store }

func (t loginTable) ask(ctx context.Context, run statement) error {
	return t.store.ask(ctx, t.store.lease.Load(), run)
}

func (t loginTable) Add(ctx context.Context, id string, code logins.Hash) error {
	return t.ask(ctx, exec(`
		WITH dropped AS (
			DELETE FROM midturn_logins WHERE expires <= now()
				OR id IN (SELECT id FROM midturn_logins WHERE NOT redeemed AND id <> $1 ORDER BY created DESC OFFSET $4)
		)
		INSERT INTO midturn_logins (id, hash, expires) VALUES ($1, $2, now() + make_interval(secs => $3)) ON CONFLICT DO NOTHING`,
		id, string(code), logins.CodeLife.Seconds(), logins.Most-1))
}

func (t loginTable) Redeem(ctx context.Context, code, token logins.Hash, agent string) (redeemed bool, err error) {
	err = t.ask(ctx, scan(`
		WITH taken AS (
			UPDATE midturn_logins SET hash = $2, redeemed = true, agent = $3, created = now(), expires = now() + make_interval(secs => $4)
			WHERE hash = $1 AND NOT redeemed AND expires > now() OR hash = $2 -- the second for a try whose reply was lost
			RETURNING id
		), dropped AS (
			DELETE FROM midturn_logins WHERE EXISTS (SELECT FROM taken)
				AND id IN (SELECT id FROM midturn_logins WHERE redeemed AND hash <> $2 ORDER BY created DESC OFFSET $5)
		)
		SELECT EXISTS (SELECT FROM taken)`,
		[]any{string(code), string(token), asText(agent), logins.TokenLife.Seconds(), logins.Most - 1}, &redeemed))
	return redeemed, err
}

func (t loginTable) Find(ctx context.Context, token logins.Hash) (id string, err error) {
	err = t.ask(ctx, scan(`SELECT coalesce((SELECT id FROM midturn_logins WHERE hash = $1 AND redeemed AND expires > now()), '')`,
		[]any{string(token)}, &id))
	return id, err
}

func (t loginTable) List(ctx context.Context) (list []logins.Login, err error) {
	err = t.ask(ctx, collect(`SELECT id, created, agent FROM midturn_logins WHERE redeemed AND expires > now() ORDER BY created`,
		nil, &list, pgx.RowToStructByPos[logins.Login]))
	return list, err
}

func (t loginTable) Remove(ctx context.Context, id string) error {
	return t.ask(ctx, exec(`DELETE FROM midturn_logins WHERE id = $1`, id))
}
