package pg

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// connectTimeout is how long one address gets to let us in, unless the URL says.
const connectTimeout = 5 * time.Second

// source is how to reach a database: a URL or keyword/value string as libpq takes it. It is read
// anew for each connection, and with it the files of passwords, services and certificates.
type source struct {
	text string
	// password is set if PGPASSWORD was, which a server then takes out of its environment.
	password string
	// connections is pool_max_conns.
	connections int32
	// unused names the parameters that have no effect.
	unused []string
}

func newSource(text string) (*source, error) {
	if strings.TrimSpace(text) == "" {
		return nil, unreadable(errors.New("it is empty"))
	}
	s := &source{text: text, connections: leastConnections}
	cfg, err := connString(text).with("port", "").parse()
	if err != nil {
		return nil, err
	}
	if os.Getenv("PGPASSWORD") != "" {
		s.password = cfg.Password
	}
	given := takeParams(cfg.RuntimeParams)
	s.unused = given.among(withoutEffect)
	if most := given["pool_max_conns"]; most != "" {
		n, err := strconv.ParseInt(most, 10, 32)
		if err != nil || n < 1 {
			return nil, unreadable(errors.New("pool_max_conns is no number above 0"))
		}
		s.connections = int32(n)
	}
	_, err = s.hosts()
	return s, err
}

// Passwords returns those that a database's URL, the environment or the password file give now.
func Passwords(url string) (passwords []string) {
	hosts, _ := (&source{text: url}).hosts() // Open says what is wrong with it
	for _, host := range hosts {
		passwords = append(passwords, host.Password)
	}
	return passwords
}

// hosts returns a configuration for each host, in the order in which to try them.
// Pgx would give all of them the first one's password.
func (s *source) hosts() ([]*pgx.ConnConfig, error) {
	text := connString(s.text)
	cfg, err := text.with("port", "").parse() // the ports may be those of hostaddr, which pgx does not know
	if err != nil {
		return nil, err
	}
	given := takeParams(cfg.RuntimeParams)
	if cfg.Database == "" {
		text = text.with("dbname", cfg.User) // as the password file names it
	}
	if strings.HasPrefix(given["requiressl"], "1") && (cfg.TLSConfig == nil || allowsPlain(cfg)) {
		text = text.with("sslmode", "require")
	}
	addresses := strings.Split(given["hostaddr"], ",")
	if network, _ := pgconn.NetworkAddress(cfg.Host, cfg.Port); given["hostaddr"] != "" && network == "unix" { // so no host is named
		text = text.with("host", given["hostaddr"])
	}
	if cfg, err = text.with("sslmode", "disable").parse(); err != nil { // which lists each host once
		return nil, err
	}
	listed := append([]*pgconn.FallbackConfig{{Host: cfg.Host, Port: cfg.Port}}, cfg.Fallbacks...)
	if given["hostaddr"] == "" {
		addresses = make([]string, len(listed))
	}
	if len(addresses) != len(listed) {
		return nil, unreadable(fmt.Errorf("it has %d values of host, and %d of hostaddr", len(listed), len(addresses)))
	}
	hosts := make([]*pgx.ConnConfig, len(listed))
	for i, at := range listed {
		host, err := text.with("host", at.Host).with("port", fmt.Sprint(at.Port)).parse()
		if err != nil {
			return nil, err
		}
		if err := takeParams(host.RuntimeParams).apply(&host.Config, addresses[i]); err != nil {
			return nil, fmt.Errorf("the database's URL cannot be used: %w", err)
		}
		host.Password = cmp.Or(s.password, host.Password)
		host.ConnectTimeout = cmp.Or(host.ConnectTimeout, connectTimeout)
		// Named statements belong to one server connection, and a pooler may give us another each time.
		host.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
		hosts[i] = host
	}
	if given["load_balance_hosts"] == "random" {
		rand.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	}
	return hosts, nil
}

// allowsPlain reports whether a connection may do without TLS once that has failed.
func allowsPlain(cfg *pgx.ConnConfig) bool {
	return len(cfg.Fallbacks) > 0 && cfg.Fallbacks[0].TLSConfig == nil
}

// connString is a URL, or keywords with their values.
type connString string

// with overrides a parameter, since the last mention of one counts.
func (c connString) with(key, value string) connString {
	text := string(c)
	if !strings.HasPrefix(text, "postgres://") && !strings.HasPrefix(text, "postgresql://") {
		if regexp.MustCompile(`(^|\s)\w+\s*=\s*$`).MatchString(text) { // an empty value, which would swallow what follows
			text += "''"
		}
		return connString(fmt.Sprintf("%s %s='%s'", text, key, strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value)))
	}
	_, rest, _ := strings.Cut(text, "://")
	if i := strings.IndexAny(rest, "@/"); i >= 0 && rest[i] == '@' { // a password may hold a question mark
		rest = rest[i:]
	}
	switch {
	case !strings.Contains(rest, "?"):
		text += "?"
	case !strings.HasSuffix(rest, "?") && !strings.HasSuffix(rest, "&"):
		text += "&"
	}
	return connString(text + key + "=" + strings.ReplaceAll(url.QueryEscape(value), "+", "%20"))
}

func (c connString) parse() (*pgx.ConnConfig, error) {
	cfg, err := pgx.ParseConfig(string(c))
	failure, failed := errors.AsType[*pgconn.ParseConfigError](err)
	if !failed {
		return cfg, err
	}
	// Pgx quotes the string, and of bad syntax a part of it. Either may hold the password.
	failure.ConnString = ""
	why := strings.TrimPrefix(failure.Error(), "cannot parse ``: ")
	if strings.HasPrefix(why, "failed to parse as") {
		why = "its syntax is wrong"
	}
	return nil, unreadable(errors.New(why))
}

func unreadable(why error) error {
	return fmt.Errorf("the database's URL cannot be read: %w: write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, with @ : / # and %% in the password as %%40 and so on, and check its parameters and the files that they name", why)
}
