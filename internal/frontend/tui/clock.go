package tui

import (
	"time"

	tea "charm.land/bubbletea/v2"
)

// tickTime is the pace of the spinner. A job's age needs only seconds, and nothing ticks while all is idle.
const tickTime = 125 * time.Millisecond

type (
	tickMsg struct{}
	ageMsg  struct{}
)

func (m *model) startClocks() tea.Cmd {
	switch {
	case m.busySince.IsZero() && m.working():
		m.busySince = time.Now()
		return tick()
	case m.busySince.IsZero() && len(m.jobs) > 0 && !m.aging:
		m.aging = true
		return tea.Tick(time.Second, func(time.Time) tea.Msg { return ageMsg{} })
	}
	return nil
}

// working reports whether anything is under way, and so whether time shows.
func (m *model) working() bool { return m.state.Busy() || m.actions.open > 0 }

func tick() tea.Cmd { return tea.Tick(tickTime, func(time.Time) tea.Msg { return tickMsg{} }) }

func (m *model) ticked() tea.Cmd {
	if m.shell != nil {
		m.shell.show()
	}
	if !m.working() {
		m.busySince = time.Time{}
		return nil
	}
	return tick()
}
