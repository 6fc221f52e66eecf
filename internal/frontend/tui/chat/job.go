package chat

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// Job is a call that goes on in the background.
type Job struct {
	midturn.RunningCall
	Yours bool // a command of the user's own
}

// Jobs returns those of a session's own calls that are jobs.
func (l *Log) Jobs(calls []midturn.RunningCall) (list []Job) {
	for _, call := range calls {
		if !call.Background || call.SessionID != "" {
			continue
		}
		if last := l.lastCallOfChild(call.Call); last != nil { // its progress has that call's arguments as JSON
			call.Partial = tool.Text(Action(*last))
		}
		list = append(list, Job{RunningCall: call})
	}
	return list
}

// JobMark stands before a job, where a call has its tick or cross.
func JobMark() string { return text.Teal.Paint("»") }

// Asks reports whether it only waits for an answer.
func (j Job) Asks() bool { return j.Ask != nil }

// Runs reports whether its tool is at work.
func (j Job) Runs() bool { return !j.Asks() && !j.InLine }

// Title names the job in one clean row.
func (j Job) Title() string { return newCall(j.Call).Title() }

// LastLine returns the last line of its output so far, clean.
func (j Job) LastLine() string {
	output := strings.TrimSpace(llmx.Text(j.Partial.Content))
	return text.Line(text.Output(output[strings.LastIndexByte(output, '\n')+1:]))
}

// Whole draws it with all of its output so far, and without its age.
func (j Job) Whole(width int) []string {
	c := newCall(j.Call)
	c.result = j.Partial
	c.asks = j.Asks()
	if c.inLine = j.InLine; !c.inLine {
		c.Started = j.Started
	}
	return c.draw(width, true, j.Started, math.MaxInt)
}

// stage is what a row says of a job. A job has two: where it began, and where it ended.
type stage string

const (
	movedAside stage = " · went on as a job"
	detached   stage = " · went on as a detached job"
	jobEnded   stage = " · job ended"
)

func (s stage) interim() bool { return s == movedAside || s == detached }

func interimStage(isDetached bool) stage {
	if isDetached {
		return detached
	}
	return movedAside
}

// jobs is what the log knows of them. It shows an outcome when the job ends, since the notice may come much later, or never.
type jobs struct {
	byID      map[string]*Call // the latest row of each, until its notice
	unprinted []*Call          // rows that would cut into a reply or a turn's calls
}

func (j *jobs) remember(c *Call) {
	if j.byID == nil {
		j.byID = map[string]*Call{}
	}
	j.byID[c.id] = c
}

func (l *Log) becameJob(job midturn.RunningCall) {
	c := newCall(job.Call)
	if i := slices.IndexFunc(l.calls, func(other *Call) bool { return other.id == c.id }); i >= 0 {
		c = l.calls[i]
	}
	c.stage, c.ended = interimStage(job.Detached), true
	l.jobs.remember(c)
}

func (l *Log) updateJob(e midturn.CallUpdate) {
	if e.Outcome == nil {
		l.becameJob(e.RunningCall)
		return
	}
	c := l.withChild(newCall(e.Call))
	c.end(*e.Outcome)
	if !e.Started.IsZero() {
		c.took = time.Since(e.Started)
	}
	l.jobs.remember(c)
	l.jobs.unprinted = append(l.jobs.unprinted, c)
}

func (c *Call) end(outcome tool.Result) {
	outcome.Content = withoutData(outcome.Content)
	c.result, c.stage, c.ended = outcome, jobEnded, true
}

func (l *Log) printJobRows() {
	if l.Replying() || l.Calling() {
		return
	}
	for _, c := range l.jobs.unprinted {
		l.add(c, true)
	}
	l.jobs.unprinted = nil
}

// noteInterim knows a job by its result, which is all that a reopened session has of it.
func (l *Log) noteInterim(c *Call) {
	var details struct {
		Job *pijson.Job `json:"midturn.job"`
	}
	if c.stage == "" && jsonx.Unmarshal(c.result.Details, &details) == nil && details.Job != nil {
		c.stage = interimStage(details.Job.Detached)
		l.jobs.remember(c)
	}
}

// addNotice shows a job's outcome, unless that was seen when it ended.
func (l *Log) addNotice(m *llm.Message, job *pijson.Job, show bool) {
	known := l.jobs.byID[job.ToolCallID]
	delete(l.jobs.byID, job.ToolCallID)
	c := &Call{name: job.ToolName}
	if known != nil {
		if known.stage == jobEnded {
			return
		}
		c.subject = known.subject
		c.written = known.written
		c.task = known.task
	}
	c.end(tool.Result{Content: llm.Text(transcript.NoticeOutcome(m)), IsError: job.IsError})
	l.add(c, show)
}
