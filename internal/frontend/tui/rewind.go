package tui

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/workspace/tools"
)

const commandsStay = "The effects of commands stay."

func (m *model) choosePoint() {
	m.doFirst(func(ctx context.Context, s session) result {
		points, err := s.Points(ctx)
		var choices []choice
		for _, p := range slices.Backward(points) {
			c := choice{label: cmp.Or(p.Typed, "(an image)"), hidden: strings.ToLower(p.Typed), pick: func() { m.offerUndo(p) }}
			if len(p.Changes) > 0 {
				c.facts = text.Count(len(p.Changes), "edit") + " since"
			}
			choices = append(choices, c)
		}
		if len(choices) == 0 {
			return result{err: cmp.Or(err, errors.New("there is no earlier input to go back to"))}
		}
		return result{then: func() { m.openPicker("Go back to before", "choose", 0, fixed(choices)) }}
	})
}

// offerUndo rewinds at once if no file has changed since. Otherwise the choice that touches none comes first.
func (m *model) offerUndo(p app.Point) {
	m.picker = nil
	m.doFirst(func(context.Context, session) result {
		plan := tools.PlanUndo(m.app.Workspace.Dir, p.Changes)
		return result{then: func() {
			if len(plan) == 0 {
				m.rewind(p, nil)
				return
			}
			choices := []choice{{label: "Go back, and keep the files as they are", pick: func() { m.rewind(p, nil) }}}
			if n := undoable(plan); n > 0 {
				choices = append(choices, choice{label: "Go back, and undo the edits to " + text.Count(n, "file"), pick: func() { m.rewind(p, plan) }})
			}
			m.log.Print(m.planRows(plan)) // to the scrollback, where any number fits
			m.openPicker("Before: "+text.Line(p.Typed), "do it", 0, fixed(choices))
		}}
	})
}

func undoable(plan []tools.Undo) int {
	return len(slices.DeleteFunc(slices.Clone(plan), func(u tools.Undo) bool { return u.Err != nil }))
}

func (m *model) planRows(plan []tools.Undo) []string {
	const verbWidth = len("restore  ")
	width := m.log.Width - 2
	rows := text.Bold.Wrap(width, "An undo of the edits and writes since would")
	for _, u := range plan {
		verb, why := text.Green.Paint("restore"), ""
		if u.Err != nil {
			verb, why = text.Amber.Paint("leave"), ": "+u.Err.Error()
		} else if u.Removes {
			verb = text.Red.Paint("remove")
		}
		name := text.Wrap(width-verbWidth, text.Span{Text: m.shortPath(u.Path)}, text.Span{Text: why, Style: text.Grey})
		rows = append(rows, text.Hang(text.Pad(verb, verbWidth), name)...)
	}
	return text.Prefix("  ", append(rows, text.Grey.Wrap(width, commandsStay)...))
}

func (m *model) rewind(p app.Point, plan []tools.Undo) {
	m.leaveSession(func(ctx context.Context, old session) result {
		in, known := old.Lookup(p.Message.InputID)
		if !known {
			in = midturn.Accepted{Input: midturn.Input{Text: p.Message.Text()}, Typed: p.Typed, TypedImages: llmx.Images(p.Message)}
		}
		left, err := m.app.Rewind(ctx, p, plan)
		r := leftBehind(old, left, err)
		if err != nil {
			return r
		}
		r.returned = append([]midturn.Accepted{in}, r.returned...)
		r.then = func() { m.afterArrival(func() { m.reportRewind(old.Path != "", plan) }) }
		return r
	})
}

func (m *model) reportRewind(saved bool, plan []tools.Undo) {
	report := "Went back. No file was changed. "
	if undone := undoable(plan); undone > 0 {
		report = "Went back, and undid the edits to " + text.Count(undone, "file") + ". "
	}
	report += commandsStay
	if saved {
		report += " /resume has the session as it was."
	}
	m.log.Note(slog.LevelInfo, report)
	for _, u := range plan {
		if u.Err != nil {
			m.log.Note(slog.LevelWarn, "Left "+m.shortPath(u.Path)+": "+u.Err.Error())
		}
	}
}
