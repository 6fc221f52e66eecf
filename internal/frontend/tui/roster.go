package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/text"
)

// roster is the agents that stand above the editor, in call order.
type roster []listed

type listed struct {
	agent
	here   bool // on screen
	unsent bool // its editor holds text
}

// listAgents lists the children of each open session that work, or have text that nobody has heard. Inside one, the main agent comes first.
func (u *ui) listAgents() {
	path := u.session.path()
	u.roster = nil
	if root := path[0]; root != u.session {
		u.roster = roster{{agent: root.asAgent()}}
	}
	u.listBelow(path)
}

func (u *ui) listBelow(path []*session) {
	for _, a := range path[0].agent.below(path[0].children) {
		open := len(path) > 1 && path[1].link.child == a.SessionID
		row := listed{agent: a, here: open && len(path) == 2, unsent: u.hasUnsent(a)}
		if open || row.unsent || a.State != midturn.ChildEnded || a.Queued > 0 {
			u.roster = append(u.roster, row)
		}
		if open {
			path[1].agent = a
			u.listBelow(path[1:])
		}
	}
}

// asAgent describes the root as a parent describes a child.
func (s *session) asAgent() agent {
	a := agent{Child: midturn.Child{Description: "The whole task", State: "idle", Cost: s.cost, Queued: len(s.queue)}}
	switch {
	case s.blocked():
		a.State = midturn.ChildWaiting
	case s.resumable():
		a.State = midturn.ChildHeld
	case s.onlyAgents():
		a.State = "waiting for agents"
	case s.state.Busy():
		a.State = midturn.ChildRunning
	}
	return a
}

func (r roster) index(id string) int {
	return slices.IndexFunc(r, func(l listed) bool { return l.SessionID == id })
}

// draw fills at most room rows. The agent that is pointed at is among them, or else the one on screen.
func (r roster) draw(pointed *agent, width, room int) (rows []string) {
	const mostRows = 10
	room = min(room, mostRows)
	count := len(r)
	if count > room {
		count = max(room-1, 1)
	}
	at := slices.IndexFunc(r, func(l listed) bool { return l.here })
	if pointed != nil {
		at = r.index(pointed.SessionID)
	}
	first := max(at-count+1, 0)
	shown := r[first : first+count]
	width = min(width, widestRow)
	var column int
	for _, l := range shown {
		column = max(column, min(text.Width(text.Line(l.Description)), width/3))
	}
	for i, l := range shown {
		rows = append(rows, l.row(pointed != nil && first+i == at, column, width))
	}
	if count < len(r) && count < room {
		rows = append(rows, text.Grey.Paint(text.Cut("  … "+tally(slices.Concat(r[:first], r[first+count:])), width)))
	}
	return rows
}

// tally counts the agents for which there is no room.
func tally(r roster) string {
	var parts []string
	for _, state := range []midturn.ChildState{midturn.ChildWaiting, midturn.ChildRunning, midturn.ChildQueued, midturn.ChildHeld, midturn.ChildEnded} {
		if n := count(r, func(l listed) bool { return l.State == state }); n > 0 {
			name, _ := stateOf(state)
			parts = append(parts, fmt.Sprint(n, " ", name))
		}
	}
	return fmt.Sprint(len(r), " more: ", strings.Join(parts, ", "), " (/agents)")
}

// row has no last action in a narrow window. Column is the width of the descriptions in a wider one.
func (l listed) row(pointed bool, column, width int) string {
	mark := "◇ "
	style := text.Plain
	if l.here {
		mark = "◆ "
		style = text.Bold
	}
	if pointed {
		mark = "▸ "
		style = text.Reverse
	}
	state, colour := stateOf(l.State)
	const roomy = 70
	if width < roomy {
		name := chat.AgentColour.Paint(mark + text.Pad(strings.TrimPrefix(l.short(), "agent ")+" ", len("main ")))
		facts := text.Cut(joinFacts(l.unheard(), colour.Paint(state), l.cost()), width*3/5)
		return text.Spread(name+style.Paint(text.Line(l.Description)), facts, width)
	}
	name := chat.AgentColour.Paint(mark + text.Pad(l.short()+" ", kindWidth))
	description := text.Cut(text.Line(l.Description), column)
	left := name + text.Pad(style.Paint(description), column+2) + joinFacts(colour.Paint(state), text.Grey.Paint(l.action()))
	return text.Spread(left, joinFacts(l.unheard(), l.cost()), width)
}

func joinFacts(facts ...string) string {
	return strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), text.Grey.Paint(" · "))
}

// stateOf does not say "queued", which beside it counts inputs.
func stateOf(state midturn.ChildState) (string, text.Style) {
	switch state {
	case midturn.ChildRunning:
		return "running", text.Blue
	case midturn.ChildWaiting:
		return "waiting for you", text.Amber
	case midturn.ChildHeld:
		return "held", text.Amber
	case midturn.ChildQueued:
		return "in line", text.Grey
	}
	return string(state), text.Grey
}

func (a agent) action() string {
	if a.LastCall == nil {
		return ""
	}
	return chat.Action(*a.LastCall)
}

func (a agent) cost() string {
	if a.Cost == 0 {
		return ""
	}
	return text.Grey.Paint(text.Dollars(a.Cost))
}

// unheard says what the user has written for the agent, and it has not heard.
func (l listed) unheard() string {
	var queued, unsent string
	if l.Queued > 0 {
		queued = text.Blue.Paint(fmt.Sprint(l.Queued, " queued"))
	}
	if l.unsent {
		unsent = text.Amber.Paint("unsent text")
	}
	return joinFacts(unsent, queued)
}

// pointing is the mode in which an agent of the roster is selected. It outlives the agent's row, so that Enter never steps into another.
type pointing struct {
	ui    *ui
	agent *agent
}

// pointAtAgent begins next to the editor, but not at the end of a long line.
func pointAtAgent(u *ui) {
	at := len(u.roster) - 1
	for at > 0 && u.roster[at].State == midturn.ChildQueued {
		at--
	}
	u.modes.push(&pointing{u, &u.roster[at].agent})
}

// press uses no letter: typing goes on in the editor.
func (p *pointing) press(k key) bool {
	u := p.ui
	u.guardWork(k)
	switch at := u.roster.index(p.agent.SessionID); {
	case k.name == "up" && len(u.roster) > 0:
		p.agent = &u.roster[max(at-1, 0)].agent
	case k.name == "down" && at >= 0 && at+1 < len(u.roster):
		p.agent = &u.roster[at+1].agent
	case k.name == "up", k.name == "down", k.closes():
		u.modes.pop()
	case k.name == "enter", k.name == "right":
		u.modes.pop()
		stepTo(u, p.agent.SessionID)
	default:
		return u.session.scroll(k)
	}
	return true
}

func (p *pointing) hints(time.Time) []hint {
	return []hint{{"↑↓", "select"}, {"enter", "step into " + p.agent.short()}, {"esc", "back to the editor"}}
}

func (p *pointing) show(v *scene) {
	v.dim = true
	v.pointed = p.agent
}
