package chat

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// How many lines a folded call shows.
const (
	subjectRows = 2
	outputLines = 5
	diffLines   = 24
)

// Call is a tool call, or a command of the user's own.
type Call struct {
	Started time.Time

	id, name string
	subject  string // the command, the path, or else all arguments
	written  string // what write was given
	task     task
	remark   string

	result tool.Result
	took   time.Duration
	ended  bool
	asks   bool
	inLine bool
	missed bool // it ended before the log began to follow, and its result comes with the turn's others
	stage  stage
	// recorded says that the session has a user's command with this text, whose end the log has yet to hear of.
	recorded bool

	drawn drawn
}

// drawn keeps a call that is under way from being wrapped again for each frame.
type drawn struct {
	width       int
	whole       bool
	head, body  []string
	remark      string
	bodyIsFresh bool
}

func (c *Call) setResult(result tool.Result) { c.result, c.drawn.bodyIsFresh = result, false }

func newCall(call llm.Call) *Call {
	var args struct {
		Command  string `json:"command"`
		Pattern  string `json:"pattern"`
		Path     string `json:"path"`
		Content  string `json:"content"`
		Question string `json:"question"`

		Description string `json:"description"`
		Prompt      string `json:"prompt"`
		ID          string `json:"id"`
	}
	c := &Call{id: call.ID, name: call.Name, subject: string(call.Arguments)}
	if jsonx.Unmarshal(call.Arguments, &args) != nil {
		return c
	}
	if c.subject == "{}" {
		c.subject = ""
	}
	switch call.Name {
	case "bash", userShell:
		c.subject = args.Command
	case "read", "edit", "write", "ls":
		c.subject, c.written = cmp.Or(args.Path, "."), args.Content
	case asks.UserTool:
		c.subject = args.Question
	case agentTool:
		c.subject = cmp.Or(args.Description, c.subject)
		c.task = task{prompt: args.Prompt, earlier: args.ID}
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

func (c *Call) rows(width int, whole bool) []string {
	defer func() { c.drawn = drawn{} }() // a finished call is drawn seldom, and kept long
	return c.draw(width, whole, time.Time{}, math.MaxInt)
}

// draw returns at most the last most rows.
func (c *Call) draw(width int, whole bool, now time.Time, most int) []string {
	d := &c.drawn
	if d.width != width || d.whole != whole {
		*d = drawn{width: width, whole: whole, head: c.head(width-2, whole)}
	}
	if !d.bodyIsFresh {
		d.body, d.remark = c.body(width-4, whole)
		d.body, d.bodyIsFresh = text.Prefix(margin+text.Grey.Paint("│")+" ", d.body), true
	}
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
	title, body, remark := d.head, d.body, string(c.stage)+d.remark
	switch {
	case c.stage.interim(): // its text is advice for the model
		body, remark = nil, string(c.stage)
	case c.asks && !c.ended:
		body, remark = nil, " · waits for you"
		if len(title) > 1 && !whole { // its ask shows all of it
			title = []string{text.Cut(title[0]+" …", max(width-2-text.Width(remark), width/2))}
		}
	case c.inLine && !c.ended:
		remark = " · in line"
	case c.missed && !c.ended:
		body, remark = nil, " · ended"
	}
	if took >= time.Second {
		remark += " · " + text.Duration(took)
	}
	if len(title) > most {
		mark = " "
	}
	head := text.Hang(mark+" ", last(title, most))
	if end := &head[len(head)-1]; text.Width(*end+remark) <= width {
		*end += text.Grey.Paint(remark)
	} else {
		head = append(head, text.Prefix(margin, text.Grey.Wrap(width-2, strings.TrimSpace(remark)))...)
	}
	return last(append(head, last(body, most)...), most)
}

func last(rows []string, most int) []string { return rows[max(len(rows)-most, 0):] }

// head names the call. Nothing of a command is left out, since any line of it may be the one that matters.
func (c *Call) head(width int, whole bool) []string {
	name := text.Line(c.name)
	if c.name == "bash" {
		name = "$"
	} else if c.Delegates() {
		name += " " + c.task.number
	}
	if c.subject == "" {
		return []string{text.Bold.Paint(name)}
	}
	if c.isShell() {
		return text.Hang(text.Bold.Paint(name+" "), text.Plain.Exact(width-2, c.subject))
	}
	rows := text.Wrap(width, text.Span{Text: name + " ", Style: text.Bold}, text.Span{Text: c.subject})
	return folded(rows, subjectRows, whole)
}

// body returns the rows below the call, and what to remark beside it.
func (c *Call) body(width int, whole bool) (rows []string, remark string) {
	output := llmx.Text(c.result.Content)
	if c.name == agentTool {
		if report, ok := transcript.ReadReport(output); ok {
			return c.reportBody(report, width, whole)
		}
	}
	if c.name == "write" && !c.result.IsError {
		output = c.written
	}
	var details struct {
		Diff string `json:"diff"`
	}
	if (c.name == "edit" || c.name == "write") && jsonx.Unmarshal(c.result.Details, &details) == nil && details.Diff != "" {
		return diffRows(details.Diff, width, whole), ""
	}
	var lines []string
	if output = strings.Trim(output, "\r\n"); output != "" {
		lines = strings.Split(output, "\n")
	}
	switch {
	case slices.ContainsFunc(c.result.Content, func(b llm.Block) bool { return b.Image != nil }):
		remark = " · image"
	case slices.ContainsFunc(c.result.Content, llmx.IsPDF):
		remark = " · PDF"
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
