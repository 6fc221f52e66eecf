package tools

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/workspace/shell"
)

// MaxBytes returns how much of an output the model of a call is shown. That is about a
// quarter of a small window, so that one result cannot leave it without room to reply.
func MaxBytes(ctx context.Context) int {
	if s, _ := midturn.Serving(ctx); s != nil {
		return MaxBytesIn(s.State().Model.ContextWindow)
	}
	return shell.MaxBytes
}

// MaxBytesIn is [MaxBytes] for a window of so many tokens, where 0 is unknown.
func MaxBytesIn(window int) int {
	const least = 2 << 10
	return min(max(cmp.Or(window, math.MaxInt)/4*3, least), shell.MaxBytes)
}

// page collects the first lines of an output, as many as a model is shown.
type page struct {
	most  int // bytes
	text  strings.Builder
	lines int
	// full is set once a line did not fit.
	full bool
}

// add appends a line, which brings its own end, and reports whether it fitted.
func (p *page) add(line string) bool {
	p.full = p.full || p.lines == shell.MaxLines || p.text.Len()+len(line) > p.most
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

func newListing(ctx context.Context, limit, usual int) *listing {
	if limit <= 0 {
		limit = usual
	}
	return &listing{page: page{most: MaxBytes(ctx)}, limit: limit}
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
		return withNote(text, fmt.Sprintf("[The output was cut at %d lines or %d KB. For the rest, %s.]", shell.MaxLines, l.most>>10, narrow))
	case l.more:
		return withNote(text, fmt.Sprintf("[These are the first %d. For more, use limit=%d or %s.]", l.limit, 2*l.limit, narrow))
	case text == "":
		return empty
	}
	return text
}

// withNote puts a note below text and a blank line.
func withNote(text, note string) string {
	if text == "" {
		return note
	}
	return strings.TrimSuffix(text, "\n") + "\n\n" + note
}
