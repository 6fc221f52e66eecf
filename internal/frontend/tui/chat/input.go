package chat

import (
	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/llm"
)

// inputRows is how much of an input is shown while it is folded.
const inputRows = 12

// Kind returns the name and the colour of a behavior. A prompt that started a run has no name.
func Kind(b midturn.Behavior) (string, text.Style) {
	switch b {
	case midturn.AsSteer:
		return "steer", text.Blue
	case midturn.AsFollowUp:
		return "follow-up", text.Violet
	case midturn.AsInterrupt:
		return "interrupt", text.Amber
	}
	return "", text.Blue
}

// Typed returns an input as its sender wrote it.
func Typed(in midturn.Accepted) editor.Draft {
	return editor.Draft{Text: in.Typed, Images: in.TypedImages}
}

// said is a user message.
type said struct {
	input midturn.Accepted
	fold  func(editor.Draft) []text.Span
}

func (l *Log) said(m *llm.Message, inputs Inputs) said {
	in, known := inputs[m.InputID]
	if !known {
		in.Text, in.Typed, in.TypedImages = m.Text(), m.Text(), llmx.Images(m)
	}
	return said{in, l.Fold}
}

func (s said) rows(width int, whole bool) []string {
	var spans []text.Span
	name, colour := Kind(s.input.Behavior)
	if name != "" {
		spans = append(spans, text.Span{Text: name + "  ", Style: colour})
	}
	if s.input.Source != "" {
		spans = append(spans, text.Span{Text: text.Line(s.input.Source) + ": ", Style: text.Grey})
	}
	draft := Typed(s.input)
	if whole {
		spans, draft.Text = append(spans, text.Span{Text: s.input.Text, Style: text.Bold}), ""
	}
	for _, span := range s.fold(draft) {
		spans = append(spans, text.Span{Text: span.Text, Style: text.Bold.With(span.Style)})
	}
	rows := text.Wrap(width-2, spans...)
	if !whole && len(rows) > inputRows+1 {
		rows = append(rows[:inputRows], leftOut(len(rows)-inputRows, "more"))
	}
	return text.Prefix(colour.Paint("▌")+" ", rows)
}

func leftOut(lines int, where string) string {
	return text.Grey.Paint("… " + text.Count(lines, where+" line") + " (ctrl+o)")
}
