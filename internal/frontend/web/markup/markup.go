// Package markup turns Markdown into a tree that a page builds its elements from.
// There is no HTML on the way, so nothing in a text can become markup or load anything.
package markup

import (
	"net/http"

	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/wire"
)

// mostTexts bounds a request.
const mostTexts = 1000

type request struct {
	Texts []string `json:"texts"`
}

type response struct {
	Documents [][]node `json:"documents"`
}

// Route returns the one route. Who may use it is its caller's concern.
func Route() httpapi.Route {
	return httpapi.Route{Method: "POST", Path: "/v1/markdown", Body: true, Serve: serve}
}

func serve(w http.ResponseWriter, r *http.Request) error {
	switch asked, err := httpapi.Decode[request](r); {
	case err != nil:
		return err
	case asked.Texts == nil:
		return wire.Invalidf(`the body needs "texts": give a list of strings`)
	case len(asked.Texts) > mostTexts:
		return wire.Invalidf("%d texts are too many: send at most %d at a time", len(asked.Texts), mostTexts)
	default:
		return httpapi.Reply(w, http.StatusOK, response{documents(asked.Texts)})
	}
}
