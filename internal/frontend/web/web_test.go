package web

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/midturn/midturn/internal/pool/logins"
	"github.com/midturn/midturn/internal/testkit"
)

const serverToken = "a-token-of-enough-length"

// api says that it was reached. At /stream it goes on until its request ends.
func api(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/stream" {
		<-r.Context().Done()
	}
	fmt.Fprint(w, "the API")
}

type rig struct {
	*Site
	t *testing.T
}

func newRig(t *testing.T, store logins.Store) rig {
	return rig{ForServer(http.HandlerFunc(api), serverToken, logins.New(store, serverToken)), t}
}

// try takes a line such as "GET /", and headers such as "Host: x".
func (r rig) try(line, token, body string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(line, " ")
	req := httptest.NewRequestWithContext(r.t.Context(), method, "http://127.0.0.1:7433"+path, strings.NewReader(body))
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
		if name == "Host" {
			req.Host = value
		}
	}
	w := httptest.NewRecorder()
	r.ServeHTTP(w, req)
	return w
}

// holds wants each part in the status and body, as in `200 {}`.
func (r rig) holds(w *httptest.ResponseRecorder, parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if text := fmt.Sprint(w.Code, " ", w.Body); !strings.Contains(text, part) {
			r.t.Fatalf("no %s in: %.300s", part, text)
		}
	}
}

func (r rig) redemption() string {
	link, err := r.Link(r.t.Context(), "http://here/")
	testkit.Must(r.t, err)
	return `{"code":"` + strings.TrimPrefix(link, "http://here/#code=") + `"}`
}

func (r rig) signIn(headers ...string) (token, id string) {
	r.t.Helper()
	w := r.try("POST /v1/logins/redeem", "", r.redemption(), headers...)
	r.holds(w, "200 ")
	var answer struct{ Token string }
	testkit.Must(r.t, json.Unmarshal(w.Body.Bytes(), &answer))
	id, err := r.logins.Identify(r.t.Context(), answer.Token)
	testkit.Must(r.t, err)
	return answer.Token, id
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %#v\nwant %#v", got, want)
	}
}

func TestEveryFileOfThePageIsServedToAnyone(t *testing.T) {
	r := newRig(t, nil)
	entries, err := os.ReadDir("page")
	testkit.Must(t, err)
	for _, entry := range entries {
		name := entry.Name()
		plain := r.try("GET /"+name, "", "")
		if contentType(name) == "" {
			r.holds(plain, "401 ")
			continue
		}
		equal(t, plain.Body.String(), testkit.ReadFile(t, "page/"+name))
		for header, want := range map[string]string{
			"Content-Type": contentType(name), "Content-Security-Policy": policy, "Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff",
			"Referrer-Policy": "no-referrer", "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
			"Vary": "Accept-Encoding", "Content-Encoding": "", "Connection": "",
		} {
			equal(t, plain.Header().Get(header), want)
		}
		packed := r.try("GET /"+name, "", "", "Accept-Encoding: br, GZIP;q=0.5")
		equal(t, packed.Header().Get("Content-Encoding"), "gzip")
		unpacker, err := gzip.NewReader(packed.Body)
		testkit.Must(t, err)
		unpacked, err := io.ReadAll(unpacker)
		testkit.Must(t, err)
		equal(t, string(unpacked), plain.Body.String())
	}
}

func TestThePageIsSentAgainOnlyIfItDiffers(t *testing.T) {
	r := newRig(t, nil)
	first := r.try("GET /", "", "", "Accept-Encoding: gzip; q=0", "Range: bytes=0-1", "Sec-Fetch-Site: cross-site")
	equal(t, first.Body.String(), testkit.ReadFile(t, "page/index.html"))
	known := "If-None-Match: " + first.Header().Get("ETag")
	equal(t, r.try("GET /", "", "", known).Code, http.StatusNotModified)
	equal(t, r.try("GET /", "", "", known, "Accept-Encoding: gzip").Code, http.StatusOK)
	r.holds(r.try("POST /", serverToken, ""), "405 ")
	for _, path := range []string{"/page/index.html", "/index.html/", "/../web.go", "/missing.js"} {
		r.holds(r.try("GET "+path, "", ""), "401 ")
	}
}

func TestALinkLeadsToWhereItsRequestWent(t *testing.T) {
	r := newRig(t, new(logins.Local))
	for want, headers := range map[string][]string{
		`201 {"url":"http://127.0.0.1:7433/#code=`:   nil,
		`201 {"url":"http://[::1]:8000/#code=`:       {"Host: [::1]:8000"},
		`201 {"url":"https://box.example/#code=`:     {"Host: box.example", "X-Forwarded-Proto: https"},
		`201 {"url":"https://box.example:444/#code=`: {"X-Forwarded-Host: box.example:444, inner", "X-Forwarded-Proto: https, http"},
		`400 {"code":"invalid"`:                      {"X-Forwarded-Host: box.example/path"},
	} {
		r.holds(r.try("POST /v1/logins", serverToken, "", headers...), want)
	}
}

