package tui

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/frontend/tui/text"
)

// chooseAgent lists the whole tree. The children of one that has ended are listed from inside it, since each would have to be opened.
func chooseAgent(u *ui) {
	here := u.session.link.child
	u.session.doFirst(func(_ context.Context, s link) result {
		agents := s.descendants(agent{}, func(a agent) bool { return a.works() || within(here, a.SessionID) })
		return result{then: func() { offerAgents(u, agents) }}
	})
}

func offerAgents(u *ui, agents []agent) {
	if len(agents) == 0 {
		u.problem = "there are no sub-agents: the model starts them with its agent tool"
		return
	}
	var choices []choice
	if u.session.parent != nil {
		choices = append(choices, choice{label: "main agent", pick: func() { stepTo(u, "") }})
	}
	at := len(choices) + max(slices.IndexFunc(agents, agent.works), 0)
	for _, a := range agents {
		state, _ := stateOf(a.State)
		facts := ansi.Strip(joinFacts(listed{agent: a, unsent: u.hasUnsent(a)}.unheard(), text.Line(a.Type), state, a.cost()))
		choices = append(choices, choice{label: a.short() + " " + a.Description, facts: facts, hidden: strings.ToLower(facts), pick: func() { stepTo(u, a.SessionID) }})
	}
	openPicker(u, "Agents", "step into", fixed(choices)).at = at
}

func stepBack(u *ui) {
	if parent := u.session.parent; parent != nil {
		stepTo(u, parent.link.child)
	} else {
		u.problem = "this is the main agent: /agents steps into another"
	}
}

// stepTo puts an agent on screen, or with "" the main one. Its ancestors are watched too, for the roster and the way back.
func stepTo(u *ui, id string) {
	if id == u.session.link.child {
		return
	}
	from := u.session
	for from.parent != nil && !within(id, from.link.child) {
		from = from.parent
	}
	u.session.doFirst(func(_ context.Context, s link) result {
		var firsts []news
		for next := id; next != from.link.child; next = parentOf(next) {
			f, err := childFeed(s, next)
			if err != nil {
				for _, n := range firsts {
					n.feed.stop()
				}
				return result{err: err}
			}
			firsts = slices.Insert(firsts, 0, f.first())
		}
		return result{then: func() { u.step(from, firsts) }}
	})
}

// step goes up to a session that is open, and down from there through those of which it has the first news.
func (u *ui) step(from *session, firsts []news) {
	const recapRows = 12
	old := u.session
	left := old.log.Leave()
	for s := old; s != from; s = s.parent {
		s.close()
	}
	u.session = from
	for _, n := range firsts {
		s := newSession(n.feed, u.actions, chat.Log{Width: old.log.Width, HideThinking: old.log.HideThinking, Fold: old.log.Fold})
		s.parent = u.session
		s.asks = from.asks
		s.agent = s.link.find(s.link.child)
		u.session = s
		u.run(s.take(n))
	}
	s := u.session
	u.writeTo(s.link.child)
	s.log.Fold = u.composer.editor.Spans
	s.asks.prefer(s.link.child)
	s.log.Return(append(left, rule(s.agent.title(s.log.Width/2), s.log.Width)), recapRows)
}

// writeTo gives the keys to an agent's own editor.
func (u *ui) writeTo(id string) {
	old := u.composer
	if u.history.Browsing() { // the draft that was left for that belongs to this editor
		u.history.Take(old.editor)
	}
	u.composer = u.composerOf(id)
	u.modes[0] = u.composer
	u.others = slices.DeleteFunc(append(u.others, old), func(c *composer) bool {
		return c == u.composer || c.editor.Empty() && !c.agent.isMain()
	})
}

func (u *ui) composerOf(id string) *composer {
	for _, c := range append([]*composer{u.composer}, u.others...) {
		if c.agent.SessionID == id {
			return c
		}
	}
	c := &composer{writing: newWriting(u, u.composer.editor.Fork(editor.Draft{})), agent: u.session.link.find(id)}
	u.others = append(u.others, c)
	return c
}

// renumber follows a new child, whose call may have come before those of others, and waited for approval.
func (u *ui) renumber() {
	tree := u.session.link
	for _, c := range append([]*composer{u.composer}, u.others...) {
		c.agent = tree.find(c.agent.SessionID)
	}
	for _, a := range u.session.asks.all {
		a.asker = tree.find(a.SessionID)
	}
}

// hasUnsent reports whether an editor that is not on screen holds text for an agent, or for one below it.
func (u *ui) hasUnsent(a agent) bool {
	return slices.ContainsFunc(u.others, func(c *composer) bool { return !c.editor.Empty() && within(c.agent.SessionID, a.SessionID) })
}

// handBack puts text into the editor of the agent that it was for. That is from, unless an input names another.
func (u *ui) handBack(from string, drafts []editor.Draft, inputs []midturn.Accepted) {
	owner := func(in midturn.Accepted) string { return cmp.Or(in.SessionID, from) }
	for id := from; ; id = owner(inputs[0]) {
		var own, rest []midturn.Accepted
		for _, in := range inputs {
			if owner(in) == id {
				own = append(own, in)
			} else {
				rest = append(rest, in)
			}
		}
		u.receive(id, drafts, own)
		if len(rest) == 0 {
			return
		}
		drafts = nil
		inputs = rest
	}
}

// receive quotes what goes to an editor that is not on screen.
func (u *ui) receive(id string, drafts []editor.Draft, inputs []midturn.Accepted) {
	c := u.composerOf(id)
	c.receive(drafts, inputs)
	for _, d := range append(drafts, typed(inputs)...) {
		if c != u.composer && !d.Blank() {
			u.session.log.Note(slog.LevelWarn, "Not delivered to "+c.agent.name()+", and back in its editor: "+text.Cut(text.Line(d.Text), 200))
		}
	}
}

// moveToMain is the one way in which the user gives a child's text to the main agent. It is not sent.
func moveToMain(u *ui) {
	c := u.composer
	u.composerOf("").editor.Prepend(c.agent.address(u.history.Take(c.editor)))
	stepTo(u, "")
}

// dropChildren moves their text to the main agent's editor, when the user leaves their tree.
func (u *ui) dropChildren() {
	var snapshots []unsent
	for _, c := range u.others {
		snapshots = append(snapshots, c.unsent())
	}
	u.others = nil
	if drafts := draftsOf(snapshots); len(drafts) > 0 {
		u.composer.editor.Prepend(drafts...)
		u.session.log.Note(slog.LevelWarn, "The editor has what was not sent to the last session's sub-agents.")
	}
}
