package pg

import (
	"context"
	"errors"
	"iter"

	"github.com/jackc/pgx/v5"

	"github.com/midturn/midturn/internal/base/shelf"
	"github.com/midturn/midturn/internal/base/wait"
	"github.com/midturn/midturn/internal/core/transcript"
)

// A stored record never changes, so a checkpoint is never stale. Its row also has the title and the
// name that a claim would have found in the records which it now passes over: see [sessionJournal.findLabels].

var _ shelf.Shelf = (*sessionJournal)(nil)

// ReadState asks only for a checkpoint that is known to be there.
func (j *sessionJournal) ReadState(ctx context.Context) (state []byte) {
	if !j.checkpointed.Load() {
		return nil
	}
	var records int
	var title, name []byte
	err := j.store.ask(ctx, j.lease, scan(`SELECT records, state, title, name FROM midturn_checkpoints WHERE key = $1`, []any{j.key}, &records, &state, &title, &name))
	if err != nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if title != nil && !j.run.Title.Found {
		j.run.Title = transcript.Title{Text: string(title), Found: true}
	}
	if records > j.read {
		j.read = records
		j.readName = name
	}
	return state
}

func (j *sessionJournal) ReadIDs(ctx context.Context, offset, size int) (ids []byte, _ error) {
	err := j.store.ask(ctx, j.lease, scan(`SELECT substr(ids, $2, $3) FROM midturn_checkpoints WHERE key = $1`, []any{j.key, offset + 1, size}, &ids))
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return ids, err
}

func (j *sessionJournal) ReadAfter(ctx context.Context, records int) iter.Seq2[[]byte, error] {
	return j.readFrom(ctx, records)
}

// replaceCheckpoint has the fence of an append.
const replaceCheckpoint = `WITH owned AS (UPDATE midturn_sessions SET checkpointed = true WHERE key = $1 AND epoch = $2 AND count >= $3 RETURNING key)
	INSERT INTO midturn_checkpoints AS c (key, records, state, ids, title, name) SELECT key, $3, $4, $5, $6, $7 FROM owned
	ON CONFLICT (key) DO UPDATE SET records = excluded.records, state = excluded.state, ids = excluded.ids, title = excluded.title, name = excluded.name
	WHERE c.records <= excluded.records`

// Replace first waits until the database has the records that are covered.
func (j *sessionJournal) Replace(ctx context.Context, c shelf.Checkpoint) error {
	for stored := false; !stored; {
		j.mu.Lock()
		stored = j.stored >= c.Records
		j.mu.Unlock()
		if err := j.Check(); err != nil {
			return err
		}
		if !stored && !wait.Sleep(ctx, sendDelay) {
			return context.Cause(ctx)
		}
	}
	title, name := j.readLabels()
	j.checkpointed.Store(true)
	return j.store.ask(ctx, j.lease, exec(replaceCheckpoint, j.key, j.epoch, c.Records, c.State, c.IDs, title, name))
}
