package tui

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/sandbox"
	"github.com/midturn/midturn/internal/workspace/trust"
)

// reviewTrust prints all that others' files would run or allow, and then has the user choose. The choice that is selected trusts nothing.
func reviewTrust(u *ui) {
	u.session.doFirst(func(_ context.Context, s link) result {
		w := s.root.Workspace
		reviews := w.Trust.Reviews()
		if len(reviews) == 0 {
			return result{err: errors.New("no file here asks to run or allow anything; /reload reads them again")}
		}
		confines := s.root.Guard.Setting().Mode != sandbox.Off && sandbox.Missing() == ""
		return result{then: func() {
			u.session.log.Print(reviewRows(w, reviews, confines, u.session.log.Width))
			openPicker(u, "Trust", "choose", fixed(trustChoices(u, w, reviews)))
		}}
	})
}

func reviewName(w *workspace.Workspace, r trust.Review) string {
	return r.Holds + " in " + w.ShortPath(r.Path)
}

func reviewRows(w *workspace.Workspace, reviews []trust.Review, confines bool, width int) (rows []string) {
	for _, r := range reviews {
		state := text.Amber.Paint("Not trusted: ")
		if r.Trusted {
			state = text.Grey.Paint("Trusted: ")
		} else if r.WasTrusted() {
			state = text.Amber.Paint("Changed: ")
		}
		rows = append(rows, text.Hang("  "+state, text.Bold.Exact(width-2-text.Width(state), reviewName(w, r)))...)
		for _, line := range r.Lines {
			rows = append(rows, text.Hang("    • ", text.Plain.Exact(width-6, line))...)
		}
		for _, script := range r.Scripts {
			rows = append(rows, text.Hang("    + ", text.Grey.Exact(width-6, "the script "+w.ShortPath(script)+", as it is now"))...)
		}
	}
	caution := "What you trust runs outside the sandbox, with your rights, also where it runs code that the model has written. A change to it asks again."
	if confines {
		caution += " A project's hooks are the exception: they run in the sandbox, unless an unsandboxed rule of yours lets them out."
	}
	return slices.Concat(rows, []string{""}, text.Prefix("  ", text.Grey.Wrap(width-2, caution)))
}

func trustChoices(u *ui, w *workspace.Workspace, reviews []trust.Review) []choice {
	change := func(apply func(...trust.Review) error, done string, which ...trust.Review) func() {
		var names []string
		for _, r := range which {
			names = append(names, reviewName(w, r))
		}
		return func() {
			u.session.do(func(context.Context, link) result {
				if err := apply(which...); err != nil {
					return result{err: err}
				}
				return result{note: strings.Replace(done, "%s", strings.Join(names, ", "), 1)}
			})
		}
	}
	choices := []choice{{label: "Leave it as it is", pick: func() {}}}
	if waiting := slices.DeleteFunc(slices.Clone(reviews), func(r trust.Review) bool { return r.Trusted }); len(waiting) > 1 {
		choices = append(choices, choice{label: "Trust all of it", pick: change(w.Trust.Grant, "Trusted: %s.", waiting...)})
	}
	for _, r := range reviews {
		if !r.Trusted {
			choices = append(choices, choice{label: "Trust the " + reviewName(w, r), pick: change(w.Trust.Grant, "Trusted: %s.", r)})
		}
		if r.WasTrusted() {
			const done = "No longer trusted: %s. A server that has started runs until /reload."
			choices = append(choices, choice{label: "Stop trusting the " + reviewName(w, r), pick: change(w.Trust.Revoke, done, r)})
		}
	}
	return choices
}
