package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/wire"
)

// guarded lets in only requests with the token, and none that a foreign page sent.
func guarded(token string, next http.Handler) http.Handler {
	want := sha256.Sum256([]byte(token)) // compared as hashes, so that not even the length shows
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(strings.TrimSpace(given)))
		known := strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(got[:], want[:]) == 1
		if !known {
			w.Header().Set("Connection", "close") // a stranger keeps no connection, and no body is read
		}
		switch {
		case isForeign(r):
			httpapi.Refuse(w, wire.Refusef(wire.Forbidden, "requests from foreign web pages are refused: call the server from your back end, with no Origin header"))
		case !known && r.URL.Path != httpapi.HealthPath:
			w.Header().Set("WWW-Authenticate", "Bearer")
			httpapi.Refuse(w, wire.Refusef(wire.Unauthorized, "the token is missing or wrong: send the header Authorization: Bearer TOKEN"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isForeign is stricter than the host's own guard, which lets a page read, and takes any
// Host header for ours. A page's DNS can point its own name here, but not localhost or an address.
func isForeign(r *http.Request) bool {
	origins := r.Header.Values("Origin")
	if len(origins) == 0 {
		return false
	}
	name := (&url.URL{Host: r.Host}).Hostname()
	ours := name == "localhost" || net.ParseIP(name) != nil
	return !ours || len(origins) > 1 || origins[0] != "http://"+r.Host
}

// logged writes a line for each request once it is answered. No line holds a header or a body.
func logged(log *slog.Logger, m *metrics, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		answer := &recorder{ResponseWriter: w}
		next.ServeHTTP(answer, r)
		m.add(responses, 1, strconv.Itoa(answer.status))
		level := slog.LevelInfo
		attrs := []slog.Attr{
			slog.String("method", r.Method), slog.String("path", r.URL.Path), slog.Int("status", answer.status),
			slog.Float64("ms", float64(time.Since(began).Microseconds())/1000), slog.String("remote", r.RemoteAddr),
		}
		if answer.refusal != nil {
			attrs = append(attrs, slog.String("code", string(wire.CodeOf(answer.refusal))))
		}
		if answer.status >= http.StatusInternalServerError {
			level = slog.LevelError
			attrs = append(attrs, slog.Any("error", answer.refusal))
		} else if r.URL.Path == httpapi.HealthPath || r.URL.Path == metricsPath {
			level = slog.LevelDebug
		}
		log.LogAttrs(r.Context(), level, "request", attrs...)
	})
}

// recorder remembers how a request was answered.
type recorder struct {
	http.ResponseWriter
	status  int
	refusal error
}

func (r *recorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

// Refused is called by [httpapi.Refuse].
func (r *recorder) Refused(refusal error) { r.refusal = refusal }

// Unwrap lets an http.ResponseController flush and set deadlines.
func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
