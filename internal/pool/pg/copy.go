package pg

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/pool"
	"github.com/midturn/midturn/internal/pool/files"
	"github.com/midturn/midturn/journal"
)

// Import copies the session files in a folder into the database, byte for byte, and returns how many were new.
// It passes over a session that the database has already, unless that begins otherwise.
func Import(ctx context.Context, db *DB, dir string) (copied int, _ error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return 0, fmt.Errorf("%w: name the folder that serve logs as \"sessions\"", err)
	}
	var failures []error
	for _, entry := range entries {
		if entry.IsDir() || !strings.EqualFold(filepath.Ext(entry.Name()), ".jsonl") {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		switch isNew, err := importFile(ctx, db, path); {
		case ctx.Err() != nil:
			return copied, context.Cause(ctx)
		case err != nil:
			failures = append(failures, fmt.Errorf("%s: %w", path, err))
		case isNew:
			copied++
		}
	}
	return copied, errors.Join(failures...)
}

// rowBytes is about how much of a file one row takes.
const rowBytes = 64 << 10

// imported is a session's file as rows.
type imported struct {
	id       string
	whole    []byte
	pieces   []piece
	count    int
	run      transcript.Summary
	modified time.Time
}

// readFile holds the file's lock, so that no session that is in use is copied.
func readFile(ctx context.Context, path string) (*imported, error) {
	skim, err := transcript.OpenSkim(path)
	if err != nil {
		return nil, err
	}
	f := &imported{id: skim.Header.ID, modified: skim.Modified, pieces: []piece{{}}}
	if err := cmp.Or(skim.Close(), pool.CheckID(f.id)); err != nil {
		return nil, err
	}
	file, err := journal.OpenFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if f.whole, err = os.ReadFile(path); err != nil {
		return nil, err
	}
	rest := f.whole
	for record, err := range file.Read(ctx, journal.ReadRequest{}) {
		if err != nil {
			return nil, err
		}
		if f.count > 1 && len(f.pieces[len(f.pieces)-1].data) > rowBytes {
			f.pieces = append(f.pieces, piece{at: f.count})
		}
		p := &f.pieces[len(f.pieces)-1]
		length := cmp.Or(bytes.IndexByte(rest, '\n')+1, len(rest))
		p.add(record, &f.run, f.id)
		p.data = append(p.data, rest[:length]...)
		rest = rest[length:]
		f.count++
	}
	if len(rest) > 0 {
		f.pieces = append(f.pieces, piece{at: f.count, data: rest})
	}
	return f, nil
}

func importFile(ctx context.Context, db *DB, path string) (isNew bool, _ error) {
	f, err := readFile(ctx, path)
	if err != nil {
		return false, err
	}
	var at, n []int
	var data [][]byte
	for _, p := range f.pieces {
		at = append(at, p.at)
		n = append(n, p.n)
		data = append(data, p.data)
	}
	run := f.run
	first := f.pieces[0]
	due := run.Running && !run.Waiting || !run.Running && transcript.CutOff(run.Stopped)
	err = db.do(ctx, func(ctx context.Context, c *pgx.Conn) error {
		added, err := c.Exec(ctx, `
		WITH session AS (
			INSERT INTO midturn_sessions (id, count, due, cwd, meta, running, waiting, stopped, error, modified)
			VALUES ($1, $2, $3, coalesce($4, ''::bytea), $5, $6, $7, $8, $9, $10) ON CONFLICT (id) DO NOTHING RETURNING key
		)
		INSERT INTO midturn_records SELECT * FROM session, unnest($11::bigint[], $12::integer[], $13::bytea[])`,
			f.id, f.count, due, first.cwd, first.meta, run.Running, run.Waiting, asText(run.Stopped), []byte(run.Error), f.modified, at, n, data)
		isNew = added.RowsAffected() > 0
		return err
	})
	if err != nil || isNew {
		return isNew, err
	}
	stored, err := exportSession(ctx, db, f.id)
	if err == nil && !bytes.HasPrefix(stored, wholeLines(f.whole)) {
		err = fmt.Errorf("the database has another session with the id %q: delete one of the two", f.id)
	}
	return false, err
}

func wholeLines(file []byte) []byte { return file[:bytes.LastIndexByte(file, '\n')+1] }

// Export writes each session to a file in dir, named as serve names it, and returns how many there were.
// It replaces a file only with one that begins the same.
func Export(ctx context.Context, db *DB, dir string) (copied int, _ error) {
	folder := files.New(dir, files.Owner{})
	if err := folder.Start(ctx); err != nil {
		return 0, err
	}
	defer folder.Close()
	var ids []string
	err := db.do(ctx, collect(`SELECT id FROM midturn_sessions WHERE count > 0 ORDER BY id`, nil, &ids, pgx.RowTo[string]))
	failures := []error{err}
	for _, id := range ids {
		switch data, err := exportSession(ctx, db, id); {
		case errors.Is(err, pgx.ErrNoRows): // it has been deleted since
		case err != nil:
			return copied, err
		default:
			if err := writeFile(folder.Path(id), data); err != nil {
				failures = append(failures, err)
			} else {
				copied++
			}
		}
	}
	return copied, errors.Join(failures...)
}

// exportSession reads with one statement, and so sees one moment.
func exportSession(ctx context.Context, db *DB, id string) (file []byte, err error) {
	err = db.do(ctx, func(ctx context.Context, c *pgx.Conn) error {
		file = nil
		rows, _ := c.Query(ctx, `SELECT data FROM midturn_records WHERE key = (SELECT key FROM midturn_sessions WHERE id = $1) ORDER BY at`, id)
		var data []byte
		read, err := pgx.ForEachRow(rows, []any{&data}, func() error {
			if len(file) > 0 && file[len(file)-1] != '\n' { // as the last line of an imported file may be
				file = append(file, '\n')
			}
			file = append(file, data...)
			return nil
		})
		if err == nil && read.RowsAffected() == 0 {
			err = pgx.ErrNoRows
		}
		return err
	})
	return file, err
}

func writeFile(path string, data []byte) error {
	if old, err := os.ReadFile(path); err == nil && !bytes.HasPrefix(data, wholeLines(old)) {
		return fmt.Errorf("%s has what the database lacks: move it away, or export to an empty folder", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), "export-*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
