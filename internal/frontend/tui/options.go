package tui

import (
	"strconv"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/workspace/permissions"
	"github.com/midturn/midturn/internal/workspace/tools"
)

// option is one way to answer an ask.
type option struct {
	key     string // gives it at once
	label   string
	verdict verdict
	text    string            // goes with the verdict
	prompt  string            // asks the user for that text first
	grant   permissions.Grant // is added first. The text that is asked for is then its rule.
}

type verdict int

const (
	allow verdict = iota
	deny
	giveResult
	giveNone
)

// options gives each kind of answer to an approval the same key every time, so that a habit of denying never allows.
func (a *ask) options() []option {
	if a.Ask.Kind != midturn.ForApproval {
		return a.results()
	}
	options := []option{{key: "1", label: "Allow once", verdict: allow}}
	for _, grant := range a.forecast.grants {
		o := option{key: "3", label: "Allow " + span(grant) + ":", verdict: allow, grant: grant}
		switch {
		case grant.Wide:
			o.key = "4"
			o.label = "Edit a wider rule, and allow:"
			o.prompt = "The rule"
		case grant.ForSession:
			o.key = "2"
		}
		options = append(options, o)
	}
	return append(options, option{key: "5", label: "Deny", verdict: deny}, option{key: "6", label: "Deny, and say why", verdict: deny, prompt: "Why not?"})
}

func (a *ask) results() (options []option) {
	for _, label := range a.Ask.Options {
		options = append(options, option{label: label, verdict: giveResult, text: label})
	}
	options = append(options, option{label: "Write an answer", verdict: giveResult, prompt: "Your answer"}, option{label: "Give no answer", verdict: giveNone})
	const digits = 9
	for i := range min(len(options), digits) {
		options[i].key = strconv.Itoa(i + 1)
	}
	return options
}

// span says how long a grant holds.
func span(grant permissions.Grant) string {
	if grant.ForSession {
		return "for this session"
	}
	return "from now on in this project"
}

// optionRows draws the options, grey unless the user has a place among them. The selected one fills rows[from:to].
func (a *ask) optionRows(width int, place *answering) (rows []string, from, to int) {
	rows = []string{""}
	for i, o := range a.options() {
		mark := "·"
		style := text.Plain
		selected := place != nil && i == place.at
		switch {
		case place == nil:
			style = text.Grey
		case selected:
			mark = "▸"
			style = text.Blue.With(text.Bold)
			from = len(rows)
		case place.byKey && o.key != "":
			mark = o.key
		}
		rows = append(rows, text.Hang(style.Paint(mark+" "), o.draw(style, width-2))...)
		if selected {
			to = len(rows)
		}
	}
	if a.leaves() && tools.ChangesFile(a.Call.Name) {
		rows = append(rows, text.Grey.Wrap(width, "To open a folder for good, add it to sandboxWritable in your settings.")...)
	}
	return rows, from, to
}

// draw puts a rule beside the label, if it fits there.
func (o option) draw(style text.Style, width int) []string {
	label := style.Wrap(width, textx.Visible(o.label)+"\n")
	rule := style.Exact(width, o.grant.Rule)
	if len(label) == 1 && len(rule) == 1 && text.Width(label[0]+" "+rule[0]) <= width {
		return []string{label[0] + " " + rule[0]}
	}
	return append(label, rule...)
}
