package pg

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// leastConnections leaves room for reads and claims beside the writers.
const leastConnections = writers + 6

// Access is what connections are for.
type Access int

const (
	// ReadWrite passes over standbys, and brings the schema up to date.
	ReadWrite Access = iota
	// ReadOnly changes nothing.
	ReadOnly
)

// Connect opens a database for work that holds no lease, and so can wait longer than a replica.
func Connect(ctx context.Context, url string, access Access, log *slog.Logger) (*DB, error) {
	from, _, err := newSource(url, log)
	if err != nil {
		return nil, err
	}
	return from.connect(ctx, access, log)
}

func (s source) connect(ctx context.Context, access Access, log *slog.Logger) (*DB, error) {
	db := newDB(s, access, 1, timing{silence: 15 * time.Second, retryFor: time.Minute}, log)
	err := db.conns.CreateResource(ctx)
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		err = migrate(ctx, db, access)
	case errors.Is(err, errReadOnly), errors.Is(err, pgconn.ErrPrimaryConnection), errors.Is(err, pgconn.ErrReadWriteConnection):
		err = fmt.Errorf("cannot use the database: %w: name its primary in the URL, and check target_session_attrs there", err)
	case refused && (refusal.Code == "53300" || refusal.Code == "57P03"): // no free connection; starting or stopping
		err = fmt.Errorf("the database takes no connection now: %s: try again later", refusal.Message)
	case refused:
		err = fmt.Errorf("the database refused: %s: check the user, the password, the database's name and the parameters in its URL", refusal.Message)
	default:
		err = fmt.Errorf("cannot reach the database: %w: start it, or check the host and the port in its URL", err)
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// warnOfLosses says what the server's settings take from the promise.
func warnOfLosses(ctx context.Context, db *DB, log *slog.Logger) error {
	var commit, fsync, standbys string
	err := db.do(ctx, scan(`SELECT current_setting('synchronous_commit'), current_setting('fsync'), current_setting('synchronous_standby_names')`,
		nil, &commit, &fsync, &standbys))
	if err == nil && (commit == "off" || fsync == "off") {
		log.Warn("the database acknowledges before it has written, so its crash loses acknowledged inputs: turn synchronous_commit and fsync on")
	}
	if err == nil && (standbys == "" || commit == "local") {
		log.Warn("the database has no synchronous standby, so a failover would lose acknowledged inputs: set synchronous_standby_names, or never fail over")
	}
	return err
}
