package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/workspace/shell"
	"github.com/midturn/midturn/internal/workspace/trust"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

const authorization = "Authorization"

// parseValue reads a value of "env" or "headers".
func (e *Entry) parseValue(written string, v variables) (userfiles.Value, error) {
	switch e.dialect {
	case ours:
		return userfiles.ParseValue(written, v.get)
	case claude:
		written, _ = e.expandClaude(written, v, false)
	}
	return userfiles.Value{Text: written}, nil
}

// values returns the address, and those of "oauth", "env" and "headers", as they are written.
func (e *Entry) values() []string {
	values := []string{e.URL, string(e.oauth.ClientID), e.oauth.ClientSecret}
	for _, value := range slices.Concat(slices.Collect(maps.Values(e.Env)), slices.Collect(maps.Values(e.Headers))) {
		values = append(values, string(value))
	}
	return values
}

// Resolver works out the values of one entry, which may run its commands.
type Resolver struct {
	Entry *Entry
	// Dir is the working folder, and Env the whole environment or nil for ours.
	Dir string
	Env []string
	// Secrets are given what a command prints.
	Secrets *secret.Set
	// Own has every value so far, to be hidden in errors.
	Own secret.List
}

// Command returns the program of a stdio server.
func (r *Resolver) Command(ctx context.Context) (*exec.Cmd, error) {
	e := r.Entry
	env, err := r.values(ctx, e.Env)
	if err != nil {
		return nil, err
	}
	line := e.commandLine(r.variables())
	if line.fault != nil {
		return nil, line.fault
	}
	dir, err := filepath.Abs(userfiles.Resolve(r.folder(), line.cwd)) // or ./server would become a name to look for
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf(`its "cwd", %s, is not a folder`, dir)
	}
	path, err := findProgram(line.program, dir, env[pathVariable])
	if err != nil {
		if word, _, isLine := strings.Cut(e.Command, " "); isLine { // the rest may be secret
			return nil, fmt.Errorf(`the command that begins %q was not found: name only the program, and put its arguments in "args"`, word)
		}
		return nil, fmt.Errorf("cannot run %q (%w): install it, or give its full path", e.Command, innermost(err))
	}
	cmd := exec.Command(path, line.args...)
	r.place(cmd, dir)
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd, nil
}

const pathVariable = "PATH"

// findProgram takes a path from dir. It looks for a name in the entry's own PATH, and then in ours.
func findProgram(program, dir, ownPath string) (string, error) {
	if filepath.Base(program) != program {
		return exec.LookPath(userfiles.Resolve(dir, program))
	}
	for _, place := range placesOf(program, ownPath) {
		if path, err := exec.LookPath(place); err == nil {
			return path, nil
		}
	}
	return exec.LookPath(program)
}

// placesOf returns where a PATH may have a program. Like [exec.LookPath], it takes none from a relative folder.
func placesOf(program, path string) (places []string) {
	for _, folder := range filepath.SplitList(path) {
		if filepath.IsAbs(folder) {
			places = append(places, filepath.Join(folder, program))
		}
	}
	return places
}

func innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func (r *Resolver) folder() string { return cmp.Or(r.Entry.folder, r.Dir) }

// place gives a program its folder, and the environment that its dialect promises.
func (r *Resolver) place(cmd *exec.Cmd, dir string) {
	cmd.Dir = dir
	cmd.Env = r.Env
	cmd.Env = cmd.Environ()
	switch r.Entry.dialect {
	case claude:
		cmd.Env = append(cmd.Env, trust.ProjectVariable+"="+r.Entry.root)
	case codex:
		cmd.Env = r.Entry.named.narrow(cmd.Env)
	}
}

// Address returns that of an HTTP server.
func (r *Resolver) Address() (*url.URL, error) {
	text := r.Entry.URL
	switch r.Entry.dialect {
	case ours:
		var err error
		if text, err = userfiles.Expand(text, r.variables().get); err != nil {
			return nil, fmt.Errorf(`its "url" %w`, err)
		}
	case claude:
		text, _ = r.Entry.expandClaude(text, r.variables(), false)
	}
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New(`its "url" must be an address that begins with https:// or http://`)
	}
	// Many services put the key in the address.
	if len(address.RequestURI()) > len("/api/v1/mcp") {
		r.Own.Add(address.RequestURI()[1:])
	}
	r.Own.Add(address.User.Username())
	for _, values := range address.Query() {
		r.Own.Add(values[0])
	}
	return address, nil
}

// Headers returns those of an HTTP server, under their canonical names.
func (r *Resolver) Headers(ctx context.Context) (map[string]string, error) {
	e := r.Entry
	written, err := r.values(ctx, e.Headers)
	if err = cmp.Or(err, e.named.checkBearer()); err != nil {
		return nil, err
	}
	printed, err := r.helperHeaders(ctx)
	if err != nil {
		return nil, err
	}
	headers := map[string]string{}
	for _, some := range []map[string]string{written, e.named.headers(r.variables()), printed} {
		for name, value := range some {
			headers[http.CanonicalHeaderKey(strings.TrimSpace(name))] = strings.TrimSpace(value)
		}
	}
	return headers, nil
}

func (r *Resolver) helperHeaders(ctx context.Context) (headers map[string]string, _ error) {
	if r.Entry.HeadersHelper == "" {
		return nil, nil
	}
	address, err := r.Address()
	if err != nil {
		return nil, err
	}
	printed, err := userfiles.Value{Text: r.Entry.HeadersHelper, Command: true}.Fetch(ctx, func(cmd *exec.Cmd) error {
		return r.run(cmd, "CLAUDE_CODE_MCP_SERVER_NAME="+r.Entry.Name, "CLAUDE_CODE_MCP_SERVER_URL="+address.String())
	})
	if err != nil {
		return nil, fmt.Errorf(`a header of "headersHelper" %w`, err)
	}
	if jsonx.Unmarshal([]byte(printed), &headers) != nil {
		return nil, errors.New(`its "headersHelper" must print a JSON object whose values are strings`)
	}
	var found tokens
	for name, value := range headers {
		found.addHeader(name, value)
		r.Own.Add(strings.TrimSpace(value))
	}
	r.Secrets.AddFetched(found...)
	return headers, nil
}

// values resolves "env" or "headers".
func (r *Resolver) values(ctx context.Context, written map[string]scalar) (map[string]string, error) {
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		value, err := r.value(ctx, name, string(written[name]))
		if err != nil {
			return nil, err
		}
		values[name] = value
	}
	return values, nil
}

func (r *Resolver) value(ctx context.Context, name, written string) (text string, _ error) {
	value, err := r.Entry.parseValue(written, r.variables())
	if err == nil {
		text, err = value.Fetch(ctx, func(cmd *exec.Cmd) error { return r.run(cmd) })
	}
	if err != nil {
		return "", fmt.Errorf("the value of %s %w", name, err)
	}
	if value.Command {
		r.Secrets.AddFetched(fetchedSecrets(text)...)
	}
	r.Own.Add(strings.TrimSpace(text))
	return text, nil
}

func (r *Resolver) variables() variables {
	return variables{dir: r.Dir, read: func(_, value string) { r.Own.Add(strings.TrimSpace(value)) }}
}

// run keeps a value's command away from the terminal, since servers connect in
// the background, and leaves none of its processes behind.
func (r *Resolver) run(cmd *exec.Cmd, env ...string) error {
	r.place(cmd, r.folder())
	cmd.Env = append(cmd.Env, env...)
	if err := shell.StartGroup(cmd); err != nil {
		return err
	}
	defer shell.KillGroup(cmd)
	return cmd.Wait()
}
