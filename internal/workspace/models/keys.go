package models

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/workspace/shell"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

const commandTimeout = time.Minute // a password manager may ask to be unlocked

// credential is a key or a header's value, which may have to be fetched.
type credential struct {
	userfiles.Value
	where string                  // for a message: the place that the user set it
	cache *atomic.Pointer[string] // if not nil, the command runs until it has worked once
}

// getenv looks a variable up for one provider, whose login may bring its own.
func (r *Registry) getenv(s *source) func(string) string {
	return func(name string) string { return strings.TrimSpace(cmp.Or(s.login.Env[name], r.opts.Getenv(name))) }
}

// key finds a provider's key, in Pi's order. It is zero if nothing names one.
func (r *Registry) key(s *source, flag string) (credential, error) {
	getenv := r.getenv(s)
	switch {
	case flag != "":
		return credential{Value: userfiles.Value{Text: flag}, where: "--api-key"}, nil
	case s.login.Key != "":
		key, err := parseCredential(s.login.Key, fmt.Sprintf("the key for %q in %s", s.ID, r.authPath), getenv)
		key.cache = &s.loginKey
		return key, err
	case s.configured.APIKey != "":
		return parseCredential(s.configured.APIKey, fmt.Sprintf("the apiKey of %q in %s", s.ID, r.modelsPath), getenv)
	}
	for name := range strings.FieldsSeq(s.keyVars()) {
		if key := getenv(name); key != "" {
			return credential{Value: userfiles.Value{Text: key}, where: name}, nil
		}
	}
	return credential{}, nil
}

// keyVars lists the variables that may hold the provider's key, in the order in which they count.
func (s *source) keyVars() string { return s.KeyVars + " " + s.TokenVar + " " + s.SpareKeyVars }

// customHeaders returns the headers that the provider's variable lists.
func (s *source) customHeaders(getenv func(string) string) map[string]string {
	headers := map[string]string{}
	for line := range strings.Lines(getenv(s.CustomHeadersVar)) {
		if name, text, ok := strings.Cut(line, ":"); ok {
			headers[http.CanonicalHeaderKey(strings.TrimSpace(name))] = strings.TrimSpace(text)
		}
	}
	return headers
}

// needsKey reports whether a provider is sure to refuse a request that has none.
func (r *Registry) needsKey(s *source) bool {
	return !s.Keyless && s.configured.BaseURL == "" && len(s.configured.Headers) == 0 && s.movedTo(r.opts.Getenv) == ""
}

// ready reports whether a provider has its key, or can do without.
func (r *Registry) ready(s *source) bool {
	key, err := r.key(s, "")
	return err == nil && (key.Text != "" || !r.needsKey(s))
}

// howToSetKey completes a sentence that says that a key is missing.
func (r *Registry) howToSetKey(s *source) string {
	if name, _, _ := strings.Cut(s.KeyVars, " "); name != "" {
		return "set " + name + ", or pass --api-key"
	}
	return "pass --api-key, name the --provider whose key to send, or set an apiKey in " + r.modelsPath
}

func parseCredential(written, where string, getenv func(string) string) (credential, error) {
	value, err := userfiles.ParseValue(written, getenv)
	if err != nil {
		return credential{}, fmt.Errorf("%s %w", where, err)
	}
	return credential{Value: value, where: where}, nil
}

// fetch returns the value. A command keeps our terminal, at which it may ask for a password.
func (c credential) fetch(ctx context.Context, secrets *secret.Set) (string, error) {
	if c.cache != nil && c.cache.Load() != nil {
		return *c.cache.Load(), nil
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	text, err := c.Fetch(ctx, shell.RunAtTerminal)
	if err != nil {
		return "", fmt.Errorf("%s %w", c.where, err)
	}
	switch {
	case c.Command && c.cache != nil:
		secrets.Add(text)
		c.cache.Store(&text)
	case c.Command:
		secrets.AddFetched(text)
	}
	return text, nil
}
