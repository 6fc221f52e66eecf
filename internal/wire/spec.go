package wire

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/base/jsonx"
)

// The limits on a [Spec], in bytes of JSON. Listings hold the meta of each session.
const (
	MaxSpec = 1 << 20
	MaxMeta = 64 << 10
)

// Creation asks for a session.
type Creation struct {
	ID  string `json:"id,omitzero"`
	Cwd string `json:"cwd,omitzero"`
	Spec
}

// Spec is what a session's creator says about it. It is stored with the session, and never changes.
type Spec struct {
	// Meta comes first, since the listing of an older release looks for it only there.
	Meta         jsonx.Raw  `json:"meta,omitzero"`
	Instructions *string    `json:"instructions,omitzero"`
	Model        string     `json:"model,omitzero"`
	Tools        []ToolSpec `json:"tools,omitzero"`
	MaxTurns     int        `json:"maxTurns,omitzero"`
	MaxCost      float64    `json:"maxCost,omitzero"`
	Budget       float64    `json:"budget,omitzero"`
	Owner        string     `json:"owner,omitzero"`
}

// ToolSpec describes a tool that the client carries out.
type ToolSpec struct {
	Name        string    `json:"name"`
	Description string    `json:"description,omitzero"`
	Parameters  jsonx.Raw `json:"parameters,omitzero"`
}

// ToolNamePattern is what every provider takes as a tool's name.
const ToolNamePattern = `^[A-Za-z0-9_-]{1,64}$`

var toolName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(ToolNamePattern) })

// Encode returns the spec as it is stored, unless it is wrong whatever the host.
func (s Spec) Encode() (jsonx.Raw, error) {
	data, err := jsonx.Marshal(s)
	switch {
	case err != nil:
		return nil, Invalidf("the session's fields are not JSON: %v", err)
	case len(data) > MaxSpec || len(s.Meta) > MaxMeta:
		return nil, Refusef(TooLarge, "a session's fields may have %d KiB in all, and its meta %d KiB: shorten them", MaxSpec>>10, MaxMeta>>10)
	case s.Instructions != nil && strings.TrimSpace(*s.Instructions) == "":
		return nil, Invalidf("instructions is blank: write some, or leave the field out")
	case s.MaxTurns < 0 || s.MaxCost < 0 || s.Budget < 0:
		return nil, Invalidf("maxTurns, maxCost and budget must be above zero, or left out")
	}
	if err := asks.CheckName("owner", s.Owner); err != nil {
		return nil, Invalidf("%v", err)
	}
	named := map[string]bool{}
	for _, t := range s.Tools {
		if named[t.Name] {
			return nil, Invalidf("two tools are named %q: rename one", t.Name)
		}
		if err := t.check(); err != nil {
			return nil, err
		}
		named[t.Name] = true
	}
	return data, nil
}

func (t ToolSpec) check() error {
	var schema struct {
		Type string `json:"type"`
	}
	switch {
	case !toolName().MatchString(t.Name) || strings.HasPrefix(t.Name, "mcp__"):
		return Invalidf("%.80q cannot be a tool's name: use 1 to 64 letters, digits, _ and -, and do not begin with mcp__", t.Name)
	case t.Parameters != nil && (jsonx.Unmarshal(t.Parameters, &schema) != nil || schema.Type != "object"):
		return Invalidf(`the parameters of the tool %s must be a JSON Schema with "type":"object", or left out`, t.Name)
	}
	return nil
}

// Differs returns the name of a field that s gives, and that the stored spec has otherwise.
func (s Spec) Differs(stored Spec) string {
	given, have := s.fields(), stored.fields()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if value := string(given[name]); value != string(have[name]) && (have[name] != nil || value != "[]" && value != "null") {
			return name
		}
	}
	return ""
}

// fields returns those that are given, each in a form that ignores spelling but rounds no integer.
func (s Spec) fields() (fields map[string]jsontext.Value) {
	data, _ := jsonx.Marshal(s) // Encode has passed it
	_ = (*jsontext.Value)(&data).Canonicalize(jsonx.Options, jsontext.CanonicalizeRawInts(false))
	_ = jsonx.Unmarshal(data, &fields)
	return fields
}

// The sessions in one page of the listing.
const (
	DefaultPage = 100
	LongestPage = 1000
)

// Page is a part of the listing, by default in the order of ids. The zero value is all of it.
type Page struct {
	// After is the id after which the page begins, and Limit the most sessions that it has.
	After string
	Limit int
	// Waiting leaves out the sessions that wait for no answer.
	Waiting bool
	// Parent, if not empty, lists that session's children. No other page has a child.
	Parent string
	// Owner and ModifiedBefore, unless they are zero, leave out the sessions of others, and those that have changed since.
	Owner          string
	ModifiedBefore time.Time
	// Recent orders the sessions as [ByRecency] does. Such a page has no After and no Parent.
	Recent bool
}

// ByRecency puts first the sessions that ask, and then those that changed last.
func ByRecency(a, b Description) int {
	switch {
	case a.Asks == b.Asks:
		return cmp.Or(b.Modified.Compare(a.Modified), cmp.Compare(a.ID, b.ID))
	case a.Asks:
		return -1
	}
	return 1
}

// Cut returns as many sessions as the page takes, of those that are in its order.
func (p Page) Cut(sessions []Description) Listing {
	switch {
	case p.Limit == 0 || len(sessions) <= p.Limit:
		return Listing{Sessions: sessions}
	case p.Recent:
		return Listing{Sessions: sessions[:p.Limit], More: true}
	}
	return Listing{Sessions: sessions[:p.Limit], Next: sessions[p.Limit-1].ID}
}

// Admits reports whether a session passes the page's filters.
func (p Page) Admits(d Description) bool {
	return (d.Waiting || !p.Waiting) && (p.Owner == "" || d.Owner == p.Owner) && (p.ModifiedBefore.IsZero() || d.Modified.Before(p.ModifiedBefore))
}

// Listing answers GET /v1/sessions.
type Listing struct {
	Sessions []Description `json:"sessions"`
	// Next is the After of the next page, if there is one.
	Next string `json:"next,omitzero"`
	// More says that a page of recent sessions leaves some out.
	More bool `json:"more,omitzero"`
}
