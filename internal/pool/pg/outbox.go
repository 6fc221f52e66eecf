package pg

import (
	"bytes"
	"context"
	"iter"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/pool/notify"
)

// A mark is a row of midturn_notifications. The statement that stores its entry adds it, and it goes with
// its session's row. Any replica sends it: the one that is its sender, for as long as that one's lease lasts.

// outbox is a [notify.Outbox].
type outbox struct {
	store *Store
	rule  notify.Rule
	bell  notify.Bell
}

// Outbox has each later claim mark what the rule says.
func (s *Store) Outbox(rule notify.Rule) (notify.Outbox, error) {
	s.outbox = &outbox{s, rule, notify.NewBell()}
	return s.outbox, nil
}

// marker returns nil if the store has no outbox.
func (o *outbox) marker(sessionID string) *notify.Marker {
	if o == nil {
		return nil
	}
	return &notify.Marker{Rule: o.rule, SessionID: sessionID}
}

// marks are those of a batch, as arguments of [appendAndMark].
type marks struct {
	id    []string
	key   []int64
	since []int
}

func (m *marks) add(key int64, found []notify.Mark) {
	for _, mark := range found {
		m.id = append(m.id, mark.ID)
		m.key = append(m.key, key)
		m.since = append(m.since, mark.Since)
	}
}

// appendAndMark is [appendRecords] that also adds the marks of the sessions that took theirs.
const appendAndMark = `WITH taken (keys) AS MATERIALIZED (` + appendRecords + `), marked AS (
		INSERT INTO midturn_notifications (id, key, since)
		SELECT m.* FROM unnest($17::text[], $18::bigint[], $19::bigint[]) m (id, key, since), taken WHERE m.key = ANY (keys)
		ON CONFLICT DO NOTHING
	) SELECT keys FROM taken`

// isDue also frees a mark whose sender lives but has lost it, as with the answer to a statement.
const isDue = `due <= now() AND (sender IS NULL OR due < now() - $4::interval
	OR NOT EXISTS (SELECT FROM midturn_replicas r WHERE r.id = sender AND expires > now()))`

func (o *outbox) Take(ctx context.Context, fresh, retries int) (due []notify.Pending, err error) {
	l := o.store.lease.Load()
	err = o.store.ask(ctx, l, collect(`
		WITH fresh AS (SELECT id FROM midturn_notifications WHERE tries = 0 ORDER BY due LIMIT $2 FOR UPDATE SKIP LOCKED),
		retries AS (SELECT id FROM midturn_notifications WHERE tries > 0 AND `+isDue+` ORDER BY due LIMIT $3 FOR UPDATE SKIP LOCKED)
		UPDATE midturn_notifications n SET tries = tries + 1, sender = $1, due = now()
		WHERE id = ANY (ARRAY(SELECT id FROM fresh UNION ALL SELECT id FROM retries))
		RETURNING id, (SELECT id FROM midturn_sessions WHERE key = n.key), since, tries`,
		[]any{l.id, fresh, retries, 4 * notify.TryTimeout}, &due, func(row pgx.CollectableRow) (p notify.Pending, _ error) {
			err := row.Scan(&p.ID, &p.SessionID, &p.Since, &p.Tries)
			return p, err
		}))
	return due, err
}

// PutOff changes nothing once another try has begun.
func (o *outbox) PutOff(ctx context.Context, p notify.Pending, pause time.Duration) error {
	return o.ask(ctx, exec(`UPDATE midturn_notifications SET sender = NULL, due = now() + $3::interval WHERE id = $1 AND tries = $2`, p.ID, p.Tries, pause))
}

func (o *outbox) Remove(ctx context.Context, p notify.Pending) error {
	return o.ask(ctx, exec(`DELETE FROM midturn_notifications WHERE id = $1`, p.ID))
}

func (o *outbox) Ready() <-chan struct{} { return o.bell }

func (o *outbox) ask(ctx context.Context, run statement) error {
	return o.store.ask(ctx, o.store.lease.Load(), run)
}

// Records reads in pages, the first of them short if it may be only for the session's spec.
func (o *outbox) Records(ctx context.Context, sessionID string, from int) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		size := pageRows
		if from == 0 {
			size = 2
		}
		for at := from; ; size = pageRows {
			var rows []row
			err := o.ask(ctx, collect(`
				WITH s AS (SELECT key FROM midturn_sessions WHERE id = $1)
				SELECT -1 AS at, 0 AS n, ''::bytea AS data WHERE pg_is_in_recovery() UNION ALL (SELECT at, n, data FROM midturn_records WHERE key = (SELECT key FROM s) AND at + n > $2
					AND at >= (SELECT max(at) FROM midturn_records WHERE key = (SELECT key FROM s) AND at <= $2)
				ORDER BY at LIMIT $3) ORDER BY at`, []any{sessionID, at, size}, &rows, pgx.RowToStructByPos[row]))
			if err == nil && len(rows) > 0 && rows[0].At < 0 { // one that lags would make it seem that the entry was never stored
				err = errReadOnly
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, r := range rows {
				next := r.At
				for line := range bytes.Lines(r.Data) {
					if next++; next > at && !yield(jsonx.TrimRecord(line), nil) {
						return
					}
				}
				at = r.At + r.N
			}
			if len(rows) < size {
				return
			}
		}
	}
}
