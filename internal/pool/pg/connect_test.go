package pg

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"math/big"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/testkit/pgtest"
	"github.com/midturn/midturn/internal/wire"
)

// reach connects, and returns a setting of the connection, or else the error.
func reach(t *testing.T, url string, access Access, setting string) (value string) {
	db, err := Connect(t.Context(), url, access, slog.New(slog.DiscardHandler))
	if err != nil {
		return err.Error()
	}
	defer db.Close()
	testkit.Must(t, db.do(t.Context(), func(ctx context.Context, c *pgx.Conn) error {
		return c.QueryRow(ctx, `SELECT current_setting($1)`, setting).Scan(&value)
	}))
	return value
}

func portOf(address string) string { return address[strings.LastIndex(address, ":")+1:] }

func has(t *testing.T, of, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
		t.Errorf("%s\n got %s\nwant %s", of, got, want)
	}
}

func TestTheStringsThatPsqlTakes(t *testing.T) {
	t.Parallel()
	sockets, abstract := pgtest.Folder(t), "@midturn-"+rand.Text()
	folders := sockets
	if runtime.GOOS == "linux" {
		folders += "," + abstract
	} else {
		abstract = sockets
	}
	db := pgtest.Start(t, "unix_socket_directories="+folders)
	db.AddUser("app", "a?b c")
	services := filepath.Join(t.TempDir(), "services")
	testkit.WriteFile(t, services, "[main]\nhostaddr=127.0.0.1\nuser=postgres\nkeepalives=0\nport="+portOf(db.Address)+"\n")
	fill := strings.NewReplacer("PORT", portOf(db.Address), "DEAD", portOf(pgtest.FreeAddress(t)), "SOCKETS", sockets,
		"ESCAPED", url.QueryEscape(sockets), "ABSTRACT", abstract, "SERVICES", services).Replace
	const base = "postgresql://postgres@127.0.0.1:PORT"
	for text, want := range map[string]string{
		base:                                  "midturn",
		base + "/?":                           "midturn",
		base + "?application_name=a%20b&":     "a b",
		base + "?fallback_application_name=f": "f",
		base + "?options=-c%20geqo%3Doff&connect_timeout=0&client_encoding=auto&replication=false":                            "midturn",
		base + "?keepalives=1&keepalives_idle=30&keepalives_interval=5&keepalives_count=3&tcp_user_timeout=9000":              "midturn",
		base + "?gssencmode=disable&gsslib=gssapi&krbsrvname=postgres&sslcompression=0&requirepeer=postgres&requiressl=0":     "midturn",
		base + "?sslcrl=/missing&sslcrldir=/missing&ssl_min_protocol_version=TLSv1.2&channel_binding=prefer&pool_max_conns=1": "midturn",
		"postgres://app:a?b%20c@127.0.0.1:PORT/postgres":                                                                      "midturn",
		"postgres://postgres@127.0.0.1:DEAD,127.0.0.1:PORT/postgres?load_balance_hosts=random":                                "midturn",
		"postgres://postgres@ESCAPED:PORT":                                             "midturn",
		"postgres:///postgres?host=SOCKETS&port=PORT&user=postgres&gssencmode=require": "midturn",
		"postgres://postgres@db.invalid:PORT?hostaddr=127.0.0.1":                       "midturn",
		"host = 127.0.0.1 port=PORT user=app dbname=postgres password='a?b c'":         "midturn",
		"hostaddr=127.0.0.1,127.0.0.1 port=DEAD,PORT user=postgres password=":          "midturn",
		"host=ABSTRACT port=PORT user=postgres":                                        "midturn",
		"service=main servicefile=SERVICES":                                            "midturn",

		base + "?requiressl=1": "server refused TLS",
		base + "?sslmode=require&sslnegotiation=direct&sslcertmode=require&channel_binding=require": "cannot reach",
		base + "?sslrootcert=system":                               "server refused TLS",
		base + "?gssencmode=require":                               "no GSSAPI encryption",
		base + "?oauth_issuer=x":                                   "cannot log in with oauth_issuer",
		base + "?ssl_max_protocol_version=SSLv3":                   "no version of TLS",
		base + "?hostaddr=127.0.0.1,127.0.0.1":                     "1 values of host, and 2 of hostaddr",
		base + "?pool_max_conns=0":                                 "pool_max_conns",
		base + "?misspelt=1":                                       `"misspelt"`,
		"host=SOCKETS port=PORT requirepeer=postgres":              "cannot check requirepeer",
		"postgres://u:hunter2@127.0.0.1:PORT?sslrootcert=/missing": "/missing",
		"postgres://u:x@127.0.0.1:PORT/db?hunter2":                 "syntax",
		"host=127.0.0.1 password=x hunter2 user=u":                 "syntax",
	} {
		got := reach(t, fill(text), ReadWrite, "application_name")
		if has(t, text, got, want); want == "midturn" {
			equal(t, got, want)
		}
	}
}

