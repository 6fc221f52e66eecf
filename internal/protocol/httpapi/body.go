package httpapi

import (
	"bufio"
	"bytes"
	"errors"
	"net"
	"net/http"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/wire"
)

// writeTimeout drops a client that has stopped reading.
const writeTimeout = 30 * time.Second

// ReadBody reads one within the bounds that all requests share. The request's context must end with it.
func ReadBody(r *http.Request) ([]byte, error) {
	limit := int64(wire.MaxRecord)
	if fromPeer(r) {
		limit = maxPeerBody
	}
	if r.ContentLength > limit {
		return nil, wire.ErrTooLarge
	}
	body, err := receive(r.Context(), http.MaxBytesReader(nil, r.Body, limit))
	if err != nil {
		return nil, cutOff(err)
	}
	body, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	return body, err
}

// cutOff refuses a body that could not be read to its end.
func cutOff(err error) error {
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		return wire.ErrTooLarge
	case errors.Is(err, errCrowded):
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return wire.Refusef(wire.TooSlow, "the body did not arrive in time: send it again")
	}
	if broken, ok := errors.AsType[*net.OpError](err); ok { // whose own words have the server's address
		err = broken.Err
	}
	return wire.Invalidf("the body was cut off (%v): send it again", err)
}

// Decode reads a body into a struct; an empty one leaves it empty. A field that
// the struct lacks is refused, since a misspelt one would change the meaning in silence.
func Decode[T any](r *http.Request) (v T, err error) {
	body, err := ReadBody(r)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return v, err
	}
	err = json.Unmarshal(body, &v, jsonx.Options, json.RejectUnknownMembers(true))
	switch misfit, ok := errors.AsType[*json.SemanticError](err); {
	case err == nil:
		return v, nil
	case ok && errors.Is(err, json.ErrUnknownName):
		return v, wire.Invalidf("there is no field %q: use %s", misfit.JSONPointer[1:], fieldNames(misfit.GoType))
	case ok && misfit.JSONPointer != "":
		return v, wire.Misfit(err)
	}
	return v, wire.Invalidf("the body is not a JSON object (%v): send one with any of %s", err, fieldNames(reflect.TypeFor[T]()))
}

func fieldNames(t reflect.Type) string {
	var names []string
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous {
			name = fieldNames(field.Type)
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}

// Reply answers with v as JSON, which is encoded as the client reads it.
func Reply[T any](w http.ResponseWriter, status int, v T) error {
	body := &replyBody{w: w, status: status}
	out := bufio.NewWriter(body)
	if err := wire.Encode(out, v); err != nil && !body.begun {
		return err
	} else if err == nil {
		_ = out.WriteByte('\n')
		_ = out.Flush()
	}
	return nil // a client that has left is no failure of ours
}

// replyBody writes the header with the first bytes. Until then the reply can still become a refusal.
type replyBody struct {
	w      http.ResponseWriter
	status int
	begun  bool
}

func (b *replyBody) Write(p []byte) (int, error) {
	if !b.begun {
		b.begun = true
		Begin(b.w, b.status, "application/json")
	}
	return b.w.Write(p)
}

// Begin writes the header of a response.
func Begin(w http.ResponseWriter, status int, contentType string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	ExtendDeadline(w)
	w.WriteHeader(status)
}

// ExtendDeadline gives the client time to read what is written next.
func ExtendDeadline(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout)) // on a closed connection the write fails too
}
