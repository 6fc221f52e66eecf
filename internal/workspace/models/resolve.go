package models

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/provider"
	"github.com/midturn/midturn/internal/provider/rules"
	"github.com/midturn/midturn/llm"
)

// Choice is what the flags say. If it is empty, the model is the first of
// models.json, or else the default of the first provider whose key is set.
type Choice struct {
	Provider string
	// Model may be "provider/id", and may end in a thinking level such as ":high".
	Model           string
	APIKey, BaseURL string
}

// Resolve returns the chosen model, and the thinking level that its name ends in, if any.
// It contacts a server only to ask for its model, when the choice names a server alone.
func (r *Registry) Resolve(ctx context.Context, c Choice) (llm.Model, llm.Thinking, error) {
	c.Provider = strings.TrimSpace(c.Provider)
	name, level := r.CutLevel(strings.TrimSpace(c.Model))
	s, id, err := r.choose(c, name)
	if err == nil && id == "" {
		id, err = r.defaultModel(ctx, s, c)
	}
	if err != nil {
		return nil, "", err
	}
	d := r.describe(s, r.lookUp(s, id, level, c.BaseURL == ""), c.BaseURL)
	if err := d.check(); err != nil {
		return nil, "", r.unfit(s, c, d, err)
	}
	a, err := r.access(s, d, c)
	if err != nil {
		return nil, "", err
	}
	return &model{registry: r, description: d, access: a, info: d.publicInfo()}, level, nil
}

// Switch resolves a model that the user names after choosing with flags. The
// flags' key and address go along if the model is of the same provider, and only then.
func (r *Registry) Switch(ctx context.Context, flags Choice, provider, name string) (llm.Model, llm.Thinking, error) {
	c := Choice{Provider: provider, Model: name}
	if flags.APIKey == "" && flags.BaseURL == "" {
		return r.Resolve(ctx, c)
	}
	flags.Provider = strings.TrimSpace(flags.Provider)
	flagged, _ := r.CutLevel(strings.TrimSpace(flags.Model))
	if own, _, err := r.choose(flags, flagged); err == nil && r.staysWith(own, c) {
		c = Choice{Provider: own.ID, Model: name, APIKey: flags.APIKey, BaseURL: flags.BaseURL}
	}
	return r.Resolve(ctx, c)
}

// staysWith reports whether a choice means a model of this provider. A name
// alone does, unless the provider lacks it and another that can be used has it.
func (r *Registry) staysWith(own *source, c Choice) bool {
	if c.Provider != "" {
		return own.Named(c.Provider)
	}
	name, _ := r.CutLevel(strings.TrimSpace(c.Model))
	if findAny(r.entries(own), own.idOf(name)) != nil {
		return true
	}
	if prefix, _, ok := strings.Cut(name, "/"); ok && own.Named(prefix) {
		return true
	}
	other, _, err := r.choose(c, name)
	return err != nil || other == own || !r.ready(other)
}

func (r *Registry) unfit(s *source, c Choice, d description, err error) error {
	where := r.modelsPath
	if _, bad := provider.ParseBaseURL(d.BaseURL); bad != nil && c.BaseURL != "" {
		where = "--base-url"
	} else if bad != nil && d.BaseURL != "" && d.BaseURL == s.movedTo(r.opts.Getenv) {
		where = s.BaseURLVar
	}
	return fmt.Errorf("%s: cannot use %s: %w", where, s.ID, err)
}

// CutLevel takes a thinking level off a model's name, unless it is part of an id in models.json.
func (r *Registry) CutLevel(name string) (string, llm.Thinking) {
	at := strings.LastIndex(name, ":")
	level := llm.Thinking(strings.ToLower(name[at+1:]))
	if at < 0 || !slices.Contains(llmx.Levels(), level) {
		return name, ""
	}
	for _, s := range r.sources {
		if findEntry(s.configured.Models, strings.TrimPrefix(name, s.ID+"/")) != nil {
			return name, ""
		}
	}
	return name[:at], level
}

// choose finds the provider, and the model's id there. The id is empty if the choice leaves it open.
func (r *Registry) choose(c Choice, name string) (*source, string, error) {
	prefix, rest, hasPrefix := strings.Cut(name, "/")
	switch s := r.source(c.Provider); {
	case s != nil:
		return s, s.idOf(name), nil
	case c.Provider != "" && c.BaseURL != "":
		return &source{Service: rules.Service{ID: c.Provider, Keyless: true}}, name, nil
	case c.Provider != "":
		return nil, "", r.unknownProvider(c.Provider)
	case c.BaseURL != "":
		s, id := r.chooseAt(c.BaseURL, name)
		return s, id, nil
	case name == "":
		s, err := r.chooseDefault(c)
		return s, "", err
	}
	named := r.source(prefix)
	if named != nil && hasPrefix && (c.APIKey != "" || r.ready(named)) {
		return named, named.idOf(name), nil
	}
	if s, id := r.search(name, c.APIKey != ""); s != nil { // a router's ids begin with the names of other providers
		return s, id, nil
	}
	if named != nil {
		return named, rest, nil
	}
	if hasPrefix {
		return nil, "", r.unknownProvider(prefix)
	}
	return r.chooseUnready(name, c)
}

// idOf takes the provider's name off the start of a model's, unless it is part of the id.
func (s *source) idOf(name string) string {
	prefix, rest, hasPrefix := strings.Cut(name, "/")
	listed := findEntry(s.configured.Models, name) != nil
	ownOrg := s.OrgIDs && !strings.Contains(rest, "/")
	if hasPrefix && s.Named(prefix) && !listed && !ownOrg {
		return rest
	}
	return name
}

// chooseAt finds the provider for a base URL. A provider's key goes to another
// address only if the user names that provider, and the start of an open model's
// id, such as "openai/gpt-oss-20b" or "Qwen/Qwen3-32B", does not.
func (r *Registry) chooseAt(baseURL, name string) (*source, string) {
	for _, s := range r.sources {
		if !s.Keyless && sameHost(baseURL, s.BaseURL) || s.configured.BaseURL == baseURL {
			return s, s.idOf(name)
		}
	}
	if prefix, rest, ok := strings.Cut(name, "/"); ok {
		if s := r.source(prefix); s != nil && (s.Keyless || s.API != "" && !provider.Mentions(rest, "gpt-oss", "gemma", "minimax")) {
			return s, rest
		}
	}
	return &source{Service: rules.Service{ID: provider.Unnamed, Keyless: true}}, name
}

func sameHost(a, b string) bool {
	urlA, errA := provider.ParseBaseURL(a)
	urlB, errB := provider.ParseBaseURL(b)
	return errA == nil && errB == nil && urlA.Scheme == urlB.Scheme && strings.EqualFold(urlA.Host, urlB.Host)
}
