package httpapi

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
)

// reader makes a command of a request.
type reader func(*http.Request) (wire.Command, error)

// named reads a command that has only what its path and its query say. Its route has refused the parameters that it does not take.
func named(name string) reader {
	return func(r *http.Request) (wire.Command, error) {
		query := r.URL.Query()
		first, badFirst := count(query, "first")
		last, badLast := count(query, "last")
		since, badSince := text(query, "since", "an entry's id, or leave it out")
		before, badBefore := text(query, "before", "an entry's id, or leave it out")
		queue, badQueue := text(query, "queue", "steering or followUp, or leave it out to clear both")
		c := wire.Command{Type: name, InputID: r.PathValue("inputId"), First: first, Last: last, Since: since, Before: before, Queue: queue}
		return c, cmp.Or(badFirst, badLast, badSince, badBefore, badQueue)
	}
}

func readStop(*http.Request) (wire.Command, error) {
	return wire.Command{Type: "abort", ClearQueue: true}, nil
}

// NewInput is the body that sends an input.
type NewInput struct {
	Message   string           `json:"message"`
	Images    []wire.Image     `json:"images,omitzero"`
	Files     []wire.File      `json:"files,omitempty"`
	Behavior  midturn.Behavior `json:"behavior,omitzero"`
	InputID   string           `json:"inputId,omitzero"`
	Source    string           `json:"source,omitzero"`
	Meta      jsonx.Raw        `json:"meta,omitzero"`
	FromAgent bool             `json:"fromAgent,omitzero"`
}

func readInput(name string) reader {
	return func(r *http.Request) (wire.Command, error) {
		in, err := Decode[NewInput](r)
		c := wire.Command{
			Type: name, Message: &in.Message, Images: &in.Images, Files: &in.Files, StreamingBehavior: string(in.Behavior),
			InputID: in.InputID, Source: in.Source, Meta: in.Meta, FromAgent: in.FromAgent,
		}
		err = cmp.Or(err, adoptKey(&c, r))
		return c, err
	}
}

// adoptKey makes the Idempotency-Key, if there is one, the id of the command's input.
func adoptKey(c *wire.Command, r *http.Request) error {
	key := r.Header.Get("Idempotency-Key")
	if key != "" && c.InputID != "" && key != c.InputID {
		return wire.Invalidf("Idempotency-Key is %q but inputId is %q: give only one", key, c.InputID)
	}
	c.InputID = cmp.Or(key, c.InputID)
	return nil
}

func readChange(r *http.Request) (wire.Command, error) {
	c, err := Decode[struct {
		Message  *string       `json:"message"`
		Images   *[]wire.Image `json:"images"`
		Files    *[]wire.File  `json:"files"`
		Behavior string        `json:"behavior"`
		Before   string        `json:"before"`
	}](r)
	return wire.Command{Type: "edit_input", InputID: r.PathValue("inputId"), Message: c.Message, Images: c.Images, Files: c.Files, Behavior: c.Behavior, Before: c.Before}, err
}

func readAnswer(r *http.Request) (wire.Command, error) {
	answer, err := Decode[wire.Answer](r)
	return wire.Command{Type: "answer_call", ToolCallID: r.PathValue("toolCallId"), Answer: answer}, err
}

// readCommand reads an RPC command. It refuses a field that the command does not read, but for RPC's id, which asks for nothing.
func readCommand(r *http.Request) (none wire.Command, _ error) {
	body, err := ReadBody(r)
	if err != nil {
		return none, err
	}
	c, err := wire.Parse(body)
	if err != nil {
		return none, err
	}
	if fromPeer(r) {
		c.Type = strings.TrimSuffix(c.Type, WithFiles)
	}
	row := protocol.Commands.Find(c.Type)
	if row.Via&protocol.HTTP == 0 && !peerAsks(r, ValuesHeader) {
		return none, wire.Invalidf("the command %q is not offered over HTTP: use one of %s", c.Type, strings.Join(protocol.Commands.Names(protocol.HTTP), ", "))
	}
	var given map[string]jsonx.Raw
	_ = jsonx.Unmarshal(body, &given) // Parse has passed it
	known := append([]string{"type"}, row.Fields...)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if name != "id" && !slices.Contains(known, name) {
			return none, wire.Invalidf("the command %s has no field %.100q: use only %s", c.Type, name, strings.Join(known, ", "))
		}
	}
	if row.Is(protocol.Sends) {
		err = adoptKey(c, r)
	}
	return *c, err
}

// text reads a parameter that may be left out, but not empty.
func text(query url.Values, name, fix string) (string, error) {
	if query.Has(name) && query.Get(name) == "" {
		return "", wire.Invalidf("%s is empty: give %s", name, fix)
	}
	return query.Get(name), nil
}

// count returns nil if the parameter is not given.
func count(query url.Values, name string) (*int, error) {
	if !query.Has(name) {
		return nil, nil
	}
	n, err := strconv.Atoi(query.Get(name))
	if err != nil || n < 0 {
		return nil, wire.Invalidf("%s must be a whole number, 0 or more", name)
	}
	return &n, nil
}

// moment returns zero if the parameter is not given.
func moment(query url.Values, name string) (time.Time, error) {
	if !query.Has(name) {
		return time.Time{}, nil
	}
	t, err := time.Parse(time.RFC3339, query.Get(name))
	if err != nil || t.IsZero() {
		return t, wire.Invalidf("%s must be a time such as 2026-01-31T00:00:00Z, with any + written as %%2B", name)
	}
	return t, nil
}

// flag reads a parameter that is true, false, or for true has no value.
func flag(query url.Values, name string) (bool, error) {
	if !slices.Contains([]string{"true", "false", ""}, query.Get(name)) {
		return false, wire.Invalidf("%s must be true or false", name)
	}
	return query.Has(name) && query.Get(name) != "false", nil
}
