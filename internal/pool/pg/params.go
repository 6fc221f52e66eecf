package pg

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// params are the parameters of a connection that pgx does not know. It would send them
// to the server as settings, which refuses them.
type params map[string]string

// What becomes of them. Libpq's manual has the names, under "Parameter Key Words".
var (
	// inEnvironment are applied, and may also be given as PGHOSTADDR, PGSSLMINPROTOCOLVERSION and so on.
	inEnvironment = []string{
		"hostaddr", "load_balance_hosts", "requiressl", "requirepeer", "gssencmode",
		"sslcrl", "sslcrldir", "ssl_min_protocol_version", "ssl_max_protocol_version",
	}
	alsoApplied = []string{"fallback_application_name", "pool_max_conns"}
	// withoutEffect promise no safety, and tune what midturn does in its own way or not at all.
	withoutEffect = []string{
		"keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout",
		"client_encoding", "sslcompression", "sslkeylogfile", "gsslib", "gssdelegation",
		"pool_min_conns", "pool_min_idle_conns", "pool_max_conn_lifetime", "pool_max_conn_lifetime_jitter",
		"pool_max_conn_idle_time", "pool_health_check_period", "pool_ping_timeout",
	}
	// otherLogins are refused.
	otherLogins = []string{"oauth_issuer", "oauth_client_id", "oauth_client_secret", "oauth_scope", "scram_client_key", "scram_server_key"}
)

// takeParams takes them out of the settings for the server.
func takeParams(settings map[string]string) params {
	p := params{}
	for _, key := range inEnvironment {
		p[key] = os.Getenv("PG" + strings.ToUpper(strings.ReplaceAll(key, "_", "")))
	}
	for _, key := range slices.Concat(inEnvironment, alsoApplied, withoutEffect, otherLogins) {
		if value, given := settings[key]; given {
			p[key] = value
			delete(settings, key)
		}
	}
	return p
}

// among returns those of the keys that have a value.
func (p params) among(keys []string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return p[key] == "" })
}

// isLocal reports whether the host is a socket: in a folder, or in Linux's abstract namespace.
func (h host) isLocal() bool { return filepath.IsAbs(h.Host) || strings.HasPrefix(h.Host, "@") }

// connectTimeout is how long one address gets to let us in, unless the URL says.
const connectTimeout = 5 * time.Second

// apply completes the host's configuration.
func (h host) apply() error {
	address := h.params["hostaddr"]
	switch logins := h.among(otherLogins); {
	case len(logins) > 0:
		return fmt.Errorf("midturn cannot log in with %s: give a password or a client certificate", logins[0])
	case h.params["gssencmode"] == "require" && !h.isLocal():
		return errors.New("midturn has no GSSAPI encryption: give sslmode=verify-full in place of gssencmode=require")
	case h.params["requirepeer"] != "" && h.isLocal():
		return errors.New("midturn cannot check requirepeer: leave it out, and keep the socket in a folder that only the server may write")
	case address != "" && net.ParseIP(address) == nil:
		return errors.New("hostaddr is no IP address: give a name as host")
	}
	h.RuntimeParams["application_name"] = cmp.Or(h.RuntimeParams["application_name"], h.params["fallback_application_name"], "midturn")
	h.ConnectTimeout = cmp.Or(h.ConnectTimeout, connectTimeout)
	// Named statements belong to one server connection, and a pooler may give us another each time.
	h.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	if strings.HasPrefix(h.Host, "@") {
		address = h.Host
		h.TLSConfig = nil
		h.Fallbacks = nil
		h.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", fmt.Sprintf("%s/.s.PGSQL.%d", h.Host, h.Port))
		}
	}
	if address != "" {
		h.LookupFunc = func(context.Context, string) ([]string, error) { return []string{address}, nil }
	}
	err := h.restrict(h.TLSConfig)
	for _, fallback := range h.Fallbacks {
		err = cmp.Or(err, h.restrict(fallback.TLSConfig))
	}
	return err
}

// restrict narrows what TLS accepts. Without TLS, cfg is nil.
func (p params) restrict(cfg *tls.Config) error {
	if cfg == nil {
		return nil
	}
	versions := map[string]uint16{"": 0, "tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11, "tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13}
	for key, bound := range map[string]*uint16{"ssl_min_protocol_version": &cfg.MinVersion, "ssl_max_protocol_version": &cfg.MaxVersion} {
		version, known := versions[strings.ToLower(p[key])]
		if !known {
			return fmt.Errorf("%s is no version of TLS: write TLSv1.2 or TLSv1.3", key)
		}
		*bound = version
	}
	lists, err := p.revocations()
	cfg.VerifyConnection = func(state tls.ConnectionState) error { return checkRevoked(state.PeerCertificates, lists) }
	return err
}

// revocations reads the lists of revoked certificates. As in libpq, a file that is missing has none.
func (p params) revocations() (lists []*x509.RevocationList, _ error) {
	paths := []string{p["sslcrl"]}
	if dir := p["sslcrldir"]; dir != "" {
		names, _ := fs.Glob(os.DirFS(dir), "*.r[0-9]*") // as openssl rehash names them
		for _, name := range names {
			paths = append(paths, filepath.Join(dir, name))
		}
	} else if home, err := os.UserHomeDir(); err == nil {
		paths[0] = cmp.Or(paths[0], filepath.Join(home, ".postgresql", "root.crl"))
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && len(p.among([]string{"sslcrl", "sslcrldir"})) > 0 {
			return nil, fmt.Errorf("%w: check sslcrl and sslcrldir", err)
		}
		for len(bytes.TrimSpace(data)) > 0 {
			der := data
			data = nil
			if block, rest := pem.Decode(der); block != nil {
				der = block.Bytes
				data = rest
			}
			list, err := x509.ParseRevocationList(der)
			if err != nil {
				return nil, fmt.Errorf("%s is no list of revoked certificates (%w): check sslcrl and sslcrldir", path, err)
			}
			lists = append(lists, list)
		}
	}
	return lists, nil
}

func checkRevoked(chain []*x509.Certificate, lists []*x509.RevocationList) error {
	for _, cert := range chain {
		isCert := func(entry x509.RevocationListEntry) bool { return entry.SerialNumber.Cmp(cert.SerialNumber) == 0 }
		for _, list := range lists {
			if bytes.Equal(list.RawIssuer, cert.RawIssuer) && slices.ContainsFunc(list.RevokedCertificateEntries, isCert) {
				return fmt.Errorf("the certificate of %s is revoked", cert.Subject)
			}
		}
	}
	return nil
}
