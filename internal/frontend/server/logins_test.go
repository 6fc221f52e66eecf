package server

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/midturn/midturn/internal/frontend/web"
	"github.com/midturn/midturn/internal/testkit"
)

func (r *rig) newCode() string {
	var link struct{ URL string }
	testkit.Must(r.t, json.Unmarshal(r.want("POST //v1/logins", "", "201 ").body, &link))
	return strings.TrimPrefix(link.URL, r.url+"/#code=")
}

// redeem returns a browser's token.
func (r *rig) redeem(code string) string {
	var answer struct{ Token string }
	testkit.Must(r.t, json.Unmarshal(r.holds(r.try("POST //v1/logins/redeem", `{"code":"`+code+`"}`, "Authorization: "), "200 ").body, &answer))
	return answer.Token
}

func TestLoginsOutliveARestartAsHashesButNotTheServersToken(t *testing.T) {
	r := newRig(t)
	browser, code := r.redeem(r.newCode()), r.newCode()
	asBrowser := "Authorization: Bearer " + browser
	r.stop()
	path := filepath.Join(r.options.Agent.Path, "logins.json")
	for _, secret := range []string{browser, code, token} {
		equal(t, strings.Contains(testkit.ReadFile(t, path)+r.log.String(), secret), false)
	}
	r.start()
	r.redeem(code)
	r.holds(r.try("GET ", "", asBrowser), `200 {"sessions":[]}`)
	r.holds(r.try("GET //v1/logins", "", asBrowser), `"current":true`)
	r.holds(r.try("GET //v1/server", "", asBrowser), `"serve"`)
	for _, next := range []string{token + "2", token} {
		r.stop()
		r.options.Token = next
		r.start()
		r.holds(r.try("GET ", "", asBrowser), "401 ")
	}
	r.want("GET //v1/logins", "", `200 {"logins":[]}`)

	testkit.WriteFile(t, path, "[{")
	_, err := r.options.Agent.Logins()
	equal(t, strings.Contains(fmt.Sprint(err), "remove "+path), true)
}

func TestAnOpenPageDoesNotFloodTheLog(t *testing.T) {
	r := newRig(t)
	asBrowser := "Authorization: Bearer " + r.redeem(r.newCode())
	page, err := r.client.Do(r.request("GET //", nil, "Authorization: "))
	testkit.Must(t, err)
	testkit.Must(t, page.Body.Close())
	equal(t, page.StatusCode, http.StatusOK)
	r.holds(r.try("GET ", "", asBrowser), "200 ")
	r.holds(r.try("POST //v1/markdown", `{"texts":["a"]}`, asBrowser), "200 ")
	r.holds(r.try("GET ?limit=x", "", asBrowser), "400 ")
	r.holds(r.try("POST ", "", asBrowser), "201 ")
	r.stop()
	equal(t, strings.Count(r.log.String(), `"msg":"request"`), 4) // the link, its redemption, and the last two
}

func TestAStrangersSlowBodyIsCutOffSoon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, inMemory)
		conn, err := r.client.Transport.(*http.Transport).DialContext(t.Context(), "", "")
		testkit.Must(t, err)
		defer conn.Close()
		began := time.Now()
		fmt.Fprint(conn, "POST /v1/logins/redeem HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n{")
		answer, _ := io.ReadAll(conn)
		r.holds(response{body: answer}, " 408 ")
		equal(t, time.Since(began).Truncate(time.Second), web.HeaderTimeout)
	})
}
