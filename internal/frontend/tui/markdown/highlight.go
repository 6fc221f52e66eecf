package markdown

import (
	"github.com/midturn/midturn/internal/frontend/highlight"
	"github.com/midturn/midturn/internal/frontend/tui/text"
)

// Diff colours lines by the sign that they begin with.
func Diff(diff string) []text.Span { return colour(highlight.Diff(diff)) }

func colourCode(code, language string) []text.Span { return colour(highlight.Code(code, language)) }

func colour(pieces []highlight.Piece) []text.Span {
	styles := [...]text.Style{
		highlight.Plain: text.Plain, highlight.Keyword: text.Violet, highlight.String: text.Green, highlight.Comment: text.Grey,
		highlight.Number: text.Amber, highlight.Call: text.Blue,
		highlight.Added: text.Green, highlight.Removed: text.Red, highlight.Unchanged: text.Grey,
	}
	spans := make([]text.Span, len(pieces))
	for i, piece := range pieces {
		spans[i] = text.Span{Text: piece.Text, Style: styles[piece.Kind]}
	}
	return spans
}
