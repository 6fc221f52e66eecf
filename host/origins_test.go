package host_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/host"
	"github.com/midturn/midturn/llm"
)

// fromPage makes a request as a browser does for a page. An old one sends no site.
func (r *rig) fromPage(origin, site, line, body string) int {
	method, path, _ := strings.Cut(line, " ")
	req := httptest.NewRequestWithContext(r.t.Context(), method, "https://api.example.com/v1/sessions"+path, strings.NewReader(body))
	req.Header.Set("Origin", origin)
	req.Header.Set("Sec-Fetch-Site", site)
	w := httptest.NewRecorder()
	r.Handler().ServeHTTP(w, req)
	return w.Code
}

func TestAForeignPageChangesNothing(t *testing.T) {
	eachStore(t, func(t *testing.T, at place) {
		r := start(t, at, func(r *rig) { r.config.TrustedOrigins = []string{"https://app.example.com"} })
		r.create("a", host.Spec{Tools: []llm.ToolSpec{refund}})
		answer := "POST /a/calls/" + r.asks("a").Call.ID + "/answer"
		for _, line := range []string{answer, "POST ", "POST /a/stop", "POST /a/inputs", "POST /a/commands", "PATCH /a/inputs/x", "DELETE /a"} {
			for _, site := range []string{"cross-site", "same-site", ""} {
				equal(t, r.fromPage("https://other.example.com", site, line, `{"content":"done"}`), http.StatusForbidden)
			}
		}
		equal(t, r.list(""), "a:waiting")
		equal(t, r.fromPage("https://api.example.com", "same-origin", "POST ", ""), http.StatusCreated)
		equal(t, r.fromPage("https://app.example.com", "same-site", answer, `{"content":"done"}`), http.StatusOK)
	})
}

func TestAReplicaChecksARequestBeforeItForwardsIt(t *testing.T) {
	_, at := replicas(t)
	owner := start(t, at)
	other := start(t, at)
	owner.busy("a")
	owner.send("a", "later", midturn.AsFollowUp)
	equal(t, other.fromPage("https://other.example.com", "cross-site", "POST /a/stop", ""), http.StatusForbidden)
	contains(t, other.http("DELETE /a/inputs", `{"queue":"steering"}`), "400 ")
	contains(t, other.http("DELETE /a/inputs?queue=steering", "{}"), "200 ", `"inputs":[]`)
	equal(t, other.fromPage("https://api.example.com", "same-origin", "DELETE /a/inputs/later", ""), http.StatusOK)
}

func TestATrustedOriginMustBeOne(t *testing.T) {
	r := start(t, onFiles(t))
	r.config.TrustedOrigins = []string{"app.example.com/chat"}
	is(t, errOf(host.New(t.Context(), r.config)), midturn.ErrInvalid)
}

// http.NewRequest makes such a request, and a host's own tests pass it to the handler.
func TestARequestMayHaveANilBody(t *testing.T) {
	r := start(t, onFiles(t))
	r.create("a", host.Spec{})
	for _, line := range []string{"GET ", "POST ", "GET /a", "POST /a/stop", "DELETE /a"} {
		method, path, _ := strings.Cut(line, " ")
		req, err := http.NewRequestWithContext(t.Context(), method, "/v1/sessions"+path, nil)
		if err != nil {
			t.Fatal(err)
		}
		w := httptest.NewRecorder()
		r.Handler().ServeHTTP(w, req)
		if w.Code >= http.StatusBadRequest {
			t.Errorf("%s: %d %s", line, w.Code, w.Body)
		}
	}
}
