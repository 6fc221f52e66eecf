package provider

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/midturn/midturn/internal/base/jsonx"
)

// FilterResults is a verdict of Azure's content filter. Each of its APIs wraps the categories
// differently, but all mark one that stopped a text as in "hate": {"filtered": true}.
type FilterResults struct{ jsonx.Raw }

// maxVerdict is how much of one is read. A real one has a few hundred bytes.
const maxVerdict = 16 << 10

// String names those categories.
func (r FilterResults) String() string {
	var categories []string
	dec := jsontext.NewDecoder(bytes.NewBuffer(r.Raw[:min(len(r.Raw), maxVerdict)]), jsonx.Options)
	for token, err := dec.ReadToken(); err == nil; token, err = dec.ReadToken() {
		if token.Kind() == 't' && dec.StackPointer().LastToken() == "filtered" {
			categories = append(categories, dec.StackPointer().Parent().LastToken())
		}
	}
	slices.Sort(categories)
	return strings.Join(slices.Compact(categories), ", ")
}
