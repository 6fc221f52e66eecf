package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/workspace/sessionfiles"
)

func (m *model) chooseSession(ref string) {
	if ref != "" {
		m.switchTo(ref)
		return
	}
	m.doFirst(func(_ context.Context, s session) result {
		saved, err := m.app.Workspace.Sessions.Survey()
		var choices []choice
		for _, info := range saved {
			if info.Path != s.Path && (!info.Unused || info.Title != "") {
				choices = append(choices, choice{
					label: cmp.Or(info.Title, info.ID), facts: sessionFacts(info), hidden: info.Written, pick: func() { m.switchTo(info.Path) },
				})
			}
		}
		if len(choices) == 0 {
			return result{err: cmp.Or(err, errors.New("this folder has no other saved session"))}
		}
		return result{then: func() { m.openPicker("Sessions", "open", 0, fixed(choices)) }}
	})
}

func sessionFacts(s sessionfiles.Listed) string {
	var facts []string
	if s.Asks > 0 {
		facts = append(facts, text.Count(s.Asks, "ask"))
	}
	if s.Queued > 0 {
		facts = append(facts, fmt.Sprint(s.Queued, " queued"))
	}
	return strings.Join(append(facts, text.Size(int(s.Size)), text.Duration(time.Since(s.Modified))+" ago"), " · ")
}

// switchTo opens a saved session, or with "" a new one.
func (m *model) switchTo(ref string) {
	m.leaveSession(func(ctx context.Context, old session) result {
		change := m.app.Switch
		if ref == "" {
			change = m.app.New
		}
		left, err := change(ctx, ref)
		return leftBehind(old, left, err)
	})
}

// leaveSession does what changes the session, unless that would end some work unasked.
func (m *model) leaveSession(change action) {
	m.picker = nil
	if m.shell != nil {
		m.problem = "your command is still running: wait, or stop it with esc"
		return
	}
	m.warnOfWork(warning{doing: "Leaving this session", verb: "leave", goOn: func() {
		m.doFirst(func(ctx context.Context, old session) result {
			if state := old.State(); state.Busy() && !state.Waiting { // it may have begun since the UI last looked
				return result{err: errors.New("the agent is working: wait, or stop it with esc")}
			}
			return change(ctx, old)
		})
	}})
}

// leftBehind says where the queue of the old session is kept, or hands it back.
func leftBehind(old session, left []midturn.Accepted, err error) result {
	if old.Path == "" || len(left) == 0 {
		return result{returned: left, err: err}
	}
	return result{note: keptIn(len(left), old.Path), err: err}
}
