package tui

import "time"

// guardTime covers a double press, and is over before a stop that is meant would feel stuck.
const guardTime = 1500 * time.Millisecond

// guard keeps a key that has closed something from stopping the run when it is pressed twice.
type guard struct{ until time.Time }

func closes(key string) bool { return key == "esc" || key == "ctrl+c" }

func (g *guard) raise() { g.until = time.Now().Add(guardTime) }

func (g *guard) up(now time.Time) bool { return now.Before(g.until) }

// blocks reports whether a key is such a second press. Any other key ends the guard.
func (g *guard) blocks(key string) bool {
	if !closes(key) {
		g.until = time.Time{}
	}
	return g.up(time.Now())
}
