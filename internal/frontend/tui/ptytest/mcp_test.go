//go:build unix

package ptytest

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/midturn/midturn/internal/testkit"
)

const accessToken = "access-0123456789abcdef"

// guardedServer returns the entry of an MCP server that is its own authorization server, and takes any code.
func guardedServer(t *testing.T) string {
	tools := sdk.NewServer(&sdk.Implementation{Name: "tracker"}, nil)
	sdk.AddTool(tools, &sdk.Tool{Name: "find"}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, struct{}, error) {
		return nil, struct{}{}, nil
	})
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return tools }, &sdk.StreamableHTTPOptions{Stateless: true})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/register":
			fmt.Fprint(w, `{"client_id": "c"}`)
		case r.URL.Path == "/token":
			fmt.Fprintf(w, `{"access_token": %q, "token_type": "Bearer"}`, accessToken)
		case r.Header.Get("Authorization") == "Bearer "+accessToken:
			handler.ServeHTTP(w, r)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	t.Cleanup(server.Close)
	return `{"url": "` + server.URL + `/mcp"}`
}

// beginSignIn returns the address to which the browser is sent back.
func (u *user) beginSignIn() string {
	u.t.Helper()
	u.Press("/mcp", enter)
	u.Sees("tracker", "needs sign-in")
	u.Press(enter)
	u.Sees("Sign in", "opens your browser")
	u.Press(enter)
	u.Sees("Waiting for the browser")
	var page *url.URL
	testkit.Eventually(u.t, "the browser", func() bool {
		opened, _ := os.ReadFile(filepath.Join(u.home, "opened"))
		page, _ = url.Parse(strings.TrimSpace(string(opened)))
		return strings.HasSuffix(string(opened), "\n")
	})
	testkit.Must(u.t, os.Remove(filepath.Join(u.home, "opened")))
	return page.Query().Get("redirect_uri") + "?code=the-code&state=" + page.Query().Get("state")
}

func TestSigningInAndOut(t *testing.T) {
	u := newUser(t)
	u.write("../.midturn/mcp.json", `{"mcpServers": {"tracker": `+guardedServer(t)+`}}`)
	browser := u.write("../browser", "#!/bin/sh\necho \"$1\" >~/opened\n")
	testkit.Must(t, os.Chmod(browser, 0o700))
	u.clipboardProgram("xclip", "exit 1")
	u.clipboardProgram("xsel", "exit 1")
	u.env = append(u.env, "BROWSER="+browser, "DISPLAY=:none", overSSH)
	u.start()

	back := u.beginSignIn()
	u.Press(paste("nonsense"), enter)
	u.Sees("that is not the address")
	u.Press(paste(back), enter)
	u.Sees("Signed in to tracker.", "tracker: connected, 1 tool")
	u.Press(paste(back), enter) // too late, and still not for the model
	u.Press("!cat ~/.midturn/mcp-tokens.json", enter)
	if screen := u.Sees(`"access_token": "[hidden secret]"`); strings.Contains(screen.All(), accessToken) {
		t.Error("the token is on the screen")
	}

	u.Press("/mcp", enter, enter)
	u.Sees("Sign out")
	u.Press("out", enter)
	u.Sees("Signed out of tracker.", "tracker: needs sign-in")
	u.beginSignIn()
	u.Sees("ctrl+y copy")
	u.Press(ctrl('y'))
	u.Sees("xclip failed", "Asked the terminal to copy the address.")
	u.Press(esc)
	u.idle()

	resp, err := http.Get(u.beginSignIn())
	testkit.Must(t, err)
	testkit.Must(t, resp.Body.Close())
	u.Sees("enter close")
	u.Press("hello") // which closes it too
	u.editorHas("hello")
}

func TestEachServerHasItsSourceAndItsState(t *testing.T) {
	u := newUser(t)
	u.write("../.midturn/mcp.json", `{"mcpServers": {"broken": {"command": "no-such-program"}, "resting": {"enabled": false}}}`)
	u.write(".mcp.json", `{"mcpServers": {"shared": `+guardedServer(t)+`}}`)
	u.start()
	u.Press("/mcp", enter)
	u.Sees("broken", "failed", "mcp.json: cannot run", "resting", "off", "shared", "waits for trust", ".mcp.json")
	u.Press("shared", enter, enter)
	u.Sees("connects to http://127.0.0.1", "Leave it as it is")
	u.Press(down, enter)
	u.Sees("Trusted: MCP server shared")
	u.Press("/mcp", enter)
	u.Sees("shared", "needs sign-in")
	u.Press(enter, enter)
	u.Sees("MCP server broken: failed: cannot run")
}
