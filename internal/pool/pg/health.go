package pg

import (
	"context"
	"fmt"
	"time"

	"github.com/midturn/midturn/internal/base/wait"
	"github.com/midturn/midturn/internal/wire"
)

// A load balancer sends nothing to a replica that is not healthy, so no input would show that the
// database works again. A replica therefore tries it with records of its own, which it rolls back.

const (
	// probePause is the longest time between two probes.
	probePause = time.Second
	// probe takes the locks and needs the rights of an append, and writes some rows of 1 KB.
	probe = `DO $$ BEGIN
		SET LOCAL lock_timeout = %d;
		UPDATE midturn_sessions SET count = count WHERE false;
		INSERT INTO midturn_records SELECT -pg_backend_pid(), at, 0, repeat('x', 1000)::bytea FROM generate_series(1, %d) at;
		RAISE SQLSTATE 'MT000';
	EXCEPTION WHEN SQLSTATE 'MT000' THEN END $$`
	// recoveryRows need pages of their own. A single row may fit into a gap of a database that is still full.
	recoveryRows = 32
)

// errFailing does not name the cause, since anyone may ask for a replica's health.
var errFailing = wire.Refusef(wire.Closed, "inputs cannot be stored: check that the database has room and takes connections. The log has the cause")

// Health fails while the replica has no lease, or the database takes no records.
func (s *Store) Health() error {
	if _, err := s.current(); err != nil || !s.failing.Load() {
		return err
	}
	return errFailing
}

// watchWrites probes the database until ctx ends.
func (s *Store) watchWrites(ctx context.Context) {
	for wait.Sleep(ctx, min(s.db.silence, probePause)) {
		l, err := s.current()
		if err != nil {
			continue
		}
		failing := s.failing.Load()
		rows := 1
		if failing {
			rows = recoveryRows
		}
		if err := s.db.do(l.ctx, exec(fmt.Sprintf(probe, s.db.lockTimeout(), rows))); err != nil {
			s.noteFailure(l, err)
		} else if failing {
			s.failing.Store(false)
			s.cfg.Log.Info("the database takes records again")
		}
	}
}

// noteFailure says that the database has not taken records. The end of a lease is logged with its own cause.
func (s *Store) noteFailure(l *lease, cause error) {
	if l.check() == nil && !s.failing.Swap(true) {
		s.cfg.Log.Error("the database takes no records, so new input is refused until it does", "error", cause)
	}
}
