package pg

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// changes lead from one version of the schema to the next. They only add, so that older replicas
// work on during a deploy; one that cannot must raise oldest_reader. None that is released may change.
var changes = []string{`
	CREATE TABLE midturn_replicas (
		id      text PRIMARY KEY, -- a new one for each lease
		url     text NOT NULL,
		secret  text NOT NULL,
		expires timestamptz NOT NULL,
		retired boolean NOT NULL DEFAULT false
	);
	CREATE TABLE midturn_sessions (
		key      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
		id       text COLLATE "C" NOT NULL UNIQUE,
		owner    text,
		epoch    bigint NOT NULL DEFAULT 0,
		count    bigint NOT NULL DEFAULT 0,
		due      boolean NOT NULL DEFAULT false, -- it has no owner, and its run was cut off
		-- The rest repeats what the records say, for listings. Text from outside is bytes, since it may hold NUL.
		cwd      bytea NOT NULL DEFAULT '',
		meta     bytea,
		running  boolean NOT NULL DEFAULT false,
		waiting  boolean NOT NULL DEFAULT false,
		stopped  text NOT NULL DEFAULT '',
		error    bytea NOT NULL DEFAULT '',
		modified timestamptz NOT NULL DEFAULT now()
	) WITH (fillfactor = 70);
	CREATE INDEX ON midturn_sessions (owner) WHERE owner IS NOT NULL;
	CREATE INDEX ON midturn_sessions (key) WHERE due;
	CREATE INDEX ON midturn_sessions (id) WHERE waiting;
	CREATE TABLE midturn_records (
		key  bigint,
		at   bigint,
		n    integer NOT NULL, -- 0 for the torn end of a file that was imported
		data bytea NOT NULL,   -- n JSON Lines
		PRIMARY KEY (key, at)
	);
	-- Adds a piece to each of some sessions, and returns the keys of those that took theirs. It is a function so that it
	-- is planned once, also behind a pooler; the settings keep that plan right however small the tables were then.
	CREATE FUNCTION midturn_append(bigint[], bigint[], bigint[], integer[], bytea[], bytea[], bytea[], bytea[], boolean[], boolean[], text[])
	RETURNS bigint[] LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $f$
	DECLARE keys bigint[];
	BEGIN
		WITH taken AS (
			UPDATE midturn_sessions s SET count = b.at + b.n, cwd = coalesce(b.cwd, s.cwd), meta = coalesce(b.meta, s.meta),
				running = b.running, waiting = b.waiting, stopped = b.stopped, error = b.error, modified = now()
			FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) AS b(key, epoch, at, n, data, cwd, meta, error, running, waiting, stopped)
			WHERE s.key = ANY ($1) AND s.key = b.key
				AND s.epoch = b.epoch -- the fence. The position alone is none, since the old owner may write first
				AND s.count IN (b.at, b.at + b.n) -- the second for a piece that is sent again, since its reply was lost
			RETURNING s.key, b.at, b.n, b.data
		), added AS (
			INSERT INTO midturn_records AS r SELECT * FROM taken
			ON CONFLICT (key, at) DO UPDATE SET n = excluded.n, data = excluded.data WHERE r.n = 0
		)
		SELECT ARRAY(SELECT key FROM taken ORDER BY key) INTO keys;
		RETURN keys;
	END $f$;`,
	// A table that is published takes no UPDATE without an identity.
	`ALTER TABLE midturn_version REPLICA IDENTITY FULL;`,
	// Children: see children.go. The database deletes them, so that they also go when an older replica deletes their root.
	`ALTER TABLE midturn_sessions ADD parent bigint REFERENCES midturn_sessions ON DELETE CASCADE;
	CREATE INDEX ON midturn_sessions (parent) WHERE parent IS NOT NULL;
	CREATE FUNCTION midturn_forget() RETURNS trigger LANGUAGE plpgsql AS $f$
	BEGIN
		DELETE FROM midturn_records WHERE key = OLD.key;
		RETURN NULL;
	END $f$;
	CREATE TRIGGER midturn_forget AFTER DELETE ON midturn_sessions FOR EACH ROW WHEN (OLD.parent IS NOT NULL) EXECUTE FUNCTION midturn_forget();
	CREATE OR REPLACE FUNCTION midturn_append(bigint[], bigint[], bigint[], integer[], bytea[], bytea[], bytea[], bytea[], boolean[], boolean[], text[])
	RETURNS bigint[] LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $f$
	DECLARE keys bigint[];
	BEGIN
		WITH taken AS (
			UPDATE midturn_sessions s SET count = b.at + b.n, cwd = coalesce(b.cwd, s.cwd), meta = coalesce(b.meta, s.meta),
				running = b.running, waiting = b.waiting, stopped = b.stopped, error = b.error, modified = now()
			FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) AS b(key, epoch, at, n, data, cwd, meta, error, running, waiting, stopped)
			WHERE s.key = ANY ($1) AND s.key = b.key AND s.epoch = b.epoch AND s.count IN (b.at, b.at + b.n)
				AND (s.parent IS NULL OR b.epoch = (SELECT epoch FROM midturn_sessions WHERE id = split_part(s.id, '~', 1))) -- the root's fence
			RETURNING s.key, b.at, b.n, b.data
		), added AS (
			INSERT INTO midturn_records AS r SELECT * FROM taken
			ON CONFLICT (key, at) DO UPDATE SET n = excluded.n, data = excluded.data WHERE r.n = 0
		)
		SELECT ARRAY(SELECT key FROM taken ORDER BY key) INTO keys;
		RETURN keys;
	END $f$;`,
	// Owners and titles. The column "owner" is a replica, so a spec's is "tenant". Older replicas go on with the function of 11 arguments.
	`ALTER TABLE midturn_sessions ADD tenant bytea, ADD title bytea;
	CREATE INDEX ON midturn_sessions (tenant, id) WHERE tenant IS NOT NULL;
	CREATE FUNCTION midturn_append(bigint[], bigint[], bigint[], integer[], bytea[], bytea[], bytea[], bytea[], boolean[], boolean[], text[], bytea[], bytea[])
	RETURNS bigint[] LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $f$
	DECLARE keys bigint[];
	BEGIN
		WITH taken AS (
			UPDATE midturn_sessions s SET count = b.at + b.n, cwd = coalesce(b.cwd, s.cwd), meta = coalesce(b.meta, s.meta),
				tenant = coalesce(b.tenant, s.tenant), title = coalesce(b.title, s.title),
				running = b.running, waiting = b.waiting, stopped = b.stopped, error = b.error, modified = now()
			FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13) AS b(key, epoch, at, n, data, cwd, meta, error, running, waiting, stopped, tenant, title)
			WHERE s.key = ANY ($1) AND s.key = b.key AND s.epoch = b.epoch AND s.count IN (b.at, b.at + b.n)
				AND (s.parent IS NULL OR b.epoch = (SELECT epoch FROM midturn_sessions WHERE id = split_part(s.id, '~', 1))) -- the root's fence
			RETURNING s.key, b.at, b.n, b.data
		), added AS (
			INSERT INTO midturn_records AS r SELECT * FROM taken
			ON CONFLICT (key, at) DO UPDATE SET n = excluded.n, data = excluded.data WHERE r.n = 0
		)
		SELECT ARRAY(SELECT key FROM taken ORDER BY key) INTO keys;
		RETURN keys;
	END $f$;`,
	// Notifications: see outbox.go.
	`CREATE TABLE midturn_notifications (
		id     text COLLATE "C" PRIMARY KEY,
		key    bigint NOT NULL REFERENCES midturn_sessions ON DELETE CASCADE,
		since  bigint NOT NULL,
		tries  integer NOT NULL DEFAULT 0,
		due    timestamptz NOT NULL DEFAULT now(),
		sender text -- the replica whose try is under way
	);
	CREATE INDEX ON midturn_notifications (key);
	CREATE INDEX ON midturn_notifications (due) WHERE tries = 0;
	CREATE INDEX ON midturn_notifications (due) WHERE tries > 0;`,
	// Browsers' logins: see logins.go.
	`CREATE TABLE midturn_logins (
		id       text PRIMARY KEY,
		hash     text NOT NULL UNIQUE, -- of the code, and once that is redeemed of the token
		redeemed boolean NOT NULL DEFAULT false,
		agent    text NOT NULL DEFAULT '',
		created  timestamptz NOT NULL DEFAULT now(),
		expires  timestamptz NOT NULL
	);`,
	// Names, and the asks that waiting does not tell of. Older replicas go on with the function of 13 arguments.
	`ALTER TABLE midturn_sessions ADD name bytea, ADD asks boolean NOT NULL DEFAULT false;
	CREATE FUNCTION midturn_append(bigint[], bigint[], bigint[], integer[], bytea[], bytea[], bytea[], bytea[], boolean[], boolean[], text[], bytea[], bytea[], bytea[], boolean[])
	RETURNS bigint[] LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $f$
	DECLARE keys bigint[] := midturn_append($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13);
	BEGIN
		UPDATE midturn_sessions s SET name = coalesce(b.name, s.name), asks = b.asks FROM unnest($1, $14, $15) AS b(key, name, asks)
		WHERE s.key = ANY (keys) AND s.key = b.key AND (b.name IS NOT NULL OR b.asks <> s.asks);
		RETURN keys;
	END $f$;`,
	// Checkpoints: see checkpoint.go. Neither column is compressed, so that a part of ids can be read alone.
	`ALTER TABLE midturn_sessions ADD checkpointed boolean NOT NULL DEFAULT false;
	CREATE TABLE midturn_checkpoints (
		key     bigint PRIMARY KEY REFERENCES midturn_sessions ON DELETE CASCADE,
		records bigint NOT NULL,
		state   bytea NOT NULL,
		ids     bytea,
		title   bytea,
		name    bytea
	);
	ALTER TABLE midturn_checkpoints ALTER state SET STORAGE EXTERNAL, ALTER ids SET STORAGE EXTERNAL;`,
}

