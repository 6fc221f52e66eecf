package tui

import (
	"context"
	"slices"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
)

// forBrowser is the app's sessions as a browser that has signed in gets them. Its methods run off the loop.
type forBrowser struct {
	*app.App
	// changed is called after each change, with a line for the transcript if the screen would not explain it.
	changed func(note string)
}

// Do implements [protocol.Sessions].
func (b forBrowser) Do(ctx context.Context, id string, r protocol.Request) (protocol.Result, error) {
	row := protocol.Commands.Find(r.Type)
	if row.Is(protocol.Reads) {
		return b.App.Do(ctx, id, r)
	}
	if r.Message != nil && (row.Is(protocol.Sends) || r.Type == "edit_input") {
		if err := b.checkText(id, *r.Message); err != nil {
			return nil, err
		}
	}
	call := b.callTitle(id, r.ToolCallID) // while it is still open
	result, err := b.App.Do(ctx, id, r)
	if err != nil {
		b.changed("")
		return nil, err
	}
	b.changed(describeChange(r, call, result))
	return result, nil
}

// checkText refuses what the terminal would not have sent to the model. Templates, skills and extensions' commands pass.
func (b forBrowser) checkText(id, message string) error {
	const asText = "put a space before it to send it as text"
	root, err := b.Find(child.Root(id))
	if err != nil {
		return err
	}
	switch c, builtin := findCommand(root.Workspace, message); {
	case strings.HasPrefix(message, "!"):
		return wire.Invalidf("a !command runs only in the terminal: type it there, or %s", asText)
	case !strings.HasPrefix(message, "/"):
	case builtin:
		return wire.Invalidf("/%s runs only in the terminal: type it there, or %s", c.name, asText)
	case unknownCommand(root.Workspace, message):
		return wire.Invalidf("there is no command %.100s: %s", firstWord(message), asText)
	}
	return nil
}

// callTitle names an open call, or is empty.
func (b forBrowser) callTitle(id, callID string) string {
	const longest = 200
	if callID == "" {
		return ""
	}
	s, release, err := b.Local(id)
	if err != nil {
		return ""
	}
	defer release()
	calls := s.Calls()
	i := slices.IndexFunc(calls, func(c midturn.RunningCall) bool { return c.Call.ID == callID })
	if i < 0 {
		return ""
	}
	return text.Cut(text.Line(chat.Action(calls[i].Call)), longest)
}

// describeChange says why an ask, a job or an input has left the screen.
func describeChange(r protocol.Request, call string, result protocol.Result) string {
	switch r.Type {
	case "abort", "clear_queue", "remove_input", "take_back_input":
		if inputs, _ := protocol.As[[]midturn.Accepted](result, nil); len(inputs) > 0 {
			return "A browser took back " + text.Count(len(inputs), "queued input") + "."
		}
	case "cancel_call":
		if call != "" {
			return "Stopped in a browser: " + call
		}
	case "answer_call":
		if answered, _ := protocol.As[wire.Answered](result, nil); !answered.Duplicate && call != "" {
			return verbOf(r.Answer) + " in a browser: " + call
		}
	}
	return ""
}

func verbOf(a wire.Answer) string {
	switch {
	case a.Allow == nil:
		return "Answered"
	case *a.Allow:
		return "Allowed"
	}
	return "Denied"
}