func TestThePrimaryIsFoundAmongTheHostsWithItsOwnPassword(t *testing.T) {
	t.Parallel()
	primary := pgtest.Start(t)
	primary.AddUser("app", "first")
	primary.Exec(`CREATE DATABASE app`)
	passfile := filepath.Join(t.TempDir(), "pgpass")
	at := func(hosts ...string) string {
		return "postgres://app@" + strings.Join(hosts, ",") + "?sslmode=disable&connect_timeout=3600&passfile=" + url.QueryEscape(passfile)
	}
	store := func(password string) {
		testkit.WriteFile(t, passfile, fmt.Sprintf("127.0.0.1:%s:app:app:%s\n", portOf(primary.Address), password))
	}
	store("first")
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer silent.Close()
	s := startAt(t, at(silent.Addr().String(), primary.Address), time.Hour, io.Discard)
	j := claim(t, s, "a").Journal

	store("second")
	primary.Exec(`ALTER ROLE app PASSWORD 'second'`)
	primary.Exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'app'`)
	testkit.Must(t, add(t, j, 0, "1"))

	standby := primary.Standby()
	both := "postgres://postgres@" + standby.Address + "," + primary.Address + "/app?target_session_attrs="
	for _, attrs := range []string{"any", "read-write", "primary", "prefer-standby"} {
		has(t, attrs, reach(t, both+attrs, ReadWrite, "port"), portOf(primary.Address))
	}
	for _, attrs := range []string{"standby", "read-only"} {
		has(t, attrs, reach(t, both+attrs, ReadWrite, "port"), "name its primary")
		equal(t, reach(t, both+attrs, ReadOnly, "port"), portOf(standby.Address))
	}
}

func TestAPasswordOfTheEnvironmentOutlivesItsVariable(t *testing.T) {
	t.Setenv("PGPASSWORD", "word")
	from, _, err := newSource("host=127.0.0.1", slog.Default())
	testkit.Must(t, err)
	t.Setenv("PGPASSWORD", "")
	hosts, err := from.hosts()
	testkit.Must(t, err)
	equal(t, hosts[0].Password, "word")
}

func TestThePassphraseOfAKeyIsASecretThatOutlivesItsVariable(t *testing.T) {
	t.Setenv("PGSSLPASSWORD", "phrase")
	from, _, err := newSource("host=127.0.0.1", slog.Default())
	testkit.Must(t, err)
	has(t, "the source", string(from), "sslpassword='phrase'")
	equal(t, slices.Contains(Passwords("host=127.0.0.1"), "phrase"), true)
}

func TestAParameterWithoutEffectIsWarnedOf(t *testing.T) {
	log := new(logBook)
	_, _, err := newSource("host=127.0.0.1 keepalives_idle=30", slog.New(slog.NewTextHandler(log, nil)))
	testkit.Must(t, err)
	log.await(t, "no effect", "keepalives_idle")
}

func TestTLSIsAsStrictAsTheURLSays(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(name, kind string, der []byte, err error) string {
		testkit.Must(t, err)
		path := filepath.Join(dir, name)
		testkit.Must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	public, private, err := ed25519.GenerateKey(nil)
	testkit.Must(t, err)
	cert := &x509.Certificate{
		SerialNumber: big.NewInt(7), Subject: pkix.Name{CommonName: "db"}, DNSNames: []string{"db.invalid"}, NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign | x509.KeyUsageDigitalSignature, SubjectKeyId: []byte{1},
	}
	der, err := x509.CreateCertificate(rand.Reader, cert, cert, public, private)
	root := write("root.crt", "CERTIFICATE", der, err)
	der, err = x509.MarshalPKCS8PrivateKey(private)
	key := write("key", "PRIVATE KEY", der, err)
	revoke := func(name string, serial int64) string {
		entry := x509.RevocationListEntry{SerialNumber: big.NewInt(serial), RevocationTime: time.Now()}
		list := &x509.RevocationList{Number: big.NewInt(1), NextUpdate: cert.NotAfter, RevokedCertificateEntries: []x509.RevocationListEntry{entry}}
		der, err := x509.CreateRevocationList(rand.Reader, list, cert, private)
		return write(name, "X509 CRL", der, err)
	}
	db := pgtest.Start(t, "ssl_max_protocol_version=TLSv1.2")
	db.UseTLS(testkit.ReadFile(t, root), testkit.ReadFile(t, key))
	base := fmt.Sprintf("host=db.invalid hostaddr=127.0.0.1 port=%s user=postgres sslmode=verify-full sslrootcert='%s' ", portOf(db.Address), root)
	for more, want := range map[string]string{
		"sslcrl=" + revoke("other", 8):     "midturn",
		"sslcrl=" + revoke("0abc.r0", 7):   "is revoked",
		"sslcrldir=" + dir:                 "is revoked",
		"sslcrl=" + key:                    "no list of revoked certificates",
		"host=other.invalid":               "not other.invalid",
		"ssl_min_protocol_version=TLSv1.3": "protocol version",
	} {
		got := reach(t, base+more, ReadWrite, "application_name")
		if has(t, more, got, want); want == "midturn" {
			equal(t, got, want)
		}
	}
}

// The dump is of the release whose schema has version 1.
func TestTheSchemaOfVersion1IsMigratedUnderARunningReplica(t *testing.T) {
	t.Parallel()
	db := pgtest.Start(t)
	db.Exec(testkit.ReadFile(t, "../../../testdata/released/500d30c/database.sql"))
	db.Exec(`CREATE PUBLICATION everything FOR ALL TABLES`)
	old := unmigrated(t, db)
	db.Exec(fmt.Sprintf(`UPDATE midturn_sessions SET owner = '%s', epoch = epoch + 1 WHERE id = 'done'`, old.lease.Load().id)) // its claim
	var before string
	testkit.Must(t, old.db.do(t.Context(), scan(`SELECT string_agg(translate(convert_from(data, 'UTF8'), E'\n', '|'), '' ORDER BY at)
		FROM midturn_records JOIN midturn_sessions USING (key) WHERE id = 'done'`, nil, &before)))
	records := count(t, old, `SELECT count FROM midturn_sessions WHERE id = 'done'`)
	equal(t, reach(t, db.URL(), ReadOnly, "application_name"), "midturn")
	const version = `SELECT 10 * current + oldest_reader FROM midturn_version`
	equal(t, count(t, old, version), 11)

	equal(t, fmt.Sprint(Export(t.Context(), old.db, t.TempDir())), "3 <nil>")

	s := start(t, db)
	equal(t, count(t, old, version), 10*len(changes)+1)
	testkit.Must(t, s.Logins().Add(t.Context(), "id", "code"))
	equal(t, fmt.Sprint(s.Logins().Redeem(t.Context(), "code", "token", "")), "true <nil>")
	// This is the statement with which that release appends.
	db.Exec(fmt.Sprintf(`SELECT midturn_append(ARRAY[key], ARRAY[epoch], '{%d}', '{1}', ARRAY[E'{}\n'::bytea], '{NULL}', '{NULL}', '{""}', '{f}', '{f}', '{done}')
		FROM midturn_sessions WHERE id = 'done'`, records))
	testkit.Must(t, old.Close())
	j := claim(t, s, "done").Journal
	equal(t, read(t, j), before+"{}|")
	equal(t, count(t, s, `SELECT count(*) FROM midturn_sessions`), 3)
	testkit.Must(t, add(t, childOf(t, j, elder), 0, "{}"))
}

func TestAMigrationThatWaitsForALongReaderLetsTheOthersWrite(t *testing.T) {
	t.Parallel()
	db := pgtest.Start(t)
	db.Exec(testkit.ReadFile(t, "../../../testdata/released/500d30c/database.sql"))
	old := unmigrated(t, db)
	letGo := sync.OnceFunc(db.Begin(`SELECT FROM midturn_sessions`))
	var migration sync.WaitGroup
	defer migration.Wait()
	defer letGo()
	migration.Go(func() { reach(t, db.URL(), ReadWrite, "application_name") })
	awaitWaiting(t, old, 1)
	db.Exec(`SET lock_timeout = '8s'; UPDATE midturn_sessions SET modified = now()`) // an append gives up after a lease
	letGo()
	migration.Wait()
	equal(t, count(t, old, `SELECT current FROM midturn_version`), len(changes))
}

func TestASessionOfSchema1IsListedWithItsTitleAndNameOnceItHasBeenRead(t *testing.T) {
	t.Parallel()
	s := start(t, pgtest.Start(t))
	c := claim(t, s, "a")
	for at, record := range []string{"{}", "{}", op("a", `"op":"accept","inputId":"k","state":"queued","text":"Hello"`), `{"type":"session_info","name":"Mine"}`} {
		testkit.Must(t, add(t, c.Journal, at, record))
	}
	testkit.Must(t, c.Release(t.Context(), false))
	testkit.Must(t, s.db.do(t.Context(), exec(`UPDATE midturn_sessions SET title = NULL, name = NULL`)))

	c = claim(t, s, "a")
	read(t, c.Journal)
	testkit.Must(t, c.Release(t.Context(), false))
	list, err := s.List(t.Context(), wire.Page{})
	testkit.Must(t, err)
	equal(t, list[0].Title+" "+list[0].Name, "Hello Mine")
}

func TestTheTablesAreMadeInADatabaseThatPublishesAll(t *testing.T) {
	t.Parallel()
	db := pgtest.Start(t)
	db.Exec(`CREATE PUBLICATION everything FOR ALL TABLES`)
	c := claim(t, start(t, db), "a")
	testkit.Must(t, add(t, c.Journal, 0, "1"))
	testkit.Must(t, c.Release(t.Context(), true))
}

func TestAReplicaWorksBehindPgBouncer(t *testing.T) {
	t.Parallel()
	db := pgtest.Start(t)
	s := startAt(t, db.Pooled(), time.Hour, io.Discard)
	j := claim(t, s, "a").Journal
	mend := db.Refuse("disk_full")
	has(t, "an append", fmt.Sprint(add(t, j, 0, `"refused"`)), "disk_full")
	mend()
	testkit.Eventually(t, "health", func() bool { return s.Health() == nil })
	db.Crash()
	db.Restart()
	testkit.Must(t, add(t, j, 0, "1"))
	equal(t, read(t, j), "1|")
}

func TestTwoReplicasMigrateAtOnce(t *testing.T) {
	t.Parallel()
	for isolation, since := range map[string]string{"read committed": changes[1] + `UPDATE midturn_version SET current = 2`, "serializable": ""} {
		db := pgtest.Start(t, "default_transaction_isolation="+isolation)
		db.Exec(testkit.ReadFile(t, "../../../testdata/released/500d30c/database.sql"))
		db.Exec(since)
		old := unmigrated(t, db)
		letGo := db.Begin(fmt.Sprintf(`SELECT pg_advisory_xact_lock(%d)`, schemaLock))
		var both sync.WaitGroup
		for range 2 {
			both.Go(func() { has(t, isolation, reach(t, db.URL(), ReadWrite, "transaction_isolation"), isolation) })
		}
		awaitWaiting(t, old, 2)
		letGo()
		both.Wait()
		equal(t, count(t, old, `SELECT current FROM midturn_version`), len(changes))
	}
}

// unmigrated starts a replica that leaves the schema as it is.
func unmigrated(t *testing.T, db *pgtest.Server) *Store {
	return started(t, newStore(Config{Advertise: "http://127.0.0.1:1", Lease: time.Hour, Log: slog.New(slog.DiscardHandler)}, source(db.URL()), leastConnections))
}

func TestSecretFiles(t *testing.T) {
	for url, want := range map[string]string{
		"postgres://db/x?sslrootcert=/ca&passfile=/run/my%20pass&sslkey=key": "/run/my pass|key",
		"host=db servicefile = '/my services' passfile=/100%25 sslkey=''":    "/my services|/100%25",
	} {
		equal(t, strings.Join(SecretFiles(url), "|"), want)
	}
}
