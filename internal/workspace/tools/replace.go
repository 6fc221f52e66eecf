package tools

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/secret"
)

const byteOrderMark = "\uFEFF"

// span is where an edit applies, in text whose lines end in "\n".
type span struct {
	start, end int
	edit       int
}

// applyEdits makes all of the edits or none. Line ends match whether they are
// LF or CRLF, new lines end as those around them do, and no byte outside a
// match changes.
func applyEdits(content string, edits []replacement) (string, error) {
	body := strings.TrimPrefix(content, byteOrderMark)
	spans, err := locateAll(plain(content), edits)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	out.WriteString(content[:len(content)-len(body)])
	kept, keptPlain := 0, 0 // how far the body is dealt with, and the same place in its plain form
	for _, s := range spans {
		start := advance(body, kept, s.start-keptPlain)
		out.WriteString(body[kept:start])
		out.WriteString(strings.ReplaceAll(plain(edits[s.edit].NewText), "\n", lineEndNear(body, start)))
		kept, keptPlain = advance(body, start, s.end-s.start), s.end
	}
	out.WriteString(body[kept:])
	if out.String() == content {
		return "", errors.New("each newText is the same as its oldText")
	}
	return out.String(), nil
}

// plain returns text with no byte order mark, and with LF for CRLF.
func plain(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, byteOrderMark), "\r\n", "\n")
}

// advance moves n bytes on in text, counting CRLF as one.
func advance(text string, at, n int) int {
	for range n {
		if strings.HasPrefix(text[at:], "\r\n") {
			at++
		}
		at++
	}
	return at
}

// lineEndNear returns how the line at an offset ends, or else the one before it.
func lineEndNear(text string, at int) string {
	end := strings.LastIndexByte(text[:at], '\n')
	if next := strings.IndexByte(text[at:], '\n'); next >= 0 {
		end = at + next
	}
	if end > 0 && text[end-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

// locateAll returns the spans of the edits, in the order of the text.
func locateAll(text string, edits []replacement) ([]span, error) {
	spans := make([]span, len(edits))
	for i, edit := range edits {
		old := plain(edit.OldText)
		start, err := locate(text, old)
		if err != nil {
			return nil, fmt.Errorf("edits[%d].oldText %w", i, err)
		}
		spans[i] = span{start, start + len(old), i}
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for i := 1; i < len(spans); i++ {
		if spans[i].start < spans[i-1].end {
			return nil, fmt.Errorf("edits[%d] and edits[%d] overlap: join them into one", spans[i-1].edit, spans[i].edit)
		}
	}
	return spans, nil
}

func locate(text, old string) (int, error) {
	if old == "" {
		return 0, errors.New("is empty: to add text, replace a line beside it, or write the whole file")
	}
	first := strings.Index(text, old)
	if first < 0 {
		return 0, fmt.Errorf("is not in the file: %s", whyMissing(text, old))
	}
	if gap := strings.Index(text[first+1:], old); gap >= 0 {
		return 0, fmt.Errorf("is in the file more than once, at line %d and again at line %d: add text around it until it is unique",
			lineAt(text, first), lineAt(text, first+1+gap))
	}
	return first, nil
}

func whyMissing(text, old string) string {
	if strings.Contains(old, "\uFFFD") {
		return "\uFFFD stands for bytes that are not UTF-8, so match only the text beside them"
	}
	if strings.Contains(old, secret.Marker) {
		return secret.Marker + " stands for a secret, so match only the text beside it"
	}
	if words := squeeze(old); words != "" && strings.Contains(squeeze(text), words) {
		return "its spaces, tabs or line breaks differ from the file's, so copy them exactly"
	}
	return "read the file again, and copy the text exactly"
}

// squeeze drops all blank space.
func squeeze(text string) string {
	return strings.Join(strings.Fields(text), "")
}

func lineAt(text string, at int) int {
	return 1 + strings.Count(text[:at], "\n")
}
