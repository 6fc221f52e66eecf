package provider

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
)

// ListModels returns the ids in a server's list of models, which is at the client's path.
// It returns none if the server has no such list.
func (c *Client) ListModels(ctx context.Context) ([]string, error) {
	if c.unfit != nil {
		return nil, c.unfit
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	req := &http.Request{Method: http.MethodGet, URL: c.url, Header: c.header.Clone()}
	req.Header.Set("Accept", "application/json")
	resp, err := c.http.Do(req.WithContext(ctx))
	if err != nil {
		return nil, c.unreachable(err)
	}
	defer resp.Body.Close()
	doc, err := io.ReadAll(io.LimitReader(resp.Body, maxEvent))
	if err != nil {
		return nil, c.unreachable(err)
	}
	if resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden {
		return nil, c.explain(responseFailure(resp, doc))
	}
	var list struct {
		Data []struct {
			ID string `json:"id"`
		} `json:"data"`
	}
	_ = jsonx.Unmarshal(doc, &list) // anything else lists no models
	var ids []string
	for _, model := range list.Data {
		ids = append(ids, model.ID)
	}
	return ids, nil
}
