package tools

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/midturn/midturn/internal/workspace/shell"
)

// page collects the first lines of an output, as many as a model is shown.
type page struct {
	text  strings.Builder
	lines int
	// full is set once a line did not fit.
	full bool
}

// add appends a line, which brings its own end, and reports whether it fitted.
func (p *page) add(line string) bool {
	p.full = p.full || p.lines == shell.MaxLines || p.text.Len()+len(line) > shell.MaxBytes
	if !p.full {
		p.text.WriteString(line)
		p.lines++
	}
	return !p.full
}

// listing is a page of results, of which the caller asked for at most limit.
type listing struct {
	page
	limit, count int
	// more is set once a result past the limit was found.
	more bool
}

func newListing(limit, usual int) *listing {
	if limit <= 0 {
		limit = usual
	}
	return &listing{limit: limit}
}

// take counts a result, and reports whether it is within the limit.
func (l *listing) take() bool {
	l.count++
	l.more = l.count > l.limit
	return !l.more
}

func (l *listing) addLine(line string) bool {
	return l.add(strings.ToValidUTF8(line, "\uFFFD") + "\n")
}

// render returns the results, or empty if there are none. If some were left
// out it says so, with the way to narrow the call.
func (l *listing) render(empty, narrow string) string {
	text := strings.TrimSuffix(l.text.String(), "\n")
	switch {
	case l.full:
		return withNote(text, fmt.Sprintf("[The output was cut at %d lines or %d KB. For the rest, %s.]", shell.MaxLines, shell.MaxBytes>>10, narrow))
	case l.more:
		return withNote(text, fmt.Sprintf("[These are the first %d. For more, use limit=%d or %s.]", l.limit, 2*l.limit, narrow))
	case text == "":
		return empty
	}
	return text
}

// withNote puts a note, if there is one, below text and a blank line.
func withNote(text, note string) string {
	if text == "" || note == "" {
		return text + note
	}
	return strings.TrimSuffix(text, "\n") + "\n\n" + note
}

// runeStart moves i back to the start of a character, or to the nearer end of text.
func runeStart(text []byte, i int) int {
	i = min(max(i, 0), len(text))
	for i > 0 && i < len(text) && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}
