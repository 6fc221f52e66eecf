package tools

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript"
)

const (
	diffContext = 4
	// maxPatchSize keeps an edit of a minified file from swelling the session.
	maxPatchSize = 1 << 20
)

// editDetails is what hosts are shown of an edit, in Pi's form.
type editDetails struct {
	// Diff has a sign and a line number before each line.
	Diff string `json:"diff"`
	// Patch is a unified diff.
	Patch            string `json:"patch"`
	FirstChangedLine int    `json:"firstChangedLine"`

	Undo *Revision        `json:"midturn.undo"`
	Seen *transcript.Seen `json:"midturn.seen,omitzero"`
}

// writeDetails has a diff only if there was a file, and it could be read.
type writeDetails struct {
	Diff string           `json:"diff,omitzero"`
	Undo *Revision        `json:"midturn.undo"`
	Seen *transcript.Seen `json:"midturn.seen"`
}

var errLargeDiff = errors.New("the diff is larger than 1 MB")

func (w Place) describeEdit(path string, file textFile, after string, seen *transcript.Seen) ([]byte, error) {
	details, err := w.compare(path, file.text, after)
	if err != nil && !errors.Is(err, errLargeDiff) {
		return nil, err
	}
	details.Undo = w.revision(path, file, after)
	details.Seen = seen
	return jsonx.Marshal(details)
}

func (w Place) describeWrite(path string, file textFile, after string, seen *transcript.Seen) ([]byte, error) {
	details := writeDetails{Undo: w.revision(path, file, after), Seen: seen}
	if !file.missing && file.partial == nil {
		compared, err := w.compare(path, file.text, after)
		if err != nil && !errors.Is(err, errLargeDiff) {
			return nil, err
		}
		details.Diff = compared.Diff
	}
	return jsonx.Marshal(details)
}

// compare gives only the first changed line with [errLargeDiff].
func (w Place) compare(path, before, after string) (editDetails, error) {
	// Secrets are hidden first, since a diff would put a line number inside one of several lines.
	before, after = plain(w.Secrets.Hide(before)), plain(w.Secrets.Hide(after))
	unified, err := udiff.ToUnifiedDiff(path, path, before, udiff.Lines(before, after), diffContext)
	if err != nil {
		return editDetails{}, err
	}
	same := 0
	for same < min(len(before), len(after)) && before[same] == after[same] {
		same++
	}
	details := editDetails{FirstChangedLine: lineAt(after, same)}
	patch := unified.String()
	if len(patch) > maxPatchSize {
		return details, errLargeDiff
	}
	details.Patch = patch
	if len(unified.Hunks) > 0 {
		details.Diff = numberedDiff(unified.Hunks, before, after)
	}
	return details, nil
}

// numberedDiff numbers added lines as in after, and all others as in before.
func numberedDiff(hunks []*udiff.Hunk, before, after string) string {
	width := len(strconv.Itoa(max(lineAt(before, len(before)), lineAt(after, len(after)))))
	gap := strings.Repeat(" ", width+2) + "..."
	var rows []string
	old, growth := 1, 0
	for _, hunk := range hunks {
		if hunk.FromLine > old {
			rows, old = append(rows, gap), hunk.FromLine
		}
		for _, line := range hunk.Lines {
			sign, number := ' ', old
			switch line.Kind {
			case udiff.Insert:
				sign, number, growth = '+', old+growth, growth+1
			case udiff.Delete:
				sign, old, growth = '-', old+1, growth-1
			default:
				old++
			}
			rows = append(rows, fmt.Sprintf("%c%*d %s", sign, width, number, strings.TrimSuffix(line.Content, "\n")))
		}
	}
	if before != "" && old <= lineAt(before, len(before)-1) {
		rows = append(rows, gap)
	}
	return strings.Join(rows, "\n")
}
