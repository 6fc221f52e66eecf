package pg

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/pool"
	"github.com/midturn/midturn/internal/pool/files"
	"github.com/midturn/midturn/journal"
)

// Import copies the session files in a folder into the database, byte for byte and with their children, and returns how many were new.
// It passes over a session that the database has already, unless that begins otherwise.
func Import(ctx context.Context, db *DB, dir string) (copied int, _ error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return 0, fmt.Errorf("%w: name the folder that serve logs as \"sessions\"", err)
	}
	var failures []error
	for _, entry := range slices.DeleteFunc(entries, isNoSession) {
		path := filepath.Join(dir, entry.Name())
		switch isNew, err := importTree(ctx, db, path); {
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

// readTree returns a session and then its descendants, each after its parent. Parent is the id of its own, if it has one.
// It holds the file's lock, so that no tree that is in use is copied.
func readTree(ctx context.Context, path, parent string) ([]*imported, error) {
	skim, err := transcript.OpenSkim(path)
	if err != nil {
		return nil, err
	}
	f := &imported{id: skim.Header.ID, modified: skim.Modified, pieces: []piece{{}}}
	if err := cmp.Or(skim.Close(), pool.CheckID(f.id)); err != nil {
		return nil, err
	}
	if child.Parent(f.id) != parent {
		return nil, fmt.Errorf("session %q is not in its place: a sub-agent's file is imported with its parent's, from the folder beside that", f.id)
	}
	file, err := journal.OpenFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := f.read(ctx, file); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(child.Folder(path))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	sessions := []*imported{f}
	for _, entry := range slices.DeleteFunc(entries, isNoSession) {
		below, err := readTree(ctx, filepath.Join(child.Folder(path), entry.Name()), f.id)
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // a crash came before its first record
			return nil, err
		}
		sessions = append(sessions, below...)
	}
	return sessions, nil
}

func isNoSession(entry fs.DirEntry) bool {
	return entry.IsDir() || !strings.EqualFold(filepath.Ext(entry.Name()), ".jsonl")
}

func (f *imported) read(ctx context.Context, file *journal.File) (err error) {
	if f.whole, err = os.ReadFile(file.Path()); err != nil {
		return err
	}
	rest := f.whole
	for record, err := range file.Read(ctx, journal.ReadRequest{}) {
		if err != nil {
			return err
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
	return nil
}

// importTree adds all of a tree or none.
func importTree(ctx context.Context, db *DB, path string) (isNew bool, _ error) {
	sessions, err := readTree(ctx, path, "")
	if err != nil {
		return false, err
	}
	root := sessions[0]
	mayGoOn := !root.run.Waiting || len(sessions) > 1 // a child may have had its answer
	due := root.run.Running && mayGoOn || !root.run.Running && transcript.CutOff(root.run.Stopped)
	err = db.do(ctx, func(ctx context.Context, c *pgx.Conn) error {
		return pgx.BeginFunc(ctx, c, func(tx pgx.Tx) (err error) {
			for _, f := range sessions {
				if isNew, err = f.insert(ctx, tx, due && f == root); err != nil || !isNew {
					break
				}
			}
			return err
		})
	})
	if err != nil || isNew {
		return isNew, err
	}
	contents, err := exportTree(ctx, db, root.id)
	if err != nil {
		return false, err
	}
	for _, f := range sessions {
		stored, kept := contents[f.id] // a child may have been deleted since
		if (kept || f == root) && !bytes.HasPrefix(stored, wholeLines(f.whole)) {
			return false, fmt.Errorf("the database has another session with the id %q: delete one of the two", f.id)
		}
	}
	return false, nil
}

func (f *imported) insert(ctx context.Context, tx pgx.Tx, due bool) (isNew bool, _ error) {
	var at, n []int
	var data [][]byte
	var name []byte
	for _, p := range f.pieces {
		if p.name != nil {
			name = p.name
		}
		at = append(at, p.at)
		n = append(n, p.n)
		data = append(data, p.data)
	}
	run := f.run
	first := f.pieces[0]
	added, err := tx.Exec(ctx, `
		WITH session AS (
			INSERT INTO midturn_sessions (id, count, due, cwd, meta, running, waiting, stopped, error, modified, parent, tenant, title, name, asks)
			VALUES ($1, $2, $3, coalesce($4, ''::bytea), $5, $6, $7, $8, $9, $10, (SELECT key FROM midturn_sessions WHERE id = $11), $15, $16, $17, $18)
			ON CONFLICT (id) DO NOTHING RETURNING key
		)
		INSERT INTO midturn_records SELECT * FROM session, unnest($12::bigint[], $13::integer[], $14::bytea[])`,
		f.id, f.count, due, first.cwd, first.meta, run.Running, run.Waiting, asText(run.Stopped), []byte(run.Error), f.modified, child.Parent(f.id), at, n, data, first.tenant, []byte(run.Title.Text),
		name, run.Asks && !run.Waiting)
	return added.RowsAffected() > 0, err
}

func wholeLines(file []byte) []byte { return file[:bytes.LastIndexByte(file, '\n')+1] }

// Export writes each session and its children to files in dir, named as serve names them, and returns how many there were.
// It replaces a file only with one that begins the same.
func Export(ctx context.Context, db *DB, dir string) (copied int, _ error) {
	folder := files.New(dir, files.Owner{})
	if err := folder.Start(ctx); err != nil {
		return 0, err
	}
	defer folder.Close()
	var ids []string // the statements name no column that an older schema lacks, since an export migrates nothing
	err := db.do(ctx, collect(`SELECT id FROM midturn_sessions WHERE count > 0 AND strpos(id, $1) = 0 ORDER BY id`, []any{child.Mark}, &ids, pgx.RowTo[string]))
	failures := []error{err}
	for _, id := range ids {
		switch contents, err := exportTree(ctx, db, id); {
		case err != nil:
			return copied, err
		case len(contents) == 0: // it has been deleted since
		default:
			if err := writeTree(folder, contents); err != nil {
				failures = append(failures, err)
			} else {
				copied++
			}
		}
	}
	return copied, errors.Join(failures...)
}

// exportTree returns the files of a session and its descendants, by id. It reads with one statement, and so sees one moment.
func exportTree(ctx context.Context, db *DB, root string) (contents map[string][]byte, err error) {
	err = db.do(ctx, func(ctx context.Context, c *pgx.Conn) error {
		contents = map[string][]byte{}
		rows, _ := c.Query(ctx, `SELECT id, data FROM midturn_sessions JOIN midturn_records USING (key) WHERE id = $1 OR id > $2 AND id < $2 || $3 ORDER BY id, at`,
			root, root+child.Mark, child.Mark) // the mark comes after every digit of a name
		var id string
		var data []byte
		_, err := pgx.ForEachRow(rows, []any{&id, &data}, func() error {
			file := contents[id]
			if len(file) > 0 && file[len(file)-1] != '\n' { // as the last line of an imported file may be
				file = append(file, '\n')
			}
			contents[id] = append(file, data...)
			return nil
		})
		return err
	})
	return contents, err
}

// writeTree writes no file unless it may write all, and a parent's only after those of its children.
func writeTree(folder *files.Store, contents map[string][]byte) error {
	ids := slices.Sorted(maps.Keys(contents))
	for _, id := range ids {
		switch old, err := os.ReadFile(folder.Path(id)); {
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("%w: move it away, or export to an empty folder", err)
		case !bytes.HasPrefix(contents[id], wholeLines(old)):
			return fmt.Errorf("%s has what the database lacks: move it away, or export to an empty folder", folder.Path(id))
		}
	}
	for _, id := range slices.Backward(ids) {
		if err := writeFile(folder.Path(id), contents[id]); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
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
