package chat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/frontend/tui/markdown"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/llm"
)

const agentTool = "agent"

// AgentColour marks whatever stands for a sub-agent.
const AgentColour = text.Teal

// reportRows is how much of a report is shown while it is folded.
const reportRows = 8

// task is what a call asks of a sub-agent.
type task struct {
	prompt  string
	earlier string // the call whose child it is for, if that is not new
	number  string // of the child, once the session has one for it
	among   int    // children that it was counted among. One of an earlier call may come later.
}

// Number returns what the user knows a child by: its place in call order, after its parent's, as in "2" or "2.1".
func Number(parent string, index int) string {
	return strings.TrimPrefix(fmt.Sprint(parent, ".", index+1), ".")
}

// Action names a call in one clean row.
func Action(call llm.Call) string {
	c := newCall(call)
	if c.isShell() {
		return "$ " + c.Title()
	}
	return c.Title()
}

// Delegates reports whether a child works for the call.
func (c *Call) Delegates() bool { return c.task.number != "" }

// Delegates is [Call.Delegates] for a job.
func (l *Log) Delegates(job llm.Call) bool {
	return job.Name == agentTool && l.withChild(newCall(job)).Delegates()
}

// withChild names a call after its child, if it has one.
func (l *Log) withChild(c *Call) *Call {
	if c.name != agentTool || c.task.among == len(l.Children) {
		return c
	}
	c.task.among = len(l.Children)
	if i := l.childOf(c); i >= 0 {
		c.task.number = Number(l.Number, i)
		c.drawn = drawn{}
	}
	return c
}

// childOf returns the index of the child that works for a call of the agent tool, or -1.
func (l *Log) childOf(c *Call) int {
	return slices.IndexFunc(l.Children, func(child midturn.Child) bool { return child.CallID == c.id || child.CallID == c.task.earlier })
}

func (l *Log) lastCallOfChild(job llm.Call) *llm.Call {
	if !l.Delegates(job) {
		return nil
	}
	return l.Children[l.childOf(newCall(job))].LastCall
}

// reportBody draws a sub-agent's report without the frame that it has for the model. Unfolded, its task comes first.
func (c *Call) reportBody(report transcript.ReportParts, width int, whole bool) (rows []string, remark string) {
	if whole {
		rows = appendBlock(rows, text.Grey.Wrap(width, c.task.prompt))
	}
	if report.Unfinished != "" {
		rows = append(rows, folded(text.Amber.Wrap(width, "Did not finish: "+report.Unfinished+"."), outputLines, whole)...)
	}
	rows = append(rows, folded(markdown.Render(report.Said, width), reportRows, whole)...)
	rows = append(rows, folded(text.Grey.Wrap(width, report.Rest), outputLines, whole)...)
	if report.Heard {
		remark = " · you spoke to it"
	}
	return rows, remark
}
