package models

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/midturn/midturn/internal/provider"
	"github.com/midturn/midturn/internal/provider/rules"
)

// chooseDefault returns the first provider that the user has set up.
func (r *Registry) chooseDefault(c Choice) (*source, error) {
	if c.APIKey != "" {
		return nil, errors.New("--api-key does not say whose key it is: add --model provider/id, --provider or --base-url")
	}
	var fault error
	for _, s := range r.sources {
		chosen, err := r.isSetUp(s)
		if chosen {
			return s, nil
		}
		fault = cmp.Or(fault, err)
	}
	if fault != nil {
		return nil, fault
	}
	return nil, fmt.Errorf("no model is set up: set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, DEEPSEEK_API_KEY, "+
		"DASHSCOPE_API_KEY or OPENROUTER_API_KEY; or name a local model, as in --model ollama/qwen3 or "+
		"--base-url http://localhost:8080/v1; or add one to %s. `midturn demo` needs no key", r.modelsPath)
}

// isSetUp reports whether a provider can be the default. Its error is why one that was meant to be cannot.
func (r *Registry) isSetUp(s *source) (bool, error) {
	key, err := r.key(s, "")
	if err != nil {
		return false, err
	}
	if len(s.configured.Models) == 0 && s.configured.BaseURL == "" {
		inFile := s.login.Key+s.configured.APIKey != ""
		return key.Text != "" && s.DefaultModel != "" && (inFile || !s.ByName && !rules.Has(s.SpareKeyVars, key.where)), nil
	}
	model := unlisted("any")
	if len(s.configured.Models) > 0 {
		model = s.configured.Models[0]
	}
	d := r.describe(s, model, "")
	if err := d.check(); err != nil {
		return false, r.unfit(s, Choice{}, d, err)
	}
	return r.ready(s), nil
}

// defaultModel returns the id of the model to use when only its provider was chosen.
func (r *Registry) defaultModel(ctx context.Context, s *source, c Choice) (string, error) {
	if len(s.configured.Models) > 0 {
		return s.configured.Models[0].ID, nil
	}
	if s.DefaultModel != "" {
		return s.DefaultModel, nil
	}
	return r.askServer(ctx, s, c)
}

// askServer returns the id of the only model that a server offers.
func (r *Registry) askServer(ctx context.Context, s *source, c Choice) (string, error) {
	d := r.describe(s, unlisted("any"), c.BaseURL)
	if err := d.check(); err != nil {
		return "", r.unfit(s, c, d, err)
	}
	if d.API != rules.Chat && d.API != rules.Responses {
		return "", fmt.Errorf("%s has no default model here: name one with --model", s.ID)
	}
	a, err := r.access(s, d, c)
	if err != nil {
		return "", err
	}
	creds, err := a.fetch(ctx)
	if err != nil {
		return "", err
	}
	client := provider.NewClient(provider.Config{Info: d.info(), Path: "/models", APIKey: creds.key, Headers: creds.headers, HTTPClient: r.http})
	ids, err := client.ListModels(ctx)
	const shown = 8
	switch {
	case err != nil:
		return "", a.withFix(err)
	case len(ids) == 0:
		return "", fmt.Errorf("%s lists no models: name one with --model", client.Info().BaseURL)
	case len(ids) == 1:
		return ids[0], nil
	}
	names := fmt.Sprintf("%q", ids[:min(len(ids), shown)])
	return "", fmt.Errorf("%s has %d models: name one with --model, such as %s", client.Info().BaseURL, len(ids), strings.Trim(names, "[]"))
}
