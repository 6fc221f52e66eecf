package tui

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace/sandbox"
	"github.com/midturn/midturn/internal/workspace/userfiles"
	"github.com/midturn/midturn/llm"
)

// status is read anew with each batch of news, so it may be ahead of that batch's events, and is never behind them.
type status struct {
	state    midturn.State
	cost     float64 // in US dollars
	branch   string
	children []midturn.Child
	sandbox  sandbox.Setting
}

type retry struct {
	midturn.RetryStart
	due time.Time
}

func (r retry) left(now time.Time) string {
	return text.Duration(r.due.Sub(now) + time.Second - 1) // rounded up
}

var heldFor = map[midturn.Reason]string{
	midturn.Failed:  "request failed",
	midturn.Paused:  "paused",
	midturn.Limited: "limit reached",
	midturn.Aborted: "stopped",
	midturn.Closed:  "midturn was closed",
	midturn.Crashed: "midturn crashed",
}

func whyHeld(reason midturn.Reason) string { return cmp.Or(heldFor[reason], "nothing is running") }

const waitingForAnswer = "Waiting for your answer"

// label says what the session is doing, for the rule above the editor.
func (s *session) label(now, busySince time.Time) string {
	label := s.activity(now, busySince)
	if s.parent == nil {
		return label
	}
	const frameWidth = 10 // the gaps, and some of the rule
	description := text.Cut(text.Line(s.agent.Description), s.log.Width-text.Width(label)-frameWidth)
	return joinFacts(chat.AgentColour.With(text.Bold).Paint(description), label)
}

func (s *session) activity(now, busySince time.Time) string {
	switch {
	case s.ended():
		return text.Grey.Paint("Ended: " + cmp.Or(heldFor[s.state.Stopped], "it has reported"))
	case s.agent.State == midturn.ChildQueued:
		return text.Grey.Paint("Waiting for its turn")
	}
	if s.state.Waiting && s.shell == nil {
		return text.Amber.Paint(waitingForAnswer)
	}
	since := max(now.Sub(busySince), 0)
	if doing := s.doing(now, since); doing != "" {
		if !s.state.Retrying && s.parent == nil { // a retry has a clock of its own, and this one is the tree's
			doing += text.Grey.Paint(" · " + text.Duration(since))
		}
		spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
		return text.Blue.Paint(string(spinner[int(since/tickTime)%len(spinner)])) + " " + doing
	}
	if !s.resumable() {
		return ""
	}
	held := text.Amber.Paint("Held: " + whyHeld(s.state.Stopped))
	if jobs := count(s.plainJobs(), func(job chat.Job) bool { return !job.Detached && !job.Asks() }); jobs > 0 {
		held += text.Grey.Paint(" · " + text.Count(jobs, "job") + " still running")
	}
	return held
}

func (s *session) doing(now time.Time, since time.Duration) string {
	const noticeable = 300 * time.Millisecond
	switch state := s.state; {
	case state.Compacting:
		return "Compacting the conversation"
	case state.Retrying && s.retry.Attempt > 0:
		return text.Amber.Paint(fmt.Sprintf("Retry %d of %d in %s", s.retry.Attempt, s.retry.MaxAttempts, s.retry.left(now)))
	case state.Waiting && s.shell != nil:
		return "Running your command"
	case state.Pausing:
		return text.Amber.Paint("Pausing after this turn")
	case s.onlyAgents():
		return "Waiting for " + text.Count(s.awaitedAgents(), "agent")
	case s.onlyJobs():
		return "Waiting for " + text.Count(s.jobs.awaited(), "job")
	case state.Running && (len(s.log.Running()) > 0 || s.blocked()):
		return "Running tools"
	case state.Running:
		return s.log.Doing()
	case s.shell != nil:
		return "Running your command"
	case s.aside != nil && s.aside.waiting:
		return "Answering your side question"
	case s.actions.busy() && since > noticeable:
		return "Working"
	}
	return ""
}

func (s *session) footer(web string, width int) string {
	facts := text.Cut(text.Line(s.state.Model.ID), width/2)
	if level := wire.ThinkingLevel(s.state); level != llm.ThinkingOff {
		facts += " " + string(level)
	}
	if window := s.state.Model.ContextWindow; window > 0 {
		facts += fmt.Sprintf(" · %d%% of %s", 100*s.state.ContextTokens/window, text.Tokens(window))
	} else {
		facts += " · " + text.Tokens(s.state.ContextTokens) + " tokens"
	}
	if s.cost > 0 {
		facts += " · " + text.Dollars(s.cost)
	}
	facts = text.Grey.Paint(facts)
	const narrow = 70
	if mode, usual := modeLabel(s.sandbox); !usual || width >= narrow {
		facts = text.Cut(mode+text.Grey.Paint(" · ")+facts, width)
	}
	if web != "" {
		facts = text.Cut(web+text.Grey.Paint(" · ")+facts, width)
	}
	place := userfiles.ShortenHome(s.link.dir)
	var branch string
	if s.branch != "" {
		branch = " (" + text.Line(s.branch) + ")"
	}
	room := width - text.Width(facts+branch) - 2
	if text.Width(place) > room { // the folder gives way, since it never changes
		place = text.Cut(text.Line(filepath.Base(place)), room)
	}
	place += branch
	if s.state.Name != "" {
		place += " · " + s.state.Name
	}
	return text.Spread(text.Grey.Paint(text.Line(place)), facts, width)
}

// The terminal keeps a stack of titles, so the user's own comes back.
const (
	pushTitle = "\x1b[22;2t"
	popTitle  = "\x1b[23;2t"
)

// title is the window's. The state comes first, since a tab shows only the start.
func (s *session) title() string {
	switch {
	case len(s.asks.all) > 0:
		return s.named(waitingForAnswer)
	case wire.Working(s.state):
		return s.named("Working")
	}
	return s.named(s.outcome)
}

// named says which session is in this state.
func (s *session) named(state string) string {
	const most = 40
	if state != "" {
		state += " · "
	}
	return state + text.Cut(text.Line(cmp.Or(s.state.Name, filepath.Base(s.workspace.Dir))), most) + " · midturn"
}

func (s *session) settled(reason midturn.Reason) {
	switch reason {
	case midturn.Aborted, midturn.Closed: // someone has asked for that
		s.outcome = "Stopped"
		return
	case midturn.Failed:
		s.outcome = "Failed"
	case midturn.Paused, midturn.Limited:
		s.outcome = "Held: " + whyHeld(reason)
	default:
		s.outcome = "Done"
	}
	s.alert = s.outcome
}

// notify sends the alert, or drops it. The bell is for tmux, and for terminals with no notifications.
func (s *session) notify(wanted bool) (cmd tea.Cmd) {
	if s.alert != "" && wanted {
		cmd = tea.Raw(ansi.Notify(s.named(s.alert)) + "\a")
	}
	s.alert = ""
	return cmd
}
