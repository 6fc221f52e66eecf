package server

import (
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/midturn/midturn/internal/frontend/web"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/wire"
)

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
		} else if r.URL.Path == httpapi.HealthPath || r.URL.Path == metricsPath || web.IsRoutine(r, answer.status) {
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
