package models

import (
	"context"
	"fmt"
	"strings"

	"github.com/midturn/midturn/internal/provider"
)

// defaultModel returns the id of the model to use when only its provider was chosen.
func (r *Registry) defaultModel(ctx context.Context, s *source, c Choice) (string, error) {
	if len(s.configured.Models) > 0 {
		return s.configured.Models[0].ID, nil
	}
	if s.defaultModel != "" {
		return s.defaultModel, nil
	}
	return r.askServer(ctx, s, c)
}

// askServer returns the id of the only model that a server offers.
func (r *Registry) askServer(ctx context.Context, s *source, c Choice) (string, error) {
	d := r.describe(s, unlisted("any"), c.BaseURL)
	if err := d.check(); err != nil {
		return "", r.unfit(s, c, d, err)
	}
	if d.API != chatAPI && d.API != responsesAPI {
		return "", fmt.Errorf("%s has no default model here: name one with --model", s.id)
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
		return "", a.withCure(err)
	case len(ids) == 0:
		return "", fmt.Errorf("%s lists no models: name one with --model", client.Info().BaseURL)
	case len(ids) == 1:
		return ids[0], nil
	}
	names := fmt.Sprintf("%q", ids[:min(len(ids), shown)])
	return "", fmt.Errorf("%s has %d models: name one with --model, such as %s", client.Info().BaseURL, len(ids), strings.Trim(names, "[]"))
}
