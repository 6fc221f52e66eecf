package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace/permissions"
	"github.com/midturn/midturn/internal/workspace/tools"
)

// ask is a call that waits for the user.
type ask struct {
	midturn.RunningCall
	asker    agent
	forecast forecast
	loads    int  // of the forecast, begun so far
	answered bool // from here, though the session may not have said so yet

	box askBox
	window
}

// forecast is what the user's files add to an approval.
type forecast struct {
	ready  bool
	grants []permissions.Grant // each would stop the ask
	diff   string
	err    error // why there is no diff
}

// openAsks is a tree's asks, and the user's place among them.
type openAsks struct {
	all   []*ask
	shown *ask
	// lost is the ask that was taken from view since the last key, which may still be meant for it.
	lost *ask
}

func (o *openAsks) waits(a *ask) bool { return !a.answered && slices.Contains(o.all, a) }

// prefer brings the first ask of a child, or with "" of the root, into view.
func (o *openAsks) prefer(child string) {
	if i := slices.IndexFunc(o.all, func(a *ask) bool { return a.SessionID == child }); i >= 0 {
		o.shown = o.all[i]
	}
}

func (o *openAsks) scroll(k key) bool { return o.shown != nil && o.shown.scroll(k.name) }

// set takes the asks from the session's calls, and returns the new ones. The one in view stays there while it is open.
func (o *openAsks) set(calls []midturn.RunningCall) (added []*ask) {
	known := o.all
	o.all = nil
	for _, call := range calls {
		if call.Ask == nil {
			continue
		}
		a := new(ask)
		if i := slices.IndexFunc(known, func(a *ask) bool { return a.Call.ID == call.Call.ID && a.Ask.Kind == call.Ask.Kind }); i >= 0 {
			a = known[i]
		} else {
			added = append(added, a)
		}
		a.RunningCall = call
		o.all = append(o.all, a)
	}
	if slices.Contains(o.all, o.shown) {
		return added
	}
	if o.shown != nil && !o.shown.answered {
		o.lost = o.shown
	}
	o.shown = nil
	if len(o.all) > 0 {
		o.shown = o.all[0]
	}
	return added
}

// loadForecast outdates any earlier load. Keys wait for the one that turning to the ask begins, so the options never move under a selection.
func (a *ask) loadForecast() action {
	a.loads++
	load := a.loads
	call := a.RunningCall
	return func(ctx context.Context, s link) result {
		s.ticket.Done()
		f := forecast{ready: true, grants: s.root.Grants(call)}
		f.diff, f.err = s.root.Workspace.Preview(ctx, linkTo(s.root).Session, call)
		return result{then: func() {
			if load == a.loads {
				a.forecast = f
				a.box = askBox{}
			}
		}}
	}
}

func (o *openAsks) heading(s *session, a *ask, width int) string {
	heading := "Allow this?"
	switch {
	case a.leaves():
		heading = "Allow this outside the sandbox?"
	case a.isQuestion():
		heading = "A question for you"
	case a.Ask.Kind == midturn.ForResult:
		heading = "What is this call's result?"
	}
	heading = text.Amber.With(text.Bold).Paint(heading)
	if len(o.all) > 1 {
		heading += text.Grey.Paint(fmt.Sprintf(" · %d of %d", slices.Index(o.all, a)+1, len(o.all)))
	}
	if s.root().holds(a) {
		heading += text.Grey.Paint(" · takes effect on resume")
	}
	if a.named(s) {
		heading = a.asker.title(max(width-text.Width(heading)-3, width/3)) + text.Grey.Paint(" · ") + heading
	}
	return heading
}

// holds reports whether the root would only store the answer to an ask.
func (s *session) holds(a *ask) bool {
	if a.SessionID == "" {
		return !wire.Working(s.state) && !a.Detached
	}
	return slices.ContainsFunc(s.children, func(c midturn.Child) bool { return within(a.SessionID, c.SessionID) && c.State == midturn.ChildHeld })
}

// named reports whether the screen of s has to say who asks.
func (a *ask) named(s *session) bool { return a.SessionID != "" || s.parent != nil }

func (a *ask) isQuestion() bool {
	return a.Ask.Kind == midturn.ForResult && a.Call.Name == asks.UserTool
}

// leaves reports whether its approval would let the call out of the sandbox.
func (a *ask) leaves() bool { return permissions.AsksToLeave(a.RunningCall) }

// whole draws all that is asked and offered.
func (a *ask) whole(width int) []string {
	return slices.Concat(a.describe(width), a.optionRows(width, &answering{at: -1}))
}

// describe draws the ask's title, and all that the call would do.
func (a *ask) describe(width int) []string {
	if a.isQuestion() {
		return text.Plain.Wrap(width, a.Ask.Title)
	}
	asked := a.Ask.Title
	if a.leaves() { // the heading says so
		asked = strings.TrimPrefix(asked, permissions.Outside)
	}
	// What a rule asks is named by its command or its arguments, which need not be said twice.
	title := func(repeated string) []string {
		if asked == repeated {
			return nil
		}
		return text.Bold.Exact(width, strings.TrimPrefix(asked, repeated+"\n"))
	}
	call := a.Call.Name + " " + string(a.Call.Arguments)
	subject, err := tools.Subject("", a.Call)
	switch f := a.forecast; {
	case err == nil && tools.KindOfSubject(a.Call.Name) == tools.CommandSubject:
		command := text.Hang(text.Bold.Paint("$ "), text.Plain.Exact(width-2, subject))
		if a.leaves() { // what would run comes before what the model says of it
			return slices.Concat(command, []string{""}, text.Plain.Exact(width, strings.TrimPrefix(asked, subject+"\n")))
		}
		return append(title(subject), command...)
	case f.diff != "":
		var rows []string
		if !strings.HasPrefix(asked, a.Call.Name+" "+subject) { // a hook's title need not name the file
			rows = text.Plain.Exact(width, a.Call.Name+" "+subject)
		}
		return slices.Concat(title(call), rows, chat.ExactDiff(f.diff, width))
	case f.err != nil:
		return slices.Concat(title(call), text.Red.Wrap(width, "No diff: "+f.err.Error()), text.Plain.Exact(width, call))
	case !f.ready && tools.KindOfSubject(a.Call.Name) == tools.PathSubject: // the arguments would flash by before the diff
		return title(call)
	}
	return append(title(call), text.Plain.Exact(width, call)...)
}
