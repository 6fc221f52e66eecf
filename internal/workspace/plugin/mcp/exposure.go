package mcp

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/workspace/toolname"
)

// This file says which of a server's tools the user keeps from the model.

const hidden = "hidden"

// exposures keeps the order of the file, since the first pattern that fits wins.
type exposures []exposure

type exposure struct{ pattern, value string }

func (x *exposures) UnmarshalJSON(data []byte) error {
	var values map[string]string
	if err := jsonx.Unmarshal(data, &values); err != nil {
		return err
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), jsonx.Options)
	for token, err := dec.ReadToken(); err == nil; token, err = dec.ReadToken() {
		if _, read := dec.StackIndex(dec.StackDepth()); token.Kind() == '"' && read%2 == 1 {
			*x = append(*x, exposure{token.String(), values[token.String()]})
		}
	}
	return nil
}

// names are those of one tool.
type names struct {
	// own is the server's. offered is the model's, which is whole unless it ends in a hash.
	own, whole, offered string
}

func (n names) matchedBy(pattern string) bool {
	return toolname.Matches(pattern, n.whole) || toolname.Matches(pattern, n.offered)
}

// lists reports whether an item of one of the entry's lists names a tool, with the server's name or without.
func (e *entry) lists(item string, tool names) bool {
	if toolname.IsMCP(item) && tool.matchedBy(item) {
		return true
	}
	// To a pattern a slash is special.
	byOwnName := toolname.Matches(strings.ReplaceAll(item, "/", "\x00"), strings.ReplaceAll(tool.own, "/", "\x00"))
	return byOwnName || tool.matchedBy(toolname.OfMCP(e.name, "")+strings.TrimSpace(item))
}

// hides reports whether the user keeps this tool from the model.
func (e *entry) hides(tool names) bool {
	namesIt := func(item string) bool { return e.lists(item, tool) }
	if slices.ContainsFunc(slices.Concat(e.ExcludeTools, e.DisabledTools), namesIt) {
		return true
	}
	for _, only := range [][]string{e.IncludeTools, e.EnabledTools} {
		if only != nil && !slices.ContainsFunc(only, namesIt) {
			return true
		}
	}
	return strings.EqualFold(strings.TrimSpace(e.exposureOf(tool)), hidden)
}

// exposureOf prefers the server's own spelling to any other, and a name to a pattern.
func (e *entry) exposureOf(tool names) string {
	for _, fits := range []func(exposure) bool{
		func(x exposure) bool { return x.pattern == tool.own },
		func(x exposure) bool { return !strings.Contains(x.pattern, "*") && e.lists(x.pattern, tool) },
		func(x exposure) bool { return e.lists(x.pattern, tool) },
	} {
		if i := slices.IndexFunc(e.ToolExposure, fits); i >= 0 {
			return e.ToolExposure[i].value
		}
	}
	return e.Exposure
}

// unknownExposures tells of values that may have been meant to hide a tool. The known ones are Pi's.
func (e *entry) unknownExposures() (notes []string) {
	known := []string{"", hidden, "direct", "deferred", "codemode"}
	for _, x := range append(exposures{{value: e.Exposure}}, e.ToolExposure...) {
		if value := strings.ToLower(strings.TrimSpace(x.value)); !slices.Contains(known, value) {
			known = append(known, value)
			notes = append(notes, fmt.Sprintf("the exposure %.40q hides nothing: write %q or \"direct\"", x.value, hidden))
		}
	}
	return notes
}

// strays returns the places of what the user wrote for this server's tools, and that matches none of them.
func (e *entry) strays(guards []toolname.Guard, tools []names) (places []string) {
	items := slices.Concat(e.ExcludeTools, e.DisabledTools, e.IncludeTools, e.EnabledTools)
	for _, x := range e.ToolExposure {
		items = append(items, x.pattern)
	}
	for _, item := range items {
		if !slices.ContainsFunc(tools, func(tool names) bool { return e.lists(item, tool) }) {
			places = append(places, fmt.Sprintf("%q in its entry", item))
		}
	}
	for _, guard := range guards {
		matches := func(tool names) bool { return tool.matchedBy(guard.Pattern) }
		if toolname.NamesServer(guard.Pattern, e.name) && len(tools) > 0 && !slices.ContainsFunc(tools, matches) {
			places = append(places, guard.Place)
		}
	}
	return places
}
