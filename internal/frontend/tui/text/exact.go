package text

import (
	"strings"

	"github.com/midturn/midturn/internal/base/textx"
)

// Exact is [Style.Wrap] for text that the user vouches for, such as a command to approve.
// What would be invisible is spelled out. A row that continues a line is marked, and
// begins with the space at which the line broke, so "rm / tmp" never reads as "rm /tmp".
func (s Style) Exact(width int, text string) (rows []string) {
	for line := range strings.Lines(text) {
		rows = append(rows, ExactLine(width, Span{strings.TrimSuffix(line, "\n"), s})...)
	}
	return rows
}

// ExactLine is [Style.Exact] for one line in several styles.
func ExactLine(width int, spans ...Span) (rows []string) {
	var cells []Cell
	for _, span := range spans {
		cells = append(cells, Cells(span.Style.reveal(span.Text)...)...)
	}
	for mark := ""; mark == "" || len(cells) > 0; mark = Grey.Paint("↪") {
		n := Fit(cells, width-Width(mark))
		if n > 1 && cells[n-1].Text == " " {
			n--
		}
		rows, cells = append(rows, mark+Join(cells[:n])), cells[n:]
		if len(cells) == 1 && cells[0].Text == " " {
			break
		}
	}
	return rows
}

func (s Style) reveal(line string) (spans []Span) {
	from := 0
	for i, r := range line {
		if name := textx.Spelling(r); name != "" {
			spans = append(spans, Span{line[from:i], s}, Span{name, s.With(Reverse)})
			from = i + len(string(r))
		}
	}
	return append(spans, Span{line[from:], s})
}
