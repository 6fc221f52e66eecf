// Package textx holds the rules about text on which several layers must agree.
package textx

import (
	"strings"
	"unicode"
)

// OneLine puts text on one line, free of terminal controls.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

// SplitCommand takes "/name args" apart. Of any other text, both parts are empty.
func SplitCommand(text string) (name, args string) {
	name, isCommand := strings.CutPrefix(text, "/")
	if !isCommand {
		return "", ""
	}
	if i := strings.IndexFunc(name, unicode.IsSpace); i >= 0 {
		return name[:i], strings.TrimSpace(name[i:])
	}
	return name, ""
}