func TestABrowserDoesAllButMakeLinks(t *testing.T) {
	r := newRig(t, new(logins.Local))
	phone, phoneID := r.signIn("User-Agent: a phone")
	laptop, _ := r.signIn("User-Agent: a laptop")
	r.holds(r.try("GET /v1/sessions", phone, ""), "200 the API")
	r.holds(r.try("GET /v1/server", phone, ""), `200 {"kind":"serve"}`)
	r.holds(r.try("POST /v1/markdown", phone, `{"texts":["a"]}`), "200 ")
	r.holds(r.try("POST /v1/logins", phone, ""), "403 ")
	listing := r.try("GET /v1/logins", phone, "")
	r.holds(listing, `{"logins":[{"id":"`+phoneID, `"agent":"a phone","current":true}`, `"agent":"a laptop"}`)
	equal(t, listing.Header().Get("Cache-Control"), "no-store")
	r.holds(r.try("DELETE /v1/logins/"+phoneID, laptop, ""), "200 {}")
	r.holds(r.try("GET /v1/sessions", phone, ""), "401 ")
}

func TestARedemptionIsSmallAndExact(t *testing.T) {
	r := newRig(t, new(logins.Local))
	good := r.redemption()
	for body, want := range map[string]string{
		`{}`: "401 ", `{"code":"wrong"}`: "401 ", `{"code":"` + serverToken + `"}`: "401 ", `code`: "400 ",
		strings.Replace(good, "{", `{"other":1,`, 1): "400 ", good + strings.Repeat(" ", maxRedemption): "400 ",
	} {
		w := r.try("POST /v1/logins/redeem", "", body)
		r.holds(w, want)
		equal(t, w.Header().Get("Connection"), "close")
	}
	w := r.try("POST /v1/logins/redeem", "", good)
	r.holds(w, "200 ")
	equal(t, w.Header().Get("Set-Cookie")+w.Header().Get("Cache-Control"), "no-store")
	r.holds(r.try("POST /v1/logins/redeem", "", good), "401 ")
}

func TestOurPageWorksUnderAnyNameAndNoOtherPageDoes(t *testing.T) {
	r := newRig(t, new(logins.Local))
	const same = "Sec-Fetch-Site: same-origin"
	for _, named := range [][]string{
		{"Host: box:7433", "Origin: http://box:7433"},
		{"Host: box.example", "Origin: https://box.example"},
		{"Host: box.example", "Origin: https://box.example", same},
		{"Host: 127.0.0.1:7433", "Origin: https://box.example", same}, // a proxy that changes Host
	} {
		token, id := r.signIn(named...)
		r.holds(r.try("GET /", "", "", named...), "200 ")
		r.holds(r.try("POST /v1/sessions", token, "", named...), "200 the API")
		for _, other := range []string{serverToken, "a guess at it", ""} {
			r.holds(r.try("POST /v1/sessions", other, "", named...), "403 ")
		}
		r.holds(r.try("DELETE /v1/logins/"+id, token, "", named...), "200 ")
		r.holds(r.try("POST /v1/sessions", token, "", named...), "401 ")
	}
	token, _ := r.signIn("Host: 192.0.2.1:8000", "Origin: http://192.0.2.1:8000")
	redemption := r.redemption()
	for _, foreign := range [][]string{
		{"Origin: https://other.example"},
		{"Origin: null"},
		{"Origin: http://127.0.0.1:3000"},
		{"Origin: http://127.0.0.1:3000", "Sec-Fetch-Site: same-site"},
		{"Host: box.example", "Origin: http://box.example", "Sec-Fetch-Site: cross-site"},
		{"Origin: https://other.example", "X-Forwarded-Host: other.example"},
	} {
		r.holds(r.try("GET /v1/sessions", token, "", foreign...), "403 ")
		r.holds(r.try("POST /v1/logins/redeem", "", redemption, foreign...), "403 ")
	}
	r.holds(r.try("POST /v1/logins/redeem", "", redemption), "200 ")
}

func TestARevocationEndsOnlyThatBrowsersStreams(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, new(logins.Local))
		lost, id := r.signIn()
		kept, _ := r.signIn()
		ended := make(chan string, 2)
		for _, token := range []string{lost, kept} {
			go func() {
				r.try("GET /stream", token, "")
				ended <- token
			}()
		}
		time.Sleep(time.Hour + time.Millisecond)
		equal(t, len(ended), 0)
		r.holds(r.try("DELETE /v1/logins/"+id, serverToken, ""), "200 ")
		time.Sleep(logins.Recheck)
		equal(t, len(ended), 1)
		equal(t, <-ended, lost)
	})
}

func TestAFullDiskIsNoReasonToSignOut(t *testing.T) {
	var failure error
	r := newRig(t, logins.NewLocal(nil, func([]logins.Entry) error { return failure }))
	token, id := r.signIn()
	redemption := r.redemption()
	failure = errors.New("the disk is full")
	r.holds(r.try("POST /v1/logins/redeem", "", redemption), "503 ", "the disk is full")
	r.holds(r.try("DELETE /v1/logins/"+id, token, ""), "503 ")
	r.holds(r.try("GET /v1/sessions", token, ""), "200 ")
	failure = nil
	r.holds(r.try("POST /v1/logins/redeem", "", redemption), "200 ")
}

func TestOnlyItsOwnLinksLeadIntoATerminal(t *testing.T) {
	r, earlier := rig{ForTerminal(http.HandlerFunc(api), func() {}), t}, rig{ForTerminal(http.HandlerFunc(api), func() {}), t}
	old, _ := earlier.signIn()
	for _, token := range []string{"", " ", serverToken, old} {
		r.holds(r.try("GET /v1/sessions", token, ""), "401 ")
		r.holds(r.try("POST /v1/logins", token, ""), "401 ")
	}
	token, _ := r.signIn()
	r.holds(r.try("GET /v1/server", token, ""), `200 {"kind":"terminal"}`)
	r.holds(r.try("POST /v1/logins", token, ""), "403 ")
}
