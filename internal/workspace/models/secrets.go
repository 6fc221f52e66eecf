package models

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/provider"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// Secrets returns those that a choice brings.
func (c Choice) Secrets() []string {
	return append(secret.InURL(c.BaseURL), strings.TrimSpace(c.APIKey))
}

// knownSecrets returns every key that can be had without running a command,
// also those that are not in use.
func (r *Registry) knownSecrets() (values []string) {
	add := func(written string, getenv func(string) string) {
		if value, err := userfiles.ParseValue(written, getenv); err == nil && !value.Command {
			values = append(values, strings.TrimSpace(value.Text))
		}
	}
	for _, l := range r.logins {
		add(cmp.Or(l.Key, l.APIKey), r.getenv(&source{login: l}))
		values = append(values, provider.Text(l.Access), provider.Text(l.Refresh))
	}
	for _, s := range slices.Concat(r.sources, r.chatless) {
		for name := range strings.FieldsSeq(s.keyVars()) {
			values = append(values, strings.TrimSpace(r.opts.Getenv(name)), strings.TrimSpace(s.login.Env[name]))
		}
		for name, text := range s.customHeaders(r.getenv(s)) {
			if secret.Hinted(name) {
				values = append(values, text)
			}
		}
		c := s.configured
		add(c.APIKey, r.getenv(s))
		own := entry{BaseURL: c.BaseURL, Headers: c.Headers}
		for _, e := range slices.Concat([]entry{own}, c.Models, s.notChat, slices.Collect(maps.Values(c.ModelOverrides))) {
			values = append(values, secret.InURL(e.BaseURL)...)
			for name, written := range e.Headers {
				if secret.Hinted(name) {
					add(written, r.getenv(s))
				}
			}
		}
	}
	return values
}

// Secrets returns the keys that the files of an agent directory hold or name now, if they can be read.
func Secrets(agentDir string) []string {
	r, err := Load(Options{AgentDir: agentDir})
	if err != nil {
		return nil
	}
	return r.knownSecrets()
}
