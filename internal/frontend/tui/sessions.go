package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace/sessionfiles"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

func chooseSession(u *ui, ref string) {
	if ref != "" {
		switchTo(u, ref)
		return
	}
	loadPicker(u, "Sessions", "open", "this project has no other saved session", func(_ context.Context, s link) (choices []choice, _ error) {
		saved, err := otherSessions(s)
		for _, info := range saved {
			if info.Unused && info.Title == "" {
				continue
			}
			c := sessionChoice(s.dir, info)
			c.hidden += info.Written
			c.pick = func() { switchTo(u, info.Path) }
			choices = append(choices, c)
		}
		return choices, err
	})
}

func sessionIDs(_ context.Context, s link, _ string) (choices []choice) {
	saved, _ := otherSessions(s) // /resume tells why there are none
	uses := map[string]int{s.root.ID: 1}
	for _, info := range saved {
		uses[info.ID]++
	}
	for _, info := range saved {
		c := sessionChoice(s.dir, info)
		c.hidden += strings.ToLower(info.Title)
		c.value = info.ID
		if uses[info.ID] > 1 { // an id is unique only in its folder
			c.value = info.Path
		}
		choices = append(choices, c)
	}
	return choices
}

// otherSessions returns those of the whole repository, without the one that is open.
func otherSessions(s link) ([]sessionfiles.Listed, error) {
	saved, err := s.root.Workspace.Sessions.AndRepository().Survey()
	return slices.DeleteFunc(saved, func(info sessionfiles.Listed) bool { return info.Path == s.root.Path }), err
}

// sessionChoice returns a session's row, for a user who works in dir.
func sessionChoice(dir string, s sessionfiles.Listed) choice {
	const placeWidth = 30
	c := choice{label: cmp.Or(s.Title, s.ID)}
	var facts []string
	if s.Dir != "" && !userfiles.SameFile(s.Dir, dir) {
		place := text.Line(userfiles.Shorten(s.Dir, dir, dir))
		c.hidden = strings.ToLower(place) + "\n"
		c.verb = "go on in this folder"
		facts = append(facts, "in "+text.CutStart(place, placeWidth))
	}
	if s.Asks > 0 {
		facts = append(facts, text.Count(s.Asks, "ask"))
	}
	if s.Queued > 0 {
		facts = append(facts, fmt.Sprint(s.Queued, " queued"))
	}
	c.facts = strings.Join(append(facts, text.Size(int(s.Size)), text.Duration(time.Since(s.Modified))+" ago"), " · ")
	return c
}

// switchTo opens a saved session, or with "" a new one.
func switchTo(u *ui, ref string) {
	leaveSession(u, func(ctx context.Context, old link) result {
		if ref == "" {
			left, err := old.root.New(ctx, "")
			return leftBehind(old, left, err)
		}
		path, err := old.root.Workspace.Sessions.FindInRepository(ref)
		if err != nil {
			return result{err: err}
		}
		left, err := old.root.Switch(ctx, path)
		r := leftBehind(old, left, err)
		if began := old.root.Latest().BeganElsewhere(); began != "" && err == nil {
			// This comes after the replay, which may have pushed the workspace's warning off the screen.
			r.then = func() {
				u.session.log.Note(slog.LevelWarn, fmt.Sprintf("Commands run in %s, not in %s.", userfiles.ShortenHome(old.dir), userfiles.ShortenHome(began)))
			}
		}
		return r
	})
}

func leaveSession(u *ui, change action) {
	changeSession(u, warning{doing: "Leaving this session", verb: "leave"}, change)
}

// changeSession does what closes the session for another, unless that would end some work unasked. The warning has the words for that.
func changeSession(u *ui, w warning, change action) {
	if u.session.shell != nil {
		u.problem = "your command is still running: wait, or stop it with esc"
		return
	}
	warnOfWork(warning{ui: u, doing: w.doing, verb: w.verb, goOn: func() {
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
