package tui

import (
	"cmp"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/frontend/tui/keyboard"
)

// key is a key press or a paste.
type key struct {
	name string
	text string // that it types
	alt  bool
	// second is set if the key before it was the same, and has asked for another press.
	second bool
	// continues is set for Enter right after a typed backslash. One that ends a paste is only text.
	continues bool
}

// These names are of no key on a keyboard.
const (
	paste  = "paste"
	resume = "resume"
)

// sameKeys gives the keys that mean the same one name. Alt+Esc is Esc twice in a hurry.
var sameKeys = map[string]string{"alt+enter": "ctrl+q", "alt+up": "ctrl+t", "alt+esc": "esc", "ctrl+[": "esc", "ctrl+m": "enter"}

// directions has the keys that go up (-1) and down (1).
var directions = map[string]int{"up": -1, "ctrl+p": -1, "down": 1, "ctrl+n": 1}

func keyOf(msg tea.KeyPressMsg) key {
	name := keyboard.Name(msg.Key())
	return key{name: cmp.Or(sameKeys[name], name), text: msg.Text, alt: msg.Mod.Contains(tea.ModAlt)}
}

func (k key) closes() bool { return k.name == "esc" || k.name == "ctrl+c" }

// edit gives the key to an editor.
func (k key) edit(e *editor.Editor) {
	switch {
	case k.name == paste:
		e.Paste(k.text)
	case k.text != "":
		e.Type(k.text)
	default:
		e.Press(k.name)
	}
}

// keys is what earlier keys mean for the next, in whichever mode.
type keys struct {
	waiting   []key // for an action, in the order typed
	guard     guard
	backslash bool      // it was the last key
	first     string    // the last key, if its second press does more: Ctrl+C quits, and Esc rewinds
	lapses    time.Time // when that press no longer counts
}

// follow returns k as it reads after the key before it, and makes it the last key.
func (p *keys) follow(k key) key {
	k.second = p.awaits(k.name, time.Now())
	k.continues = p.backslash && k.name == "enter"
	p.lapses = time.Time{}
	p.backslash = k.text == `\` && k.name != paste
	return k
}

// await makes k the first of two presses. The command draws the hints anew when it has lapsed.
func (p *keys) await(k key) tea.Cmd {
	const counts = 2 * time.Second
	p.first = k.name
	p.lapses = time.Now().Add(counts)
	return after(counts, func() {})
}

func (p *keys) awaits(name string, now time.Time) bool {
	return p.first == name && now.Before(p.lapses)
}

// guardTime covers a double press, and is over before a stop that is meant would feel stuck.
const guardTime = 1500 * time.Millisecond

// guard keeps a key that has closed something from stopping the run when it is pressed twice.
type guard struct{ until time.Time }

func (g *guard) raise() { g.until = time.Now().Add(guardTime) }

func (g *guard) up(now time.Time) bool { return now.Before(g.until) }

// blocks reports whether a key is such a second press. Any other key ends the guard.
func (g *guard) blocks(k key) bool {
	if !k.closes() {
		g.until = time.Time{}
	}
	return g.up(time.Now())
}
