package tools

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/midturn/midturn/internal/base/secret"
)

// span is where an edit applies, in text whose lines end in "\n".
type span struct {
	start, end int
	edit       int
	loose      bool // the match is not exact
}

// applyEdits makes all of the edits or none. Line ends match whether they are
// LF or CRLF, new lines end as those around them do, and no byte outside a
// match changes. Loose says that some match was not exact.
func applyEdits(content string, edits []replacement, secrets *secret.Set) (_ string, loose bool, _ error) {
	body := strings.TrimPrefix(content, byteOrderMark)
	spans, err := locateAll(plain(content), edits, secrets)
	if err != nil {
		return "", false, err
	}
	var out strings.Builder
	out.WriteString(content[:len(content)-len(body)])
	kept, keptPlain := 0, 0 // how far the body is dealt with, and the same place in its plain form
	for _, s := range spans {
		start := advance(body, kept, s.start-keptPlain)
		out.WriteString(body[kept:start])
		kept, keptPlain, loose = advance(body, start, s.end-s.start), s.end, loose || s.loose
		out.WriteString(rewrite(body[start:kept], plain(edits[s.edit].OldText), plain(edits[s.edit].NewText), lineEndNear(body, start)))
	}
	out.WriteString(body[kept:])
	if out.String() == content {
		return "", false, errors.New("each newText is the same as its oldText")
	}
	return out.String(), loose, nil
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
	if end < 0 {
		return cmp.Or(usualLineEnd(text), "\n")
	}
	if end > 0 && text[end-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

// locateAll returns the spans of the edits, in the order of the text. It fails with the faults of all, so that one more call can mend them.
func locateAll(text string, edits []replacement, secrets *secret.Set) (spans []span, _ error) {
	const mostFaults = 20
	var faults []error
	for i, edit := range edits {
		if len(faults) == mostFaults {
			faults = append(faults, fmt.Errorf("edits[%d] and those after it were not tried", i))
			break
		}
		found, err := locate(text, plain(edit.OldText), secrets)
		if err != nil {
			faults = append(faults, fmt.Errorf("edits[%d].oldText %w", i, err))
			continue
		}
		found.edit = i
		spans = append(spans, found)
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for i := 1; i < len(spans) && len(faults) < 2*mostFaults; i++ {
		if spans[i].start < spans[i-1].end {
			faults = append(faults, fmt.Errorf("edits[%d] and edits[%d] overlap at line %d: join them into one", spans[i-1].edit, spans[i].edit, lineAt(text, spans[i].start)))
		}
	}
	return spans, errors.Join(faults...)
}

// locate looks for a loose match only where there is no exact one.
func locate(text, old string, secrets *secret.Set) (span, error) {
	if old == "" {
		return span{}, errors.New("is empty: to add text, replace a line beside it, or write the whole file")
	}
	if first := strings.Index(text, old); first >= 0 {
		if gap := strings.Index(text[first+1:], old); gap >= 0 {
			return span{}, repeated("", text, first, first+1+gap)
		}
		return span{start: first, end: first + len(old)}, nil
	}
	switch found := findLoosely(text, old); len(found) {
	case 0:
		return span{}, missing(text, old, secrets)
	case 1:
		return found[0], nil
	default:
		return span{}, repeated(" with other typography or trailing blanks", text, found[0].start, found[1].start)
	}
}

func repeated(how, text string, first, second int) error {
	return fmt.Errorf("is in the file more than once%s, at line %d and again at line %d: add text around it until it is unique",
		how, lineAt(text, first), lineAt(text, second))
}

// missing hides the secrets before it quotes the file, since a quote may be cut inside one.
func missing(text, old string, secrets *secret.Set) error {
	near := nearest(secrets.Hide(text), old)
	why := "read the file again, and copy the text exactly"
	switch words := squeeze(old); {
	case strings.Contains(old, "\uFFFD"):
		why = "\uFFFD stands for bytes that are not UTF-8, so match only the text beside them"
	case strings.Contains(old, secret.Marker):
		why = secret.Marker + " stands for a secret, so match only the text beside it"
	case !utf8.ValidString(text) && utf8.RuneCountInString(old) < len(old):
		why = "the file has bytes that are not UTF-8, so match only ASCII, or convert it with iconv"
	case words != "" && strings.Contains(squeeze(text), words):
		why = "its spaces, tabs or line breaks differ from the file's, so copy them exactly"
	case near != "":
		why = "copy the text exactly"
	}
	return fmt.Errorf("is not in the file: %s%s", why, near)
}

// squeeze drops all blank space.
func squeeze(text string) string {
	return strings.Join(strings.Fields(text), "")
}

func lineAt(text string, at int) int {
	return 1 + strings.Count(text[:at], "\n")
}
