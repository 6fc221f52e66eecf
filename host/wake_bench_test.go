//go:build linux

package host_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/host"
	"github.com/midturn/midturn/internal/pool/files"
	"github.com/midturn/midturn/internal/pool/pg"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/testkit/pgtest"
	"github.com/midturn/midturn/llm/llmtest"
)

// agedFile returns a session of so many messages, of which a compaction has left 20. They are inputs with ids, calls, results and answers.
func agedFile(messages int) []byte {
	file := bytes.NewBufferString(`{"type":"session","version":3,"id":"a","timestamp":"2026-01-05T09:30:00.000Z","cwd":"/"}` + "\n")
	n := 0
	add := func(format string, args ...any) {
		n++
		fmt.Fprintf(file, `{"id":"e%d","parentId":"e%d","timestamp":"2026-01-05T09:30:00.000Z",%s}`+"\n", n, n-1, fmt.Sprintf(format, args...))
	}
	text := `"content":[{"type":"text","text":"` + strings.Repeat("word ", 60) + `"}]`
	for i := range messages / 4 {
		add(`"type":"message","message":{"role":"user","inputId":"input-%d",%s}`, i, text)
		add(`"type":"message","message":{"role":"assistant","stopReason":"toolUse","content":[{"type":"toolCall","id":"call-%d","name":"read","arguments":{}}]}`, i)
		add(`"type":"message","message":{"role":"toolResult","toolCallId":"call-%d","toolName":"read",%s}`, i, text)
		add(`"type":"message","message":{"role":"assistant","stopReason":"stop","inReplyTo":["input-%d"],%s}`, i, text)
	}
	add(`"type":"compaction","summary":"in short","firstKeptEntryId":"e%d"`, n-19)
	return file.Bytes()
}

// BenchmarkWake opens a session with a long history behind a compaction, and looks a new id up, as an input does.
func BenchmarkWake(b *testing.B) {
	for _, kind := range []string{"files", "postgres"} {
		for _, messages := range []int{20_000, 200_000} {
			b.Run(fmt.Sprint(kind, "/", messages), func(b *testing.B) {
				dir := b.TempDir()
				testkit.Must(b, os.WriteFile(filepath.Join(dir, files.Name("a")), agedFile(messages), 0o600))
				testkit.Must(b, os.WriteFile(filepath.Join(dir, files.Name("b")), bytes.Replace(agedFile(20), []byte(`"a"`), []byte(`"b"`), 1), 0o600))
				sessions := host.Files(dir)
				if kind == "postgres" {
					sessions = imported(b, dir)
				}
				benchmarkWake(b, sessions)
			})
		}
	}
}

func imported(b *testing.B, dir string) host.Store {
	url := pgtest.Start(b).URL()
	db, err := pg.Connect(b.Context(), url, pg.ReadWrite, quiet)
	testkit.Must(b, err)
	defer db.Close()
	testkit.Must(b, errOf(pg.Import(b.Context(), db, dir)))
	return inDatabase(url, time.Minute)(b, "http://127.0.0.1:1")
}

// benchmarkWake has the two sessions evict each other.
func benchmarkWake(b *testing.B, sessions host.Store) {
	ctx := b.Context()
	var opened *midturn.Session
	h, err := host.New(ctx, host.Config{Store: sessions, MaxSessions: 1, Logger: quiet, Open: func(ctx context.Context, o host.OpenRequest) (s *midturn.Session, err error) {
		opened, err = o.Open(ctx, midturn.Config{Model: llmtest.Script()})
		return opened, err
	}})
	testkit.Must(b, err)
	defer func() { testkit.Must(b, h.Shutdown(ctx)) }()
	testkit.Must(b, errOf(h.State(ctx, "a"))) // which makes the checkpoint
	testkit.Must(b, errOf(h.State(ctx, "b")))
	b.ReportAllocs()
	var times []time.Duration
	for i := 0; b.Loop(); i++ {
		began := time.Now()
		testkit.Must(b, errOf(h.State(ctx, "a")))
		if _, known := opened.Lookup(fmt.Sprint("new-", i)); known {
			b.Fatal("a new id is known")
		}
		times = append(times, time.Since(began))
		testkit.Must(b, errOf(h.State(ctx, "b")))
	}
	reportMedian(b, times)
}
