package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/frontend/tui/text"
)

// answering is the mode in which the user has turned to an ask. It outlives the ask, so that a key meant for that one never hits another.
type answering struct {
	ui     *ui
	ask    *ask
	at     int            // the selected option, or -1
	reveal bool           // it has yet to be scrolled into view
	field  *editor.Editor // takes the editor's place while that option's text is written
}

// turnToAsk gives the keys to the ask in view. Nothing is selected, so a stray Tab and Enter answer nothing.
func turnToAsk(u *ui) {
	o := u.session.asks
	if o.shown == nil {
		u.problem = "nothing waits for an answer"
		return
	}
	u.modes.push(&answering{ui: u, ask: cmp.Or(o.lost, o.shown), at: -1})
	if o.lost == nil {
		u.session.root().doFirst(o.shown.loadForecast()) // files and rules may have changed while it waited
	}
}

// press uses no letter, unless the field is open: typing goes on in the editor.
func (a *answering) press(k key) bool {
	u := a.ui
	o := u.session.asks
	switch options := a.ask.options(); {
	case o.scroll(k):
	case a.field != nil:
		a.pressInField(k)
	case k.closes():
		u.modes.pop()
		u.keys.guard.raise()
	case k.name == "tab":
		if i := slices.Index(o.all, a.ask); i >= 0 {
			o.shown = o.all[(i+1)%len(o.all)]
		}
		o.lost = nil
		u.modes.pop()
		turnToAsk(u)
	case k.name == "ctrl+o":
		openPager(u, a.pagerTitle(), false, a.ask.whole)
	case k.name == "down":
		a.at = (a.at + 1) % len(options)
		a.reveal = true
	case k.name == "up":
		a.at = (max(a.at, 0) + len(options) - 1) % len(options)
		a.reveal = true
	case k.name != "enter" || a.at < 0:
		return false
	case options[a.at].prompt != "" && o.waits(a.ask):
		a.field = new(editor.Editor)
	default:
		a.give(editor.Draft{})
	}
	return true
}

func (a *answering) pagerTitle() string {
	if !a.ask.named(a.ui.session) {
		return "Waits for your answer"
	}
	return a.ask.asker.name() + " waits for your answer"
}

func (a *answering) pressInField(k key) {
	switch {
	case k.closes():
		a.ui.history.Add(a.field.Draft())
		a.field = nil
	case k.continues:
		a.field.Press("backspace")
		a.field.Press("ctrl+j")
	case k.name != "enter":
		k.edit(a.field)
	case a.field.Draft().Blank() && a.ask.Ask.Kind == midturn.ForResult:
		a.ui.problem = "the answer is empty: write one, or go back with esc"
	default:
		a.give(a.field.Draft())
	}
}

var errSettled = errors.New("too late: that was answered or withdrawn meanwhile")

// give answers with the selected option, and ends the mode. What was written for an answer that fails goes to the editor of the agent that asked.
func (a *answering) give(written editor.Draft) {
	u := a.ui
	u.modes.pop()
	if !u.session.asks.waits(a.ask) {
		u.handBack(a.ask.SessionID, []editor.Draft{written}, nil)
		u.problem = errSettled.Error()
		return
	}
	chosen := a.ask.options()[a.at]
	id := a.ask.Call.ID
	a.ask.answered = true
	u.session.root().do(func(ctx context.Context, s link) (r result) {
		var err error
		if chosen.rule != "" { // first, so that the calls that follow this one find it
			if err = s.root.Guard.Save(chosen.rule); err == nil {
				r.note = "Allowed from now on in this project: " + chosen.rule
			}
		}
		if err == nil {
			err = s.answer(ctx, id, chosen.verdict, cmp.Or(chosen.text, written.Text))
		}
		switch {
		case err == nil:
			return r
		case errors.Is(err, midturn.ErrNotOpen), errors.Is(err, midturn.ErrConflict):
			r.err = errSettled
		default:
			r.err = fmt.Errorf("not answered: %w", err)
		}
		r.returned = []midturn.Accepted{{SessionID: a.ask.SessionID, Typed: written.Text}}
		r.then = func() { a.ask.answered = false }
		return r
	})
}

func (a *answering) hints(time.Time) []hint {
	o := a.ui.session.asks
	switch {
	case a.field != nil && a.ask.Ask.Kind == midturn.ForApproval:
		return []hint{{"enter", "deny"}, {"esc", "back"}}
	case a.field != nil:
		return []hint{{"enter", "answer"}, {"ctrl+j", "new line"}, {"esc", "back"}}
	case !o.waits(a.ask) && o.shown != nil:
		return []hint{{"That one no longer waits.", ""}, {"tab", "answer the next"}, {"esc", "back"}}
	case !o.waits(a.ask):
		return []hint{{"That one no longer waits.", ""}, {"esc", "back"}}
	}
	hints := []hint{{"↓↑", "choose"}}
	if a.at >= 0 {
		hints = append(hints, hint{"enter", "confirm"})
	}
	if len(o.all) > 1 {
		hints = append(hints, hint{"tab", "next"})
	}
	return append(hints, hint{"ctrl+o", "full screen"}, hint{"esc", "back"})
}

func (a *answering) show(v *scene) {
	v.answering = a
	if v.dim = a.field == nil; !v.dim {
		v.editor = a.field
		v.addressee = ""
		v.label = text.Bold.Paint(a.ask.options()[a.at].prompt)
		if a.ask.named(a.ui.session) {
			v.addressee = a.ask.asker.short()
		}
	}
}

func (a *answering) unsent() unsent {
	if a.field == nil {
		return unsent{}
	}
	return unsent{a.field.Snapshot(), a.ask.asker}
}
