package chat

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/frontend/tui/markdown"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// How many lines a folded call shows.
const (
	outputLines = 5
	diffLines   = 24
)

// Call is a tool call, or a command of the user's own.
type Call struct {
	Started time.Time

	id, name string
	subject  string // the command, the path, or else all arguments
	written  string // what write was given
	remark   string

	result tool.Result
	took   time.Duration
	ended  bool
	asks   bool
	missed bool // it ended before the log began to follow, and its result comes with the turn's others
	stage  stage
}

func newCall(call llm.Call) *Call {
	var args struct {
		Command  string `json:"command"`
		Pattern  string `json:"pattern"`
		Path     string `json:"path"`
		Content  string `json:"content"`
		Question string `json:"question"`
	}
	c := &Call{id: call.ID, name: call.Name, subject: string(call.Arguments)}
	if jsonx.Unmarshal(call.Arguments, &args) != nil {
		return c
	}
	if c.subject == "{}" {
		c.subject = ""
	}
	switch call.Name {
	case "bash":
		c.subject = args.Command
	case "read", "edit", "write", "ls":
		c.subject, c.written = cmp.Or(args.Path, "."), args.Content
	case asks.UserTool:
		c.subject = args.Question
	case "grep", "find":
		c.subject = strings.TrimSpace(args.Pattern + " " + args.Path)
	}
	return c
}

// Title names the call in one clean row.
func (c *Call) Title() string {
	if c.isShell() {
		return text.Line(c.subject)
	}
	return text.Line(c.name + " " + c.subject)
}

func (c *Call) isShell() bool { return c.name == "bash" || c.name == userShell }

func (c *Call) rows(width int, whole bool) []string { return c.draw(width, whole, time.Time{}) }

func (c *Call) draw(width int, whole bool, now time.Time) []string {
	mark, took := text.Grey.Paint("○"), c.took
	switch {
	case c.stage.interim():
		mark, took = JobMark(), 0
	case c.ended && c.result.IsError:
		mark = text.Red.Paint("✗")
	case c.ended:
		mark = text.Green.Paint("✓")
	case c.missed:
	case c.asks:
		mark = text.Amber.Paint("?")
	case !c.Started.IsZero():
		mark, took = text.Amber.Paint("●"), now.Sub(c.Started)
	}
	body, remark := c.body(width-4, whole)
	remark = string(c.stage) + remark
	if c.asks && !c.ended {
		body, remark = nil, " · waits for you"
	} else if c.missed && !c.ended {
		body, remark = nil, " · ended"
	}
	if took >= time.Second {
		remark += " · " + text.Duration(took)
	}
	name := text.Span{Text: text.Line(c.name) + " ", Style: text.Bold}
	if c.subject == "" {
		name.Text = text.Line(c.name)
	} else if c.name == "bash" {
		name.Text = "$ "
	}
	head := text.Wrap(width-2, name, text.Span{Text: c.subject}, text.Span{Text: remark, Style: text.Grey})
	if !whole && len(head) > 2 {
		head = []string{text.Cut(name.Style.Paint(name.Text)+text.Line(c.subject), width-2-text.Width(remark)) + text.Grey.Paint(remark)}
	}
	return append(text.Hang(mark+" ", head), text.Prefix(margin+text.Grey.Paint("│")+" ", body)...)
}

// body returns the rows below the call, and what to remark beside it.
func (c *Call) body(width int, whole bool) (rows []string, remark string) {
	if c.stage.interim() { // its text is advice for the model
		return nil, ""
	}
	output := (&llm.Message{Content: c.result.Content}).Text()
	if c.name == "write" && !c.result.IsError {
		output = c.written
	}
	var details struct {
		Diff string `json:"diff"`
	}
	if c.name == "edit" && jsonx.Unmarshal(c.result.Details, &details) == nil && details.Diff != "" {
		return diffRows(details.Diff, width, whole), ""
	}
	var lines []string
	if output = strings.Trim(output, "\r\n"); output != "" {
		lines = strings.Split(output, "\n")
	}
	switch {
	case slices.ContainsFunc(c.result.Content, func(b llm.Block) bool { return b.Image != nil }):
		remark = " · image"
	case c.ended && !c.result.IsError && slices.Contains([]string{"read", "write", "ls", "find", "grep"}, c.name):
		remark = " · " + text.Count(len(lines), "line")
	}
	if !whole && c.name == "read" && !c.result.IsError {
		return nil, remark
	}
	return c.outputRows(lines, width, whole), remark + c.remark
}

// outputRows folds to the end of what a command printed, and to the start of anything else.
func (c *Call) outputRows(lines []string, width int, whole bool) []string {
	limit := outputLines
	if c.name == userShell { // the user asked to see it
		limit = diffLines
	}
	var before, after []string
	if hidden := len(lines) - limit; !whole && hidden > 1 {
		if c.isShell() {
			before, lines = []string{leftOut(hidden, "earlier")}, lines[hidden:]
		} else {
			after, lines = []string{leftOut(hidden, "more")}, lines[:limit]
		}
	}
	rows := before
	for i, line := range lines {
		switch line = text.Output(line); {
		case whole:
			rows = append(rows, text.Grey.Wrap(width, line+"\n")...)
		case c.result.IsError && (!c.isShell() || i+1 == len(lines)): // it says what went wrong
			rows = append(rows, text.Grey.Wrap(width, text.Cut(line, 3*width)+"\n")...)
		default:
			rows = append(rows, text.Grey.Paint(text.Cut(line, width)))
		}
	}
	return append(rows, after...)
}

func diffRows(diff string, width int, whole bool) []string {
	spans := markdown.Diff(diff)
	isGap := func(s text.Span) bool { return strings.TrimSpace(s.Text) == "..." }
	if isGap(spans[0]) {
		spans = spans[1:]
	}
	if n := len(spans); n > 0 && isGap(spans[n-1]) {
		spans = spans[:n-1]
	}
	if whole {
		return text.Wrap(width, spans...)
	}
	var rows []string
	for i, span := range spans {
		if i == diffLines {
			return append(rows, leftOut(len(spans)-i, "more"))
		}
		rows = append(rows, span.Style.Paint(text.Cut(text.Clean(strings.TrimSuffix(span.Text, "\n")), width)))
	}
	return rows
}
