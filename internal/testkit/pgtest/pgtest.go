// Package pgtest starts a real PostgreSQL for a test, on a free port of loopback.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/midturn/midturn/internal/testkit"
)

// Server is a database that runs until its test ends.
type Server struct {
	// Address is its host and port.
	Address string

	t           testing.TB
	bin, folder string
	settings    []string
	process     *testkit.Process
}

// Start starts a server with these settings, such as "fsync=on". Without PostgreSQL
// it skips the test, or fails it if MIDTURN_REQUIRE_POSTGRES is 1.
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	s := &Server{t: t, bin: Programs(t), folder: Folder(t), Address: FreeAddress(t), settings: settings}
	testkit.Start(t, s.command("initdb", "--no-sync", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C")).Exits(0)
	s.Restart()
	t.Cleanup(s.Crash) // which, unlike a kill, frees its shared memory
	return s
}

// Programs returns the folder of initdb and the others, or skips the test as [Start] does.
func Programs(t testing.TB) string {
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is valid
	for _, name := range append([]string{"initdb"}, debian...) {
		if path, err := exec.LookPath(name); err == nil {
			path, err = filepath.EvalSymlinks(path)
			testkit.Must(t, err)
			return filepath.Dir(path)
		}
	}
	const why = "initdb is not on PATH: install PostgreSQL to run this test"
	if os.Getenv("MIDTURN_REQUIRE_POSTGRES") == "1" {
		t.Fatal(why)
	}
	t.Skip(why)
	return ""
}

// FreeAddress returns one of loopback on which nobody listens. Its port is below
// those that the system hands out, so it stays free while its server restarts.
func FreeAddress(t testing.TB) string {
	for {
		port := 10000 + (os.Getpid()*97+int(taken.Add(1)))%20000
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			testkit.Must(t, listener.Close())
			return listener.Addr().String()
		}
	}
}

var taken atomic.Int64

func (s *Server) command(program string, args ...string) *exec.Cmd {
	return Unprivileged(exec.Command(filepath.Join(s.bin, program), append([]string{"-D", s.folder}, args...)...))
}

// URL returns that of the server's database.
func (s *Server) URL() string { return URL(s.Address) }

// URL returns that of the database of a server, or a proxy for one, at this address.
func URL(address string) string {
	return "postgres://postgres@" + address + "/postgres?sslmode=disable"
}

// Restart starts a server that has crashed, and waits until it answers.
func (s *Server) Restart() {
	s.t.Helper()
	_, port, _ := strings.Cut(s.Address, ":")
	// What is committed outlives a crash even with no fsync, since the system keeps running.
	args := []string{"-h", "127.0.0.1", "-p", port, "-k", s.folder, "-c", "fsync=off"}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	s.process = testkit.Start(s.t, s.command("postgres", args...))
	testkit.Eventually(s.t, "PostgreSQL to start", func() bool {
		select {
		case <-s.process.Done:
			s.t.Fatalf("PostgreSQL did not start:\n%s", s.process.Stderr())
		default:
		}
		return execute(s.URL(), "SELECT") == nil
	})
}

// Crash stops the server with no checkpoint and no word to its clients.
func (s *Server) Crash() {
	_ = s.process.Cmd.Process.Signal(syscall.SIGQUIT) // it may have crashed already
	testkit.Receive(s.t, "PostgreSQL to stop", s.process.Done)
}

// UseTLS restarts the server with a certificate and its key, both in PEM.
func (s *Server) UseTLS(certificate, key string) {
	s.t.Helper()
	for name, text := range map[string]string{"server.crt": certificate, "server.key": key} {
		path := filepath.Join(s.folder, name)
		testkit.Must(s.t, errors.Join(os.WriteFile(path, []byte(text), 0o600), handOver(path)))
	}
	s.Crash()
	s.settings = append(s.settings, "ssl=on")
	s.Restart()
}

// Remove frees the disk of a server that has crashed.
func (s *Server) Remove() { testkit.Must(s.t, os.RemoveAll(s.folder)) }

// Exec runs statements.
func (s *Server) Exec(sql string) {
	s.t.Helper()
	testkit.Must(s.t, execute(s.URL(), sql))
}

func execute(url, sql string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, sql)
	return errors.Join(err, conn.Close(ctx))
}

// Folder returns an empty folder for an [Unprivileged] command.
func Folder(t testing.TB) string {
	folder := testkit.TempDir(t)
	testkit.Must(t, handOver(folder))
	return folder
}
