package tui

import (
	"context"
	"fmt"
	"strings"

	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/changes"
)

func showChanges(u *ui) {
	asked := u.session
	asked.do(func(ctx context.Context, s link) result {
		s.ticket.Done() // Git may take its time
		report, err := s.root.Changes(ctx)
		if err != nil {
			return result{err: err}
		}
		if len(report.Files) == 0 {
			return result{note: "This session has changed no file. " + coverage(report)}
		}
		return result{then: func() {
			if u.session == asked {
				openPager(u, "Changes", false, func(width int) []string { return changeRows(s.root.Workspace, report, width) })
			}
		}}
	})
}

// coverage says what a report has beside the session's changes, and what it lacks.
func coverage(r changes.Report) string {
	switch {
	case r.Blind != "":
		return "Only what edit and write did is covered, and not what commands did: " + r.Blind + "."
	case r.Since.IsZero():
		return "The agent has run no command, so only edit and write are covered."
	}
	return "Covered: edit and write, and all that changed in the repository since the agent's first command, on " + r.Since.Local().Format("Jan 2 at 15:04") +
		", also by your hand. Not covered: what commands did to ignored files, in submodules or outside the repository."
}

func changeRows(w *workspace.Workspace, r changes.Report, width int) []string {
	width -= 2
	rows := text.Bold.Wrap(width, text.Count(len(r.Files), "file")+" changed")
	for _, f := range r.Files {
		rows = append(rows, fileHeading(w, f, text.Plain, width)...)
	}
	if r.More > 0 {
		rows = append(rows, text.Amber.Wrap(width, fmt.Sprintf("%d more may have changed: see git status", r.More))...)
	}
	rows = append(rows, text.Grey.Wrap(width, coverage(r))...)
	for _, f := range r.Files {
		if f.Diff != "" {
			rows = append(rows, "")
			rows = append(rows, fileHeading(w, f, text.Bold, width)...)
			rows = append(rows, chat.ExactDiff(f.Diff, width)...)
		}
	}
	return text.Prefix("  ", rows)
}

func fileHeading(w *workspace.Workspace, f changes.File, style text.Style, width int) []string {
	const kindWidth = len("removed  ")
	spans := []text.Span{{Text: text.Line(w.ShortPath(f.Path)), Style: style}}
	if f.Diff == "" {
		spans = append(spans, text.Span{Text: ": " + f.Why, Style: text.Grey})
	} else {
		spans = append(spans,
			text.Span{Text: fmt.Sprintf(" +%d", strings.Count("\n"+f.Diff, "\n+")), Style: text.Green},
			text.Span{Text: fmt.Sprintf(" -%d", strings.Count("\n"+f.Diff, "\n-")), Style: text.Red})
	}
	return text.Hang(text.Pad(style.Paint(string(f.Kind)), kindWidth), text.Wrap(width-kindWidth, spans...))
}
