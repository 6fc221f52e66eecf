package pgtest

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/midturn/midturn/internal/testkit"
)

// Refuse makes each insert of records fail with a condition, such as "disk_full", until mend is called.
func (s *Server) Refuse(condition string) (mend func()) {
	s.t.Helper()
	s.Exec(fmt.Sprintf(`CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE %s; END $$;
		CREATE TRIGGER refuse BEFORE INSERT ON midturn_records FOR EACH ROW EXECUTE FUNCTION refuse()`, condition))
	return func() { s.Exec(`DROP FUNCTION refuse CASCADE`) }
}

// Lock keeps everyone from writing to a table, until mend is called.
func (s *Server) Lock(table string) (mend func()) {
	s.t.Helper()
	return s.Begin("LOCK " + table + " IN EXCLUSIVE MODE")
}

// Begin runs statements in a transaction that stays open.
func (s *Server) Begin(sql string) (commit func()) {
	s.t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, s.URL())
	testkit.Must(s.t, err)
	_, err = conn.Exec(ctx, "BEGIN; "+sql)
	testkit.Must(s.t, err)
	return func() {
		_, err := conn.Exec(ctx, "COMMIT")
		testkit.Must(s.t, errors.Join(err, conn.Close(ctx)))
	}
}

// AddUser adds one who has all rights, and must give a password.
func (s *Server) AddUser(name, password string) {
	s.t.Helper()
	s.Exec(fmt.Sprintf(`CREATE ROLE %s SUPERUSER LOGIN PASSWORD '%s'`, name, password))
	rules := filepath.Join(s.folder, "pg_hba.conf")
	testkit.WriteFile(s.t, rules, fmt.Sprintf("host all %s all scram-sha-256\n%s", name, testkit.ReadFile(s.t, rules)))
	s.Exec(`SELECT pg_reload_conf()`)
	testkit.Eventually(s.t, "the password to be needed", func() bool {
		return execute(strings.Replace(s.URL(), "postgres@", name+":wrong@", 1), "SELECT") != nil
	})
}

// Standby starts a hot standby of the server.
func (s *Server) Standby() *Server {
	s.t.Helper()
	standby := &Server{t: s.t, bin: s.bin, folder: Folder(s.t), Address: FreeAddress(s.t), settings: s.settings}
	testkit.Start(s.t, standby.command("pg_basebackup", "--write-recovery-conf", "--no-sync", "--checkpoint=fast", "--dbname="+s.URL())).Exits(0)
	standby.Restart()
	s.t.Cleanup(standby.Crash)
	return standby
}

// AwaitStandby returns once the server's one standby has all that was committed, and each commit waits for it.
func (s *Server) AwaitStandby() {
	s.t.Helper()
	s.Exec(`ALTER SYSTEM SET synchronous_standby_names = '*'`)
	s.Exec(`SELECT pg_reload_conf()`)
	testkit.Eventually(s.t, "a synchronous standby", func() bool {
		return execute(s.URL(), `SELECT 1 / count(*) FROM pg_stat_replication WHERE sync_state = 'sync'`) == nil
	})
	s.Exec(`CHECKPOINT`) // the checkpointer is who tells the others to wait
	s.Exec(`CREATE TABLE awaited (); DROP TABLE awaited`)
}

// Promote makes a standby the primary.
func (s *Server) Promote() {
	s.t.Helper()
	s.Exec(`SELECT 1 / pg_promote()::int`)
}
