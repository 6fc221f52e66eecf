package models

import (
	"net"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/midturn/midturn/internal/provider/rules"
)

// source is a provider: a built-in service, an entry of models.json, or both.
type source struct {
	rules.Service
	configured providerEntry
	notChat    []entry // the rest of its models there, whose secrets are hidden too
	login      login
	loginKey   atomic.Pointer[string] // what the login's command printed
	loadListed sync.Once
	listed     []entry // its models in the catalog
}

func findService(name string) (rules.Service, bool) {
	for s := range rules.Services() {
		if s.Named(name) {
			return s, true
		}
	}
	return rules.Service{}, false
}

// makes reports whether the provider is the maker of a family's models.
func (s *source) makes(f rules.Family) bool { return f.Home != "" && f.Home == s.Dialect.Name }

// movedTo returns the base URL that the environment gives the service, if it gives one.
func (s *source) movedTo(getenv func(string) string) string {
	url := strings.TrimRight(strings.TrimSpace(getenv(s.BaseURLVar)), "/")
	switch {
	case url == "":
	case s.BaseURLVar == "OLLAMA_HOST": // it may lack the scheme and the port
		if !strings.Contains(url, "://") {
			if _, _, err := net.SplitHostPort(url); err != nil {
				url += ":11434"
			}
			url = "http://" + url
		}
		return strings.TrimSuffix(url, "/v1") + "/v1"
	case s.API == rules.Gemini:
		return strings.TrimSuffix(url, "/v1beta") + "/v1beta"
	}
	return url
}
