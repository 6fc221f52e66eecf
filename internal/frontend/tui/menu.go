package tui

import (
	"context"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/frontend/tui/editor"
)

// menu completes the word before an editor's caret. It is open while it has choices, and is then tried before the editor.
type menu struct {
	ui     *ui
	editor *editor.Editor
	list
	word      string // that the choices are for
	dismissed string // a word for which the user wants none
	files     []string
	offered   []choice // by Tab, for as long as the word only grows
	offeredAt editor.Snapshot
}

var menuHints = []hint{{"↑↓", "select"}, {"tab", "complete"}, {"esc", "close"}}

func (n *menu) open() bool { return len(n.choices) > 0 }

func (n *menu) clear() {
	n.list = list{}
	n.offered = nil
}

func (n *menu) dismiss() {
	n.dismissed, _ = n.editor.Word()
	n.clear()
}

// complete brings the menu up to date with the editor.
func (n *menu) complete(covered bool) {
	word, first := n.editor.Word()
	if covered || word == n.dismissed {
		word = ""
	} else {
		n.dismissed = ""
	}
	if covered || n.offered != nil && !n.editor.Snapshot().Same(n.offeredAt) && word == "" { // a space, or the line is gone
		n.clear()
	}
	if word == n.word {
		return
	}
	if strings.HasPrefix(word, "@") && !n.mentions(listingOf(word)) {
		n.listFiles(listingOf(word))
	}
	if !strings.HasPrefix(word, n.word) {
		n.offered = nil
	}
	n.word = word
	n.list = list{}
	switch {
	case n.offered != nil:
		n.choices = matchOffered(n.offered, word)
	case strings.HasPrefix(word, "@"):
		n.choices = matchFiles(n.files, word[1:])
	case strings.HasPrefix(word, "/") && first:
		n.choices = matchOffered(commandChoices(n.ui.session.workspace), word)
		n.at = max(slices.IndexFunc(n.choices, func(c choice) bool { return c.value == word }), 0)
	}
}

// mentions reports whether the word is a mention that is completed from this listing.
func (n *menu) mentions(listing string) bool {
	return strings.HasPrefix(n.word, "@") && listingOf(n.word) == listing
}

// listFiles reads the folder anew for each mention, since the agent makes files.
func (n *menu) listFiles(listing string) {
	n.ui.session.do(func(ctx context.Context, s link) result {
		s.ticket.Done()
		files := findFiles(ctx, s.dir, listing)
		return result{then: func() {
			if n.mentions(listing) {
				n.files = files
				n.list = list{choices: matchFiles(files, n.word[1:])}
			}
		}}
	})
}

// press reports whether the menu has used the key up.
func (n *menu) press(k key) bool {
	switch value := n.selected().value; {
	case !n.open():
		return false
	case k.name == "esc":
		n.dismiss()
	case k.name == "tab", k.name == "enter" && n.offered != nil && value != n.word:
		n.accept(value)
	case sendKeys[k.name] == "":
		return n.step(directions[k.name])
	case value == n.word && !isImageName(value), value[0] == '@' && k.name != "enter", n.offered != nil:
		return false // a word that is typed out is sent as it is
	default: // half a command's name never reaches the model
		if c, builtin := findCommand(value); builtin && !c.needsArguments() {
			n.editor.Complete(value)
			return false
		}
		n.accept(value)
	}
	return true
}

func (n *menu) accept(value string) {
	switch {
	case strings.HasSuffix(value, "/"):
		n.editor.Complete(value)
	case value[0] == '@' && isImageName(value) && n.offered == nil:
		n.editor.Complete("")
		attach(n.ui.session, n.editor, value[1:], value+" ")
	default:
		n.editor.Complete(value + " ")
	}
	if n.offered != nil { // an absolute path is no command's name
		n.dismiss()
	}
}

// offer is Tab with no menu open. It completes a command's argument, or else a path.
func (n *menu) offer() {
	word, first := n.editor.Word()
	opening := n.editor.Opening()
	c, _ := findCommand(opening)
	source := c.offers
	switch {
	case source != nil && !first:
	case word == "" && !strings.HasPrefix(opening, "/") && !strings.HasPrefix(opening, "!"):
		return
	case strings.HasPrefix(word, "@"): // its menu was closed
		n.dismissed = ""
		return
	default:
		source = paths(strings.HasPrefix(opening, "!"), first)
	}
	n.ui.session.doFirst(func(ctx context.Context, s link) result {
		choices := matchOffered(source(ctx, s, word), word)
		return result{then: func() { n.showOffered(word, choices) }}
	})
}

// showOffered takes the only choice, or else what all begin with, and lists them.
func (n *menu) showOffered(word string, choices []choice) {
	if len(choices) == 0 {
		return
	}
	n.offered = choices
	if len(choices) == 1 {
		n.accept(choices[0].value)
		return
	}
	shared := choices[0].value
	for _, c := range choices {
		for !strings.HasPrefix(c.value, shared) {
			shared = shared[:len(shared)-1]
		}
	}
	if shared = strings.TrimSuffix(strings.ToValidUTF8(shared, ""), `\`); strings.HasPrefix(shared, word) {
		word = shared
		n.editor.Complete(word)
	}
	n.offeredAt = n.editor.Snapshot()
	n.word = word
	n.dismissed = ""
	n.list = list{choices: choices}
}

// matchOffered keeps the choices that begin with word, or are also known by something that holds it.
func matchOffered(choices []choice, word string) []choice {
	lower := strings.ToLower(word)
	return slices.DeleteFunc(slices.Clone(choices), func(c choice) bool {
		return !strings.HasPrefix(strings.ToLower(c.value), lower) && (c.hidden == "" || !strings.Contains(c.hidden, lower))
	})
}

// offers lists what a word may become. It runs off the loop.
type offers func(ctx context.Context, s link, word string) []choice
