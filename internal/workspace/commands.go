package workspace

import (
	"context"
	"slices"

	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/workspace/prompts"
)

// Commands returns what a prompt can call with "/": the extensions' commands,
// whose Source is "extension", then templates and skills.
func (w *Workspace) Commands() []prompts.Command {
	var commands []prompts.Command
	for _, ext := range w.options.Extensions {
		for _, c := range ext.Commands {
			commands = append(commands, prompts.Command{Name: c.Name, Description: c.Description, Source: "extension", Path: ext.Name, Scope: "user"})
		}
	}
	return slices.Concat(commands, w.host.Commands(), w.Prompts.Commands())
}

type commandList struct {
	Commands []command `json:"commands"`
}

type command struct {
	Name        string     `json:"name"`
	Description string     `json:"description,omitzero"`
	Source      string     `json:"source"`
	SourceInfo  sourceInfo `json:"sourceInfo"`
}

type sourceInfo struct {
	Path   string `json:"path"`
	Source string `json:"source"`
	Scope  string `json:"scope"`
	Origin string `json:"origin"`
}

func (w *Workspace) listCommands(context.Context, protocol.Session, protocol.Request) (out commandList, _ error) {
	for _, c := range w.Commands() {
		out.Commands = append(out.Commands, command{c.Name, c.Description, c.Source, sourceInfo{c.Path, "local", c.Scope, "top-level"}})
	}
	return out, nil
}
