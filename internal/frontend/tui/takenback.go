package tui

import (
	"log/slog"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
)

// takenBack is the templates and skills that have come back into the editor, as they were typed. The
// editor joins all that comes back, and the session expands only a template that is a whole input.
type takenBack []string

// receive returns the drafts of inputs that were handed back. The agent's own are only
// shown: from the editor they would be sent as the user's words, or run as a command.
func (m *model) receive(inputs []midturn.Accepted) []editor.Draft {
	for _, in := range inputs {
		switch {
		case in.FromAgent:
			m.log.Note(slog.LevelInfo, "Not delivered, from the agent's own command: "+in.Typed)
		case in.Text != in.Typed && strings.HasPrefix(in.Typed, "/"):
			m.takenBack = append(m.takenBack, in.Typed)
		}
	}
	return typed(inputs)
}

// guess is for the drafts of an earlier launch, which has not said what it took back.
func (t *takenBack) guess(drafts []editor.Draft) {
	for _, d := range drafts {
		for paragraph := range strings.SplitSeq(d.Text, "\n\n") {
			if strings.HasPrefix(paragraph, "/") {
				*t = append(*t, paragraph)
			}
		}
	}
}

// expandIn expands those that still begin a paragraph of text. Each takes what was typed with it, or if that was edited its paragraph.
func (t takenBack) expandIn(text string, expand func(string) (string, error)) (string, error) {
	var out strings.Builder
	for rest := text; rest != ""; {
		part, isTemplate := t.nextPart(rest)
		rest = rest[len(part):]
		if isTemplate && part != strings.TrimRight(text, "\n") {
			var err error
			if part, err = expand(part); err != nil {
				return "", err
			}
		}
		out.WriteString(part)
		gap := len(rest) - len(strings.TrimLeft(rest, "\n"))
		out.WriteString(rest[:gap])
		rest = rest[gap:]
	}
	return out.String(), nil
}

func (t takenBack) nextPart(text string) (part string, isTemplate bool) {
	part, _, _ = strings.Cut(text, "\n\n")
	name, _ := textx.SplitCommand(part)
	for _, typed := range t {
		if after, whole := strings.CutPrefix(text, typed); whole && (after == "" || strings.HasPrefix(after, "\n\n")) {
			return typed, true
		}
		typedName, _ := textx.SplitCommand(typed)
		isTemplate = isTemplate || typedName == name
	}
	return part, isTemplate
}
