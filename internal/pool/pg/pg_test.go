package pg

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/pool"
	"github.com/midturn/midturn/internal/pool/files"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/testkit/pgtest"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/journal/journaltest"
)

func start(t *testing.T, db interface{ URL() string }) *Store {
	return startAt(t, db.URL(), time.Hour, io.Discard)
}

func startAt(t *testing.T, url string, lease time.Duration, log io.Writer) *Store {
	return started(t, openAt(t, url, lease, log))
}

func openAt(t *testing.T, url string, lease time.Duration, log io.Writer) *Store {
	s, err := Open(t.Context(), Config{URL: url, Advertise: "http://127.0.0.1:1", Lease: lease, Log: slog.New(slog.NewTextHandler(log, nil))})
	testkit.Must(t, err)
	return s
}

func started(t *testing.T, s *Store) *Store {
	testkit.Must(t, s.Start(context.Background()))
	t.Cleanup(func() { testkit.Must(t, s.Close()) })
	return s
}

func claim(t *testing.T, s *Store, id string) *pool.Claim {
	c, err := s.Claim(t.Context(), id, true)
	testkit.Must(t, err)
	return c
}

func read(t *testing.T, j journal.Journal) (text string) {
	for record, err := range j.Read(t.Context(), journal.ReadRequest{}) {
		testkit.Must(t, err)
		text += string(record) + "|"
	}
	return text
}

func add(t *testing.T, j journal.Journal, at int, record string) error {
	return j.Append(t.Context(), journal.AppendRequest{At: at, Records: [][]byte{[]byte(record)}, Sync: true})
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %#v\nwant %#v", got, want)
	}
}

func TestTheContractOfAJournal(t *testing.T) {
	t.Parallel()
	s := start(t, pgtest.Start(t))
	journaltest.Run(t, func(t *testing.T) func() journal.Journal {
		return func() journal.Journal { return claim(t, s, t.Name()).Journal }
	})
}

func TestTheOldOwnerIsFencedOffEvenIfItWritesFirst(t *testing.T) {
	t.Parallel()
	db := pgtest.Start(t)
	first, second := start(t, db), start(t, db)
	old := claim(t, first, "a")
	_, err := second.Claim(t.Context(), "a", true)
	equal(t, wire.CodeOf(err), wire.Moved)
	lapse(db, first)
	heir := claim(t, second, "a")

	equal(t, errors.Is(add(t, old.Journal, 0, `"late"`), journal.ErrStale), true)
	equal(t, errors.Is(old.Release(t.Context(), true), journal.ErrStale), true)
	testkit.Must(t, add(t, heir.Journal, 0, `"heir"`))
	equal(t, read(t, heir.Journal), `"heir"|`)
}

func TestFilesGoInAndOutByteForByte(t *testing.T) {
	t.Parallel()
	s, in, out := start(t, pgtest.Start(t)), t.TempDir(), t.TempDir()
	file := func(id, rest string) string {
		first, err := transcript.FirstRecords(id, "/work", jsonx.Raw(`{"meta":7}`))
		testkit.Must(t, err)
		return string(bytes.Join(first, []byte("\n"))) + rest
	}
	contents := map[string]string{
		"long": file("long", strings.Repeat("\n\""+strings.Repeat("x", 40<<10)+`"`, 9)+"\n"),
		"crlf": "\uFEFF" + file("crlf", "\r\n\r\n{}\r\n"), "a:torn": file("a:torn", "\n{\"type\":\x00\x00"), "unended": file("unended", ""),
		"cut": file("cut", "\n"+`{"type":"custom","id":"1","customType":"midturn","data":{"v":1,"sessionId":"cut","op":"start"}}`+"\n"),
	}
	for id, content := range contents {
		testkit.WriteFile(t, filepath.Join(in, files.Name(id)), content)
	}
	copies := func(do func(context.Context, *DB, string) (int, error), dir, want string) {
		t.Helper()
		if got := fmt.Sprint(do(t.Context(), s.db, dir)); !regexp.MustCompile(want).MatchString(got) {
			t.Fatalf("got %s\nwant %s", got, want)
		}
	}
	compare := func() {
		t.Helper()
		copies(Export, out, "^5 <nil>")
		for id, content := range contents {
			equal(t, testkit.ReadFile(t, filepath.Join(out, files.Name(id))), content)
		}
	}
	copies(Import, in, "^5 <nil>")
	compare()
	list, err := s.List(t.Context(), wire.Page{After: "crlf", Limit: 1})
	equal(t, fmt.Sprintf("%s %s %s %s %v", list[0].ID, list[0].Cwd, list[0].Meta, list[0].Stopped, err), "cut /work 7 crashed <nil>")
	due, _, err := s.Due(t.Context(), nil, false)
	equal(t, fmt.Sprint(due, err), "[cut] <nil>")
	equal(t, strings.Count(read(t, claim(t, s, "long").Journal), "|"), 11)

	for _, id := range []string{"a:torn", "unended"} {
		testkit.Must(t, add(t, claim(t, s, id).Journal, 2, "{}"))
		contents[id] = strings.TrimSuffix(contents[id], "\n{\"type\":\x00\x00") + "\n{}\n"
	}
	compare()
	copies(Import, in, "^0 <nil>")

	testkit.WriteFile(t, filepath.Join(in, files.Name("cut")), contents["cut"]+"{}\n")
	testkit.WriteFile(t, filepath.Join(in, "notes.jsonl"), "no session\n")
	copies(Import, in, `(?s)^0 .*another session with the id "cut".*notes.jsonl`)
	copies(Export, in, "^4 .*has what the database lacks")
}

func TestAnExportReplacesNoFileThatItCannotRead(t *testing.T) {
	t.Parallel()
	s, out := start(t, pgtest.Start(t)), t.TempDir()
	testkit.Must(t, add(t, claim(t, s, "a").Journal, 0, "{}"))
	path := filepath.Join(out, files.Name("a"))
	testkit.Must(t, os.Symlink(path, path)) // which not even root can read
	copied, err := Export(t.Context(), s.db, out)
	equal(t, copied, 0)
	has(t, "the export", fmt.Sprint(err), path)
}
