package tui

import (
	"context"
	"log/slog"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/frontend/tui/qr"
)

// ui is what modes and commands act on. They cannot reach the screen: they only say what it is to show.
type ui struct {
	ctx      context.Context
	session  *session // on screen. It changes only by an action that keys wait for.
	actions  *actions
	modes    modes
	composer *composer   // the lowest mode
	others   []*composer // of agents that are not on screen: the main one's, and those that hold text
	roster   roster
	history  editor.History
	keys     keys
	web      *webAccess
	ink      qr.Ink    // suits this terminal
	problem  string    // shown until the next key
	cmds     []tea.Cmd // for Bubble Tea, once the message is handled
	muted    bool      // notifications are off
	warned   bool      // that quitting would lose something
	quit     bool
}

func newUI(ctx context.Context, a *app.App) *ui {
	s := a.Current()
	settings := s.Workspace.Settings
	u := &ui{ctx: ctx, actions: newActions(ctx), muted: settings.MuteNotifications}
	u.web = &webAccess{ui: u, app: a}
	u.composer = &composer{writing: newWriting(u, new(editor.Editor))}
	u.modes.push(u.composer)
	u.session = newSession(newFeed(s), u.actions, chat.Log{HideThinking: settings.HideThinkingBlock, Fold: u.composer.editor.Spans})
	return u
}

func (u *ui) run(cmds ...tea.Cmd) { u.cmds = append(u.cmds, cmds...) }

// press gives a key to the modes, or keeps it while an action may still change what it means.
func (u *ui) press(k key) {
	if u.actions.open[awaited] > 0 {
		u.keys.waiting = append(u.keys.waiting, k)
		return
	}
	// Ctrl+R resumes only if the user has seen that offered. Else a shell's habit would start a run.
	if k.name == "ctrl+r" && slices.ContainsFunc(u.modes.top().hints(time.Now()), func(h hint) bool { return h.key == k.name }) {
		k.name = resume
	}
	u.problem = ""
	if k = u.keys.follow(k); k.name == "ctrl+z" {
		u.run(tea.Suspend)
		if _, warns := u.modes.top().(*warning); warns { // what it names will be stale
			u.modes.pop()
		}
	} else {
		u.modes.press(k)
	}
	u.session.asks.lost = nil
	for _, m := range u.modes {
		if w, ok := m.(completer); ok {
			w.complete(m != u.modes.top())
		}
	}
}

// guardWork keeps a key that backs out of a look at a job, an ask or an agent from ending it, if it is pressed twice.
func (u *ui) guardWork(k key) {
	if k.closes() && len(u.session.jobs)+len(u.session.asks.all)+len(u.roster) > 0 {
		u.keys.guard.raise()
	}
}

// drafts returns all the text that the user has written and not sent, the uppermost first. It costs the same for any size.
func (u *ui) drafts() (all []unsent) {
	for _, m := range slices.Backward(u.modes) {
		if d, ok := m.(drafter); ok {
			all = append(all, d.unsent())
		}
	}
	for _, c := range u.others {
		all = append(all, c.unsent())
	}
	return append(all, unsent{u.history.Unsent(), u.composer.agent})
}

func (u *ui) takeResults() {
	for _, r := range u.actions.take() {
		u.handBack(r.child, r.back, r.returned)
		if r.err != nil {
			u.problem = r.err.Error()
		}
		if r.note != "" {
			u.session.log.Note(slog.LevelInfo, r.note)
		}
		if r.arrival != nil {
			u.show(*r.arrival)
		}
		if r.then != nil {
			r.then()
		}
	}
	u.session.refreshPath()
	u.listAgents()
	u.run(u.actions.wait)
	waiting := u.keys.waiting
	u.keys.waiting = nil
	for _, k := range waiting {
		u.press(k)
	}
}

func (u *ui) takeNews(n news) {
	path := u.session.path()
	at := slices.IndexFunc(path, func(s *session) bool { return s.feed == n.feed })
	if at < 0 {
		return
	}
	s := path[at]
	grown := len(n.children) != len(s.children)
	u.run(s.take(n))
	if grown {
		u.renumber()
	}
	if s != u.session {
		s.log.Final() // it is printed anew when the user steps back
	}
	u.listAgents()
	if n.snapshot != nil && s.parent == nil {
		for _, message := range n.snapshot.Messages {
			if in, ok := n.inputs[message.InputID]; ok && in.Source == "" {
				u.history.Recall(chat.Typed(in))
			}
		}
	}
	u.modes.refresh()
}

// show puts another root on screen, given its first news. The one that was there goes on, if it is open.
func (u *ui) show(first news) {
	old := u.session
	old.close()
	if next, last := first.feed.link.root, old.link.root; next.ID == last.ID && next.Workspace != last.Workspace { // after a reload
		u.muted = next.Workspace.Settings.MuteNotifications
		old.log.HideThinking = next.Workspace.Settings.HideThinkingBlock
		old.log.Reopened(first.snapshot.Messages)
		u.session = newSession(first.feed, u.actions, old.log)
	} else {
		old.log.Clear()
		u.session = newSession(first.feed, u.actions, chat.Log{Width: old.log.Width, HideThinking: old.log.HideThinking, Fold: old.log.Fold})
		u.session.log.Print(append(old.log.Final(), rule("Another session", old.log.Width)))
	}
	u.takeNews(first)
	u.dropChildren()
}
