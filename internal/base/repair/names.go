// Package repair turns a model's near miss of a call into the call that it meant. What
// is right stays as it is, and what has two readings is an error that says why.
package repair

import (
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
)

// ToolName returns the one of names that a model meant.
func ToolName(written string, names []string) (string, error) {
	trimmed := strings.TrimSpace(written)
	for _, spelling := range []string{written, trimmed} {
		if slices.Contains(names, spelling) {
			return spelling, nil
		}
	}
	switch near := alike(strings.TrimPrefix(trimmed, "functions."), names); len(near) { // OpenAI's models know their tools by that prefix
	case 0:
		return written, fmt.Errorf("there is no tool named %.100q; the tools are: %s", written, strings.Join(names, ", "))
	case 1:
		return near[0], nil
	default:
		return written, fmt.Errorf("the name %.100q could mean %s: call one by its exact name", written, strings.Join(near, " or "))
	}
}

// alike returns the names that differ from this one at most in case and in what parts their words.
func alike(written string, names []string) []string {
	written = fold(written)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return fold(name) != written })
}

func fold(name string) string { return jsonx.FoldKey(strings.Join(strings.Fields(name), "")) }

// synonyms are the names, folded, that models have learnt for one argument from different agents.
var synonyms = [][]string{
	{"path", "filepath", "file", "filename"},
	{"oldtext", "oldstring", "oldstr"},
	{"newtext", "newstring", "newstr"},
	{"content", "contents", "filetext"},
	{"command", "cmd"},
}

// meanings returns the declared names that an unknown key may stand for.
func meanings(key string, declared []string) (names []string) {
	names = alike(key, declared)
	if len(names) > 0 {
		return names
	}
	for _, group := range synonyms {
		if slices.Contains(group, fold(key)) {
			for _, synonym := range group {
				names = append(names, alike(synonym, declared)...)
			}
		}
	}
	return names
}
