package tui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/midturn/midturn/internal/frontend/tui/editor"
)

// A mode is something that takes keys: [composer], [edit], [selection], [pointing], [answering], [picker], [pager], [invitation] or [warning].
type mode interface {
	// press reports whether the mode has used the key up. If not, it has left the stack as it was.
	press(k key) bool
	// hints returns the keys that apply while the mode is on top.
	hints(now time.Time) []hint
	// show changes what the modes below it have made of the scene.
	show(v *scene)
}

// What only some modes do.
type (
	// A refresher shows something that changes with the session.
	refresher interface{ refresh() }
	// A drafter holds text that must outlive the process.
	drafter interface{ unsent() unsent }
	// A completer is told after each key whether another mode covers it.
	completer interface{ complete(covered bool) }
)

// modes is a stack, and the one on top has the keys. Nothing else says so.
//
// It changes only for a key, or for the result of an action that keys wait for. So a key
// goes to the mode that the user expects, whatever the session has done meanwhile. Only an [invitation] ends by itself.
type modes []mode

func (s modes) top() mode { return s[len(s)-1] }

func (s *modes) push(m mode) { *s = append(*s, m) }

func (s *modes) pop() { *s = slices.Delete(*s, len(*s)-1, len(*s)) }

// press ends each mode that has no use for the key, and tries the one below. The lowest uses every key.
func (s *modes) press(k key) {
	for !s.top().press(k) {
		s.pop()
	}
}

func (s modes) refresh() {
	if r, ok := s.top().(refresher); ok {
		r.refresh()
	}
}

// scene is all that the frame takes from the modes.
type scene struct {
	editor    *editor.Editor // has the caret
	addressee string         // stands before it, if more than one agent could get its text
	label     string         // of the rule above it
	edited    string         // the id of the queued input that is being edited
	folds     *editor.Editor // knows the user's pastes
	problem   string
	agents    roster
	web       string // says that browsers can sign in
	foreground
}

// foreground is what only the mode on top decides.
type foreground struct {
	hints      []hint
	dim        bool                             // the editor does not have the keys
	list       func(width, height int) []string // under the editor
	queueHints []hint
	selected   string     // the id of a queued input
	pointed    *agent     // among the agents
	answering  *answering // the user's place in an ask
	page       page
}

// A page is a mode that takes the whole screen.
type page interface {
	draw(width, height int) []string
	shown() bool
}

// lateScreen has a page take the other screen a moment late, once the frame is gone from this one, where a resize would garble it.
type lateScreen struct{ taken bool }

func (l *lateScreen) take() tea.Cmd { return after(3*frameTime, func() { l.taken = true }) }

func (l *lateScreen) shown() bool { return l.taken }

// draw lets each mode change the scene, from the lowest up.
func (s modes) draw(v scene, now time.Time) scene {
	for _, m := range s {
		v.foreground = foreground{}
		m.show(&v)
	}
	v.hints = s.top().hints(now)
	return v
}
