package demo

import (
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
)

// progress is what the conversation shows of the tour so far.
type progress struct {
	turn    int
	listing []string // nil until the folder was listed
	read    []string
	lines   int
	ended   bool

	// The sub-agents
	share     []string // the files of this one, if it is one
	isHelper  bool
	delegated bool
	helping   int // those that have yet to report

	// The slow step
	began, isJob bool
	howFar       string // the last that it has reported

	// What has come since the last reply
	heard   []string
	outcome string // of the job
	reports string // a sentence on each
	aside   bool
}

func progressOf(req *llm.Request) progress {
	p := progress{turn: 1}
	for _, m := range req.Messages {
		switch {
		case m.Role == llm.Assistant:
			p.replied(m)
		case pijson.JobOf(m) != nil && pijson.JobOf(m).ToolName == agentTool:
			p.noteReport(transcript.NoticeOutcome(m))
		case pijson.JobOf(m) != nil:
			p.isJob, p.howFar, p.outcome = false, "", transcript.NoticeOutcome(m)
		case m.Role == llm.User && m.InputID == "" && len(m.Details) == 0: // neither an input nor a note
			p.aside = true
			p.noteHowFar(m)
		case m.Role == llm.User && p.turn == 1 && strings.HasPrefix(m.Text(), helperTask):
			p.isHelper = true
			p.share = strings.Split(m.Text(), "\n")[1:]
		case m.Role == llm.User:
			p.heard = append(p.heard, m.Text())
		case m.ToolName == countTool:
			p.began, p.isJob = true, len(m.Details) > 0 // only an interim result has any
			p.noteHowFar(m)
		case m.ToolName == agentTool && !transcript.IsInterim(m):
			p.noteReport(m.Text())
		case m.ToolName == "ls":
			p.listing = strings.Split(m.Text(), "\n")
		case m.ToolName == "read" && !m.IsError:
			p.lines += strings.Count(strings.TrimSuffix(m.Text(), "\n"), "\n") + 1
		}
	}
	return p
}

func (p *progress) replied(m *llm.Message) {
	p.turn++
	p.heard = nil
	p.outcome = ""
	p.reports = ""
	p.ended = p.ended || len(m.Calls()) == 0 && !m.Interrupted && !p.isJob && p.helping == 0
	for _, call := range m.Calls() {
		var args pathArgs
		if jsonx.Unmarshal(call.Arguments, &args) == nil && call.Name == "read" {
			p.read = append(p.read, args.Path)
		}
		if call.Name == agentTool {
			p.delegated = true
			p.helping++
		}
	}
}

func (p *progress) noteReport(result string) {
	p.helping--
	report, ok := transcript.ReadReport(result)
	switch {
	case !ok || report.Unfinished != "":
		p.reports += "A sub-agent did not finish. "
	case report.Heard:
		p.reports += "A sub-agent has reported, and I know that you spoke to it. "
	default:
		p.reports += "A sub-agent has reported. "
	}
}

func (p *progress) noteHowFar(m *llm.Message) {
	if _, report, found := strings.Cut(m.Text(), countMark); found {
		p.howFar, _, _ = strings.Cut(report, "\n")
	}
}
