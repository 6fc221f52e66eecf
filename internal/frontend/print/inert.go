package print

import (
	"fmt"
	"strings"
	"unicode"
)

// Inert returns text that a terminal only shows: each control character but
// newline and tab is spelled out, as in JSON.
func Inert(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