// schemaLock is any number, the same for all replicas.
const schemaLock = 0x6d69647475726e

// schemaPatience is how long a migration waits for a table before it tries again, since every replica's statements wait behind it.
// It is above the default deadlock_timeout, after which autovacuum gives way.
const schemaPatience = "1500ms"

// migrate brings the schema up to date. If it is, no right to change it is needed.
func migrate(ctx context.Context, db *DB, access Access) error {
	var current, oldestReader int
	err := db.do(ctx, scan(`SELECT current, oldest_reader FROM midturn_version`, nil, &current, &oldestReader))
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch empty := refused && refusal.Code == "42P01"; { // no such table
	case empty && access == ReadOnly:
		return errors.New("the database has none of midturn's tables: check its name in the URL")
	case err != nil && !empty:
		return fmt.Errorf("cannot read the version of the database's schema: %w", err)
	case oldestReader > len(changes):
		return fmt.Errorf("the database's schema has version %d, and this midturn knows only %d: upgrade it", current, len(changes))
	case current >= len(changes) || access == ReadOnly:
		return nil
	}
	// One message is one transaction, in the middle of which no replica can freeze. It must see what was done while it waited for the lock.
	script := fmt.Appendf(nil, `SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
		SELECT pg_advisory_xact_lock(%d);
		SET LOCAL lock_timeout = '%s';
		CREATE TABLE IF NOT EXISTS midturn_version AS SELECT 0 AS current, 1 AS oldest_reader;`, schemaLock, schemaPatience)
	for i, change := range changes {
		script = fmt.Appendf(script, "DO $$ BEGIN IF (SELECT current FROM midturn_version) <= %d THEN %s END IF; END $$;", i, change)
	}
	script = fmt.Appendf(script, `UPDATE midturn_version SET current = %d WHERE current < %[1]d`, len(changes))
	err = db.do(ctx, exec(string(script), pgx.QueryExecModeSimpleProtocol))
	switch refusal, refused = errors.AsType[*pgconn.PgError](err); {
	case refused && refusal.Code == "55P03": // a lock
		return errors.New("cannot change midturn's tables while a backup or another long transaction uses them: start again once that has ended")
	case err != nil:
		return fmt.Errorf("cannot make or change midturn's tables: %w: start once as a user of the database who may create tables, and owns those that exist", err)
	}
	return nil
}
