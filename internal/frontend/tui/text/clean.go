package text

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/midturn/midturn/internal/base/textx"
)

// Clean makes text harmless to print: a control character is spelled out, as in
// "^[", so an escape sequence is shown and never obeyed. Newlines stay.
func Clean(s string) string {
	var b strings.Builder
	b.Grow(len(s))
	for _, r := range strings.ReplaceAll(s, "\r\n", "\n") {
		switch {
		case r == '\n':
			b.WriteRune(r)
		case r == '\t':
			b.WriteString("    ")
		case r < ' ' || r == 0x7f:
			b.WriteString(textx.Spelling(r))
		case unicode.IsControl(r), r >= 0x202a && r <= 0x202e, r >= 0x2066 && r <= 0x2069: // the last two reorder what follows
			b.WriteRune(unicode.ReplacementChar)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Line is [Clean] for a place with one row. It reads only as much as a row can show.
func Line(s string) string {
	const enough = 2000
	return Clean(strings.Join(strings.Fields(s[:min(len(s), enough)]), " "))
}

// colours matches what only sets a colour or clears the rest of a line.
var colours = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;:]*[mK]") })

// Output is [Clean] for one line that a command printed. Its colours are
// dropped, and of a progress bar only the last state is kept.
func Output(line string) string {
	line = strings.TrimRight(line, "\r")
	line = line[strings.LastIndexByte(line, '\r')+1:]
	return Clean(colours().ReplaceAllString(line, ""))
}
