package pg

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// danglingKey is an empty value at the end of keywords, which would swallow what follows.
var danglingKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|\s)\w+\s*=\s*$`) })

// source is how to reach a database: a URL or keyword/value string as libpq takes it. It is read
// anew for each connection, and with it the files of passwords, services and certificates.
type source string

// host is how to reach one of its servers.
type host struct {
	*pgx.ConnConfig
	params
}

// newSource checks a source, and also returns its pool_max_conns.
func newSource(text string, log *slog.Logger) (_ source, connections int32, _ error) {
	if strings.TrimSpace(text) == "" {
		return "", 0, unreadable(errors.New("it is empty"))
	}
	s := source(text)
	hosts, err := s.hosts()
	if err != nil {
		return "", 0, err
	}
	first := hosts[0]
	most, err := strconv.ParseInt(cmp.Or(first.params["pool_max_conns"], fmt.Sprint(leastConnections)), 10, 32)
	if err != nil || most < 1 {
		return "", 0, unreadable(errors.New("pool_max_conns is no number above 0"))
	}
	if unused := first.among(withoutEffect); len(unused) > 0 {
		log.Warn("some parameters of the database's URL have no effect on midturn", "parameters", unused)
	}
	if os.Getenv("PGPASSWORD") != "" { // a server then takes both out of its environment
		s = s.with("password", first.Password)
	}
	if phrase := os.Getenv("PGSSLPASSWORD"); phrase != "" && !strings.Contains(text, "sslpassword") {
		s = s.with("sslpassword", phrase)
	}
	return s, int32(most), nil
}

// Passwords returns those that a database's URL, the environment or the password file give now.
func Passwords(url string) (passwords []string) {
	plain := source(url).with("sslmode", "disable").with("sslrootcert", "") // so that no certificate is read
	hosts, _ := plain.hosts()                                               // Open says what is wrong with it
	for _, host := range hosts {
		passwords = append(passwords, host.Password)
	}
	return append(passwords, os.Getenv("PGSSLPASSWORD"))
}

var secretFile = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[\s?&])(?:passfile|servicefile|sslkey)\s*=\s*(?:'([^']*)'|([^\s&]+))`)
})

// SecretFiles returns the files of passwords and keys that a database's URL names. Pgx reads them, and does not say which.
func SecretFiles(text string) (paths []string) {
	for _, match := range secretFile().FindAllStringSubmatch(text, -1) {
		path := match[1] + match[2]
		if plain, err := url.PathUnescape(path); err == nil && strings.Contains(text, "://") {
			path = plain
		}
		if path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// hosts reads the source once for each host, since pgx would give all of them the first one's password.
func (s source) hosts() (hosts []host, _ error) {
	first, err := s.with("port", "").parse() // the ports may be those of hostaddr, which pgx does not know
	if err != nil {
		return nil, err
	}
	if first.Database == "" {
		s = s.with("dbname", first.User) // as the password file names it
	}
	mayBePlain := first.TLSConfig == nil || len(first.Fallbacks) > 0 && first.Fallbacks[0].TLSConfig == nil
	if strings.HasPrefix(first.params["requiressl"], "1") && mayBePlain {
		s = s.with("sslmode", "require")
	}
	addresses := first.params["hostaddr"]
	if addresses != "" && first.isLocal() { // so no host is named
		s = s.with("host", addresses)
	}
	all, err := s.with("sslmode", "disable").parse() // which lists each host once
	if err != nil {
		return nil, err
	}
	listed := append([]*pgconn.FallbackConfig{{Host: all.Host, Port: all.Port}}, all.Fallbacks...)
	if n := strings.Count(addresses, ",") + 1; addresses != "" && n != len(listed) {
		return nil, unreadable(fmt.Errorf("it has %d values of host, and %d of hostaddr", len(listed), n))
	}
	for _, at := range listed {
		h, err := s.with("host", at.Host).with("port", fmt.Sprint(at.Port)).parse()
		if err != nil {
			return nil, err
		}
		h.params["hostaddr"], addresses, _ = strings.Cut(addresses, ",")
		if err := h.apply(); err != nil {
			return nil, fmt.Errorf("the database's URL cannot be used: %w", err)
		}
		hosts = append(hosts, h)
	}
	if first.params["load_balance_hosts"] == "random" {
		rand.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	}
	return hosts, nil
}

// with overrides a parameter, since the last mention of one counts.
func (s source) with(key, value string) source {
	text := string(s)
	if !strings.HasPrefix(text, "postgres://") && !strings.HasPrefix(text, "postgresql://") {
		if danglingKey().MatchString(text) {
			text += "''"
		}
		return source(fmt.Sprintf("%s %s='%s'", text, key, strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value)))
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
	return source(text + key + "=" + strings.ReplaceAll(url.QueryEscape(value), "+", "%20"))
}

func (s source) parse() (host, error) {
	cfg, err := pgx.ParseConfig(string(s))
	if err == nil {
		return host{cfg, takeParams(cfg.RuntimeParams)}, nil
	}
	// Pgx quotes the string, and of bad syntax a part of it. Either may hold the password.
	if failure, quotes := errors.AsType[*pgconn.ParseConfigError](err); quotes {
		failure.ConnString = ""
	}
	why := strings.TrimPrefix(err.Error(), "cannot parse ``: ")
	if strings.HasPrefix(why, "failed to parse as") {
		why = "its syntax is wrong"
	}
	return host{}, unreadable(errors.New(why))
}

func unreadable(why error) error {
	return fmt.Errorf("the database's URL cannot be read: %w: write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, with @ : / # and %% in the password as %%40 and so on, and check its parameters and the files that they name", why)
}
