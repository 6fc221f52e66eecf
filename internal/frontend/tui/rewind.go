package tui

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/tools"
)

const commandsStay = "The effects of commands stay."

func choosePoint(u *ui) {
	loadPicker(u, "Go back to before", "choose", "there is no earlier input to go back to", func(ctx context.Context, s link) (choices []choice, _ error) {
		points, err := s.root.Points(ctx)
		for _, p := range slices.Backward(points) {
			c := choice{label: cmp.Or(p.Typed, "(an image or a file)"), hidden: strings.ToLower(p.Typed), pick: func() { offerUndo(u, p) }}
			if len(p.Changes) > 0 {
				c.facts = text.Count(len(p.Changes), "edit") + " since"
			}
			choices = append(choices, c)
		}
		return choices, err
	})
}

// offerUndo rewinds at once if no file has changed since. Otherwise the choice that touches none comes first.
func offerUndo(u *ui, p app.Point) {
	u.session.doFirst(func(_ context.Context, s link) result {
		w := s.root.Workspace
		plan := tools.PlanUndo(w.Dir, p.Changes)
		if len(plan) == 0 {
			return result{then: func() { rewind(u, p, nil) }}
		}
		choices := []choice{{label: "Go back, and keep the files as they are", pick: func() { rewind(u, p, nil) }}}
		if n := count(plan, undoable); n > 0 {
			choices = append(choices, choice{label: "Go back, and undo the edits to " + text.Count(n, "file"), pick: func() { rewind(u, p, plan) }})
		}
		return result{then: func() {
			u.session.log.Print(planRows(w, plan, u.session.log.Width-2)) // to the scrollback, where any number fits
			openPicker(u, "Before: "+text.Line(p.Typed), "do it", fixed(choices))
		}}
	})
}

func undoable(u tools.Undo) bool { return u.Err == nil }

func planRows(w *workspace.Workspace, plan []tools.Undo, width int) []string {
	const verbWidth = len("restore  ")
	rows := text.Bold.Wrap(width, "An undo of the edits and writes since would")
	for _, u := range plan {
		verb := text.Green.Paint("restore")
		name := []text.Span{{Text: w.ShortPath(u.Path)}}
		if u.Err != nil {
			verb = text.Amber.Paint("leave")
			name = append(name, text.Span{Text: ": " + u.Err.Error(), Style: text.Grey})
		} else if u.Removes {
			verb = text.Red.Paint("remove")
		}
		rows = append(rows, text.Hang(text.Pad(verb, verbWidth), text.Wrap(width-verbWidth, name...))...)
	}
	return text.Prefix("  ", append(rows, text.Grey.Wrap(width, commandsStay)...))
}

func rewind(u *ui, p app.Point, plan []tools.Undo) {
	leaveSession(u, func(ctx context.Context, old link) result {
		in, known := old.Lookup(p.Message.InputID)
		if !known {
			in = midturn.Accepted{Input: midturn.Input{Text: p.Message.Text()}, Typed: p.Typed, TypedImages: llmx.Images(p.Message), TypedFiles: llmx.Files(p.Message)}
		}
		left, err := old.root.Rewind(ctx, p, plan)
		r := leftBehind(old, left, err)
		if err != nil {
			return r
		}
		r.returned = append([]midturn.Accepted{in}, r.returned...)
		r.then = func() { reportRewind(u.session, old.root.Path != "", plan) }
		return r
	})
}

func reportRewind(s *session, saved bool, plan []tools.Undo) {
	report := "Went back. No file was changed. "
	if undone := count(plan, undoable); undone > 0 {
		report = "Went back, and undid the edits to " + text.Count(undone, "file") + ". "
	}
	report += commandsStay
	if saved {
		report += " /resume has the session as it was."
	}
	s.log.Note(slog.LevelInfo, report)
	for _, u := range plan {
		if u.Err != nil {
			s.log.Note(slog.LevelWarn, "Left "+s.workspace.ShortPath(u.Path)+": "+u.Err.Error())
		}
	}
}
