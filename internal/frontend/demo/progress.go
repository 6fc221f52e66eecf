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

	// The slow step
	began, isJob bool
	howFar       string // the last that it has reported

	// What has come since the last reply
	heard   []string
	outcome string // of the job
	aside   bool
}

func progressOf(req *llm.Request) progress {
	p := progress{turn: 1}
	for _, m := range req.Messages {
		switch {
		case m.Role == llm.Assistant:
			p.replied(m)
		case pijson.JobOf(m) != nil:
			p.isJob, p.howFar, p.outcome = false, "", transcript.NoticeOutcome(m)
		case m.Role == llm.User && m.InputID == "" && len(m.Details) == 0: // neither an input nor a note
			p.aside = true
			p.noteHowFar(m)
		case m.Role == llm.User:
			p.heard = append(p.heard, m.Text())
		case m.ToolName == countTool:
			p.began, p.isJob = true, len(m.Details) > 0 // only an interim result has any
			p.noteHowFar(m)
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
	p.heard, p.outcome = nil, ""
	p.ended = p.ended || len(m.Calls()) == 0 && !m.Interrupted && !p.isJob
	for _, call := range m.Calls() {
		var args pathArgs
		if jsonx.Unmarshal(call.Arguments, &args) == nil && call.Name == "read" {
			p.read = append(p.read, args.Path)
		}
	}
}

func (p *progress) noteHowFar(m *llm.Message) {
	if _, report, found := strings.Cut(m.Text(), countMark); found {
		p.howFar, _, _ = strings.Cut(report, "\n")
	}
}
