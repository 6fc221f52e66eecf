package midturn

import (
	"fmt"
	"strings"

	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/transcript"
)

// notices returns the notes on the jobs that have ended, unless the job tool is telling of them.
func (o *openCalls) notices() (notes []transcript.Body) {
	for _, call := range o.table.Select(o.noticeWaits) {
		notes = append(notes, transcript.Notice(o.byID[call.ID].outcome, call.Detached))
	}
	return notes
}

func (o *openCalls) noticeWaits(c calls.Call) bool {
	return c.Job && c.State == calls.Done && o.reporter(c.ID) == ""
}

// noticeDue reports whether the model must be told of a job, and not only with its next request.
func (o *openCalls) noticeDue() bool {
	return o.table.Count(func(c calls.Call) bool { return c.Work() && o.noticeWaits(c) }) > 0
}

// reporter returns the call of the job tool that has taken a job's outcome, or "".
func (o *openCalls) reporter(job string) string {
	for id, c := range o.byID {
		if c.reports == job {
			return id
		}
	}
	return ""
}

func (o *openCalls) describeJobs() string {
	if lines := o.listJobs(); len(lines) > 0 {
		return "The jobs are:\n" + strings.Join(lines, "\n")
	}
	return "There are no jobs."
}

// listJobs has a line for each job whose outcome the model has not been told.
func (o *openCalls) listJobs() (lines []string) {
	for _, call := range o.table.Select(func(c calls.Call) bool { return c.Job }) {
		c := o.byID[call.ID]
		lines = append(lines, fmt.Sprintf("%s: %s %.200s", c.ID, c.Name, c.Arguments))
	}
	return lines
}
