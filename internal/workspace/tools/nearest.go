package tools

import (
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/textx"
)

// nearest returns a sentence that quotes the lines of text which are most like old, or "" if none are much like it.
// It begins at the first of them that differs, since the model has the others right.
func nearest(text, old string) string {
	const mostLines, mostBytes = 8, 600
	lines := strings.Split(text, "\n")
	wanted := strings.Split(strings.Trim(old, "\n"), "\n")
	first, found := mostAlike(lines, wanted)
	if !found {
		return ""
	}
	for len(wanted) > 1 && first+1 < len(lines) && strings.HasSuffix(lines[first], wanted[0]) {
		wanted = wanted[1:]
		first++
	}
	quote := strings.Join(lines[first:min(first+min(len(wanted), mostLines), len(lines))], "\n")
	if len(quote) > mostBytes {
		quote = quote[:textx.RuneStart(quote, mostBytes)] + "…"
	}
	return fmt.Sprintf(". The nearest text is at line %d:\n%s", first+1, strings.ToValidUTF8(quote, "\uFFFD"))
}

// mostAlike compares by runs of three characters, blanks aside, so that it takes one pass over a file.
func mostAlike(lines, wanted []string) (first int, found bool) {
	const run = 3
	runs, total := map[string]bool{}, 0
	for _, line := range wanted {
		for line = squeeze(line); len(line) >= run; line = line[1:] {
			runs[line[:run]] = true
			total++
		}
	}
	// Each has the sum over the lines before its index.
	shared, all := make([]int, len(lines)+1), make([]int, len(lines)+1)
	for i, line := range lines {
		shared[i+1], all[i+1] = shared[i], all[i]
		for line = squeeze(line); len(line) >= run; line = line[1:] {
			all[i+1]++
			if runs[line[:run]] {
				shared[i+1]++
			}
		}
	}
	scores := make([]float64, len(lines))
	for i := range lines {
		end := min(i+len(wanted), len(lines))
		if common := min(shared[end]-shared[i], total); total > 0 && 3*common >= total {
			scores[i] = float64(common) / float64(total+all[end]-all[i])
		}
	}
	best := slices.Max(scores)
	return slices.Index(scores, best), best > 0
}
