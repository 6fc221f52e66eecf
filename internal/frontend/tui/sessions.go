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
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace/sessionfiles"
)

func chooseSession(u *ui, ref string) {
	if ref != "" {
		switchTo(u, ref)
		return
	}
	loadPicker(u, "Sessions", "open", "this folder has no other saved session", func(_ context.Context, s link) (choices []choice, _ error) {
		saved, err := s.root.Workspace.Sessions.Survey()
		for _, info := range saved {
			if info.Path != s.root.Path && (!info.Unused || info.Title != "") {
				choices = append(choices, choice{
					label: cmp.Or(info.Title, info.ID), facts: sessionFacts(info), hidden: info.Written, pick: func() { switchTo(u, info.Path) },
				})
			}
		}
		return choices, err
	})
}

func sessionIDs(_ context.Context, s link, _ string) (choices []choice) {
	saved, _ := s.root.Workspace.Sessions.Survey() // /resume tells why there are none
	for _, info := range saved {
		if info.Path != s.root.Path {
			choices = append(choices, choice{label: cmp.Or(info.Title, info.ID), facts: sessionFacts(info), value: info.ID, hidden: strings.ToLower(info.Title)})
		}
	}
	return choices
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
func switchTo(u *ui, ref string) {
	leaveSession(u, func(ctx context.Context, old link) result {
		change := old.root.Switch
		if ref == "" {
			change = old.root.New
		}
		left, err := change(ctx, ref)
		return leftBehind(old, left, err)
	})
}

// leaveSession does what changes the session, unless that would end some work unasked.
func leaveSession(u *ui, change action) {
	if u.session.shell != nil {
		u.problem = "your command is still running: wait, or stop it with esc"
		return
	}
	warnOfWork(warning{ui: u, doing: "Leaving this session", verb: "leave", goOn: func() {
		feed := u.session.feed
		u.session.doFirst(func(ctx context.Context, old link) result {
			if state := old.State(); wire.Working(state) && !state.Waiting { // it may have begun since the UI last looked
				return result{err: errors.New("the agent is working: wait, or stop it with esc")}
			}
			r := change(ctx, old)
			if next := old.root.Latest(); next != old.root {
				<-feed.ctx.Done() // the old session's last events are printed first
				r.arrival = new(newFeed(next).first())
			}
			return r
		})
	}})
}

// leftBehind says where the queue of the old session is kept, or hands it back.
func leftBehind(old link, left []midturn.Accepted, err error) result {
	if old.root.Path == "" || len(left) == 0 {
		return result{returned: left, err: err}
	}
	return result{note: keptIn(len(left), old.root.Path), err: err}
}
