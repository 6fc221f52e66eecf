package server

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/midturn/midturn/internal/frontend/web"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/wire"
)

func TestEveryRouteButHealthNeedsTheToken(t *testing.T) {
	r := newRig(t)
	r.busy("a")
	for _, operation := range operations() {
		line := strings.NewReplacer(" /", " //", "{id}", "a", "{inputId}", "first").Replace(operation)
		want := "401 "
		switch operation {
		case "GET /health":
			want = `200 {"status":"ok"}`
		case "POST /v1/logins/redeem":
			want = "400 " // it goes by the code, and there is none
		}
		for _, given := range []string{"", "Bearer", token, "Basic " + token, "Bearer " + token[1:], "Bearer " + token + "x"} {
			r.holds(r.try(line, "", "Authorization: "+given), want)
		}
	}
	r.holds(r.try("GET /a", "", "Authorization: bearer "+token), `"running":true`)
}

func TestForeignOriginsAreRefused(t *testing.T) {
	r := newRig(t)
	for _, origin := range []string{"https://example.com", "null", "", r.url + "0"} {
		r.holds(r.try("POST ", "", "Origin: "+origin), `"forbidden"`)
		r.holds(r.try("GET //health", "", "Origin: "+origin), `"forbidden"`)
	}
	rebound := r.request("POST ", nil, "Origin: http://example.com")
	rebound.Host = "example.com"
	r.holds(r.exchange(rebound, ""), `"forbidden"`)
	r.holds(r.try("GET ", "", "Origin: "+r.url), `200 {"sessions":[]}`)
	r.holds(r.try("POST ", "", "Sec-Fetch-Site: cross-site"), `"forbidden"`)
}

func TestTheServersOwnOriginWorksByNameAndThroughATunnel(t *testing.T) {
	r := newRig(t)
	for _, own := range []string{"localhost:7433", "127.0.0.1:8000", "[::1]:7433", "localhost"} {
		req := r.request("POST ", nil, "Origin: http://"+own, "Sec-Fetch-Site: same-origin")
		req.Host = own
		r.holds(r.exchange(req, ""), "201 ")
		req.Header.Set("Origin", "http://localhost:3000")
		r.holds(r.exchange(req, ""), `"forbidden"`)
	}
}

func TestIDsStayInTheFolder(t *testing.T) {
	r := newRig(t)
	for _, id := range []string{"../x", `..\x`, "/x", "a/b", ".hidden", "a\x00", "a\n", "é", strings.Repeat("a", 129)} {
		body, err := json.Marshal(map[string]string{"id": id})
		testkit.Must(t, err)
		r.want("POST ", string(body), "400 ", "cannot be a session's id")
		r.want("GET /"+url.PathEscape(id), "", "400 ")
		r.want("DELETE /"+url.PathEscape(id), "", "400 ")
	}
	r.want("GET ", "", `{"sessions":[]}`)
	r.create(strings.Repeat("a", 128))
}

func TestWorkingFoldersStayInTheRoot(t *testing.T) {
	r := newRig(t)
	outside, link, moved := t.TempDir(), filepath.Join(r.options.Agent.Root, "link"), filepath.Join(r.options.Agent.Root, "moved")
	if err := os.Symlink(outside, link); err != nil {
		t.Skip(err)
	}
	for _, cwd := range []string{"..", "x/../..", outside, "link", r.options.Agent.Root + "-too"} {
		r.want("POST ", fmt.Sprintf(`{"cwd":%q}`, cwd), `"forbidden"`)
	}
	r.want("POST ", `{"cwd":"missing"}`, `"invalid"`)

	testkit.Must(t, os.Mkdir(moved, 0o700))
	r.want("POST ", fmt.Sprintf(`{"id":"a","cwd":%q}`, moved), "201 ")
	r.stop()
	testkit.Must(t, os.Remove(moved))
	testkit.Must(t, os.Rename(link, moved))
	r.start()
	r.want("POST /a/inputs", `{"message":"x"}`, `"forbidden"`)
	r.want("DELETE /a", "", "200 ")
}

func TestLargeRequestsAreRefused(t *testing.T) {
	r := newRig(t)
	r.create("a")
	never, unblock := io.Pipe()
	defer unblock.Close()
	announced := r.request("POST /a/inputs", never)
	announced.ContentLength = wire.MaxRecord + 1
	r.holds(r.exchange(announced, ""), `"too_large"`)
	chunked := io.MultiReader(strings.NewReader(strings.Repeat(" ", wire.MaxRecord+1)))
	r.holds(r.exchange(r.request("POST /a/inputs", chunked), ""), `"too_large"`)

	resp, err := r.client.Do(r.request("GET ", nil, "Cookie: "+strings.Repeat("x", 2*web.MaxHeaderBytes)))
	testkit.Must(t, err)
	defer resp.Body.Close()
	equal(t, resp.StatusCode, http.StatusRequestHeaderFieldsTooLarge)
}

func TestSlowRequestsAreCutOffButStreamsAreNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, inMemory)
		r.busy("a")
		stream, waited := r.watch("a", ""), make(chan response)
		go func() { waited <- r.try("POST /a/inputs?wait=true", `{"message":"hold","inputId":"first"}`) }()
		settled := make(chan struct{})
		go func() {
			defer close(settled)
			stream.until("agent_settled")
		}()
		stall := func(start string) (string, time.Duration) {
			conn, err := r.client.Transport.(*http.Transport).DialContext(t.Context(), "", "")
			testkit.Must(t, err)
			defer conn.Close()
			began := time.Now()
			fmt.Fprint(conn, start)
			answer, _ := io.ReadAll(conn)
			return string(answer), time.Since(began).Truncate(time.Second)
		}
		_, took := stall("GET /health HTTP/1.1\r\n")
		equal(t, took, web.HeaderTimeout)
		answer, took := stall("POST /v1/sessions HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer " + token + "\r\nContent-Length: 9\r\n\r\n{")
		equal(t, took, web.RequestTimeout)
		r.holds(response{body: []byte(answer)}, " 408 ", `"too_slow"`)

		time.Sleep(10 * web.RequestTimeout)
		close(r.gate)
		r.holds(testkit.Receive(t, "the answer", waited), "echo hold")
		testkit.Receive(t, "the run to settle", settled)
	})
}

func TestLogsAreJSONAndHoldNoSecret(t *testing.T) {
	r := newRig(t)
	r.create("a")
	r.want("POST /a/inputs?wait=true", `{"message":"private words"}`, "200 ")
	r.want("GET /b", "", "404 ")
	r.stop()
	log := r.log.String()
	for line := range strings.Lines(log) {
		if !json.Valid([]byte(line)) || strings.Contains(line, token) || strings.Contains(line, "private") {
			t.Errorf("logged %s", line)
		}
	}
	r.holds(response{body: []byte(log)}, `"path":"/v1/sessions/b","status":404`, `"code":"not_found"`)
}

func TestTokenFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "token")
	made, err := EnsureToken(path)
	testkit.Must(t, err)
	again, err := EnsureToken(path)
	testkit.Must(t, err)
	equal(t, again, made)
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the file is %v, %v", info, err)
	}
	for text, want := range map[string]string{"\uFEFF" + token + "\r\n": token, "": "", "short": "", token + " two": ""} {
		testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
		if got, err := EnsureToken(path); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	}
}
