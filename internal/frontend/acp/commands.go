package acp

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace/prompts"
)

// The built-in commands are those of the terminal for which an editor has no control of its own.
const (
	compactCommand  = "compact"
	continueCommand = "continue"
	stopCommand     = "stop"
)

var builtins = []prompts.Command{
	{Name: compactCommand, Description: "Summarize the start of the conversation", ArgumentHint: "what to focus on"},
	{Name: continueCommand, Description: "Go on with a run that was cut off, or with held inputs"},
	{Name: stopCommand, Description: "Stop the run and its jobs, and take the queue back"},
}

// builtin returns the built-in command that text calls, or "". Words after one that takes none make it plain text, so that they are not lost.
func builtin(text string) (name, args string) {
	name, args = textx.SplitCommand(text)
	if slices.ContainsFunc(builtins, func(c prompts.Command) bool { return c.Name == name && (args == "" || c.ArgumentHint != "") }) {
		return name, args
	}
	return "", ""
}

func (s *session) runBuiltin(ctx context.Context, r request, name, args string) {
	switch name {
	case stopCommand:
		s.stop(ctx)
		s.answer([]*prompt{{request: r.id}}, endTurn, nil)
	case compactCommand:
		p := s.addPrompt(r, "")
		_, err := s.Compact(r.ticket.In(ctx), args)
		s.endCommand(ctx, p, false, err) // a run after it is another prompt's
	case continueCommand:
		p := s.addPrompt(r, "")
		before := s.State()
		err := s.Resume(r.ticket.In(ctx))
		r.ticket.Done()
		if err == nil && !wire.Working(before) && s.State().Seq == before.Seq {
			s.notice(slog.LevelInfo, "There is nothing to go on with.")
		}
		s.endCommand(ctx, p, !wire.Working(before), err)
	}
}

type commandsUpdate struct {
	Update   tag       `json:"sessionUpdate"`
	Commands []command `json:"availableCommands"`
}

type command struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Input       struct {
		Hint string `json:"hint"`
	} `json:"input,omitzero"`
}

func (s *session) showCommands() {
	var list []command
	for _, c := range slices.Concat(builtins, s.Workspace.Commands()) {
		if slices.ContainsFunc(list, func(earlier command) bool { return strings.EqualFold(earlier.Name, c.Name) }) {
			continue
		}
		next := command{Name: c.Name, Description: c.Description}
		next.Input.Hint = c.ArgumentHint
		if c.Source != "" { // an editor may send a command with no hint as soon as it is chosen
			next.Input.Hint = cmp.Or(c.ArgumentHint, "arguments, if any")
		}
		list = append(list, next)
	}
	s.update(commandsUpdate{"available_commands_update", list})
}
