package pg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/puddle/v2"

	"github.com/midturn/midturn/internal/base/wait"
)

// retryPause is the least time before a statement is sent again.
const retryPause = 50 * time.Millisecond

// DB is some connections to a database. All statements go through it, and none waits for ever.
//
// It does without pgxpool, which keeps the place of a silent connection for 15 seconds,
// and has one password for all hosts.
type DB struct {
	conns *puddle.Pool[*conn]
	timing
	log *slog.Logger
}

// timing bounds a statement.
type timing struct {
	// silence is how long its connection may move no byte. The next try is on a new one, so it is only slow, and gets the rest of the time.
	silence time.Duration
	// retryFor is how long it is tried again.
	retryFor time.Duration
}

// lockTimeout, in milliseconds, has the server give up on a lock before we give up on the server. Then we know that nothing was stored.
func (t timing) lockTimeout() int64 { return t.silence.Milliseconds() / 2 }

func newDB(from source, access Access, size int32, t timing, log *slog.Logger) *DB {
	conns, err := puddle.NewPool(&puddle.Config[*conn]{
		Constructor: func(ctx context.Context) (*conn, error) { return from.dial(ctx, access) },
		Destructor:  (*conn).close,
		MaxSize:     size,
	})
	if err != nil {
		panic(err) // the size is at least 1
	}
	return &DB{conns, t, log}
}

// Close closes the connections.
func (db *DB) Close() { db.conns.Close() }

// statement makes one statement. It must bear being repeated, and arriving after its repetition.
type statement func(context.Context, *pgx.Conn) error

// exec is a statement that has no result.
func exec(sql string, args ...any) statement {
	return func(ctx context.Context, c *pgx.Conn) error {
		_, err := c.Exec(ctx, sql, args...)
		return err
	}
}

// scan is a statement that has one row.
func scan(sql string, args []any, into ...any) statement {
	return func(ctx context.Context, c *pgx.Conn) error { return c.QueryRow(ctx, sql, args...).Scan(into...) }
}

// collect is a statement that has any number of rows.
func collect[T any](sql string, args []any, into *[]T, read pgx.RowToFunc[T]) statement {
	return func(ctx context.Context, c *pgx.Conn) (err error) {
		rows, _ := c.Query(ctx, sql, args...)
		*into, err = pgx.CollectRows(rows, read)
		return err
	}
}

// failure is why a statement has no result.
type failure struct {
	error
	// refused says that the database has answered, and would answer the same again.
	refused bool
	// inDoubt says that a try had no answer. It may have had its effect, or may still.
	inDoubt bool
}

func (f *failure) Unwrap() error { return f.error }

var (
	errSilent       = errors.New("the database did not answer")
	errNoConnection = errors.New("no connection to the database was made or came free")
)

// do makes a statement until it is answered, its time is up or ctx ends. What the database or
// the network did wrong is a [*failure]; the statement's own errors, such as [pgx.ErrNoRows], are not.
func (db *DB) do(ctx context.Context, run statement) error {
	end := time.Now().Add(db.retryFor)
	silence := db.silence
	var last *failure
	for pause := retryPause; ; pause = max(retryPause, min(2*pause, db.silence/4)) {
		err := db.try(ctx, silence, run)
		f, failed := errors.AsType[*failure](err)
		if !failed {
			return err
		}
		if last != nil {
			f.inDoubt = f.inDoubt || last.inDoubt
			if ctx.Err() != nil { // which is all that this try says
				f.error = last.error
			}
		}
		last = f
		if f.refused && !f.inDoubt || time.Now().After(end) || !wait.Sleep(ctx, pause) {
			return f
		}
		if errors.Is(f, errSilent) {
			silence = max(db.silence, time.Until(end))
		}
	}
}

// try makes a statement once.
func (db *DB) try(ctx context.Context, silence time.Duration, run statement) error {
	brief, cancel := context.WithTimeout(ctx, db.silence)
	held, err := db.conns.Acquire(brief) // a connection that is being made is not given up, and serves a later try
	cancel()
	if err != nil {
		if errors.Is(brief.Err(), context.DeadlineExceeded) {
			err = errNoConnection
		}
		return &failure{error: err}
	}
	c := held.Value()
	err = c.watch(ctx, silence, run)
	kind := kindOf(err, c.IsClosed())
	if kind == lost || kind == readOnly {
		held.Destroy()
		if ctx.Err() == nil {
			db.conns.Reset() // the others lead the same way
			db.log.Warn("a connection to the database has failed, and is replaced", "error", err)
		}
	} else {
		held.Release()
	}
	if kind == answered {
		return err
	}
	return &failure{error: err, refused: kind == refused, inDoubt: kind == lost}
}

// watch makes a statement, and breaks it off when the connection falls silent.
func (c *conn) watch(ctx context.Context, silence time.Duration, run statement) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(silence, func() { cancel(fmt.Errorf("%w within %v", errSilent, silence.Round(time.Millisecond))) })
	defer timer.Stop()
	c.onTraffic.Store(new(func() { timer.Reset(silence) }))
	defer c.onTraffic.Store(nil)
	err := run(ctx, c.Conn)
	if errors.Is(err, context.Canceled) || pgconn.Timeout(err) || err != nil && c.IsClosed() && ctx.Err() != nil {
		c.close() // pgx keeps it open if it had sent nothing yet
		return cmp.Or(context.Cause(ctx), err)
	}
	return err
}

// kind is what became of one try.
type kind int

const (
	answered kind = iota
	// lost means that the connection is, and that nobody knows of the statement.
	lost
	// The others have had no effect.
	readOnly
	collided
	refused
)

// kindOf follows PostgreSQL's manual, "PostgreSQL Error Codes".
func kindOf(err error, closed bool) kind {
	refusal, fromServer := errors.AsType[*pgconn.PgError](err)
	switch {
	case err != nil && closed: // as after any FATAL or PANIC
		return lost
	case !fromServer:
		return answered
	}
	switch code := refusal.Code; {
	case strings.HasPrefix(code, "08"), strings.HasPrefix(code, "57P"), code == "40003": // a pooler has lost the server; a shutdown; "completion unknown"
		return lost
	case code == "25006":
		return readOnly
	case strings.HasPrefix(code, "40"), strings.HasPrefix(code, "57"), code == "55P03", code == "53300": // a deadlock; a cancel; a lock; no free connection
		return collided
	}
	return refused // such as for a lack of disk or memory (53), a limit (54) or a fault of the disk (58)
}
