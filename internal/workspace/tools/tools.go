// Package tools holds the built-in tools: read, bash, edit, write, grep, find, ls, ask_user and agent.
package tools

import (
	"cmp"
	"encoding/json"
	"path/filepath"

	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/repair"
	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/workspace/settings"
	"github.com/midturn/midturn/internal/workspace/shell"
	"github.com/midturn/midturn/internal/workspace/userfiles"
	"github.com/midturn/midturn/tool"
)

// Place says where the tools work.
type Place struct {
	// Dir is where relative paths start, and where commands run unless Shell names another.
	Dir   string
	Shell shell.Shell
	// Secrets are hidden in what the tools show. Shell has its own.
	Secrets *secret.Set
	// Screen, if not nil, keeps files out of what grep, find and ls show.
	Screen Screen

	clearance Clearance // of one call
}

// Select builds the tools that names asks for: nil for read, bash, edit and
// write, and otherwise a list as [settings.ApplyTools] reads it.
func Select(w Place, names []string) (selected []tool.Tool, _ error) {
	names, err := settings.ApplyTools(nil, names)
	if err != nil {
		return nil, err
	}
	if w.Dir, err = filepath.Abs(w.Dir); err != nil {
		return nil, err
	}
	w.Shell.Dir = cmp.Or(w.Shell.Dir, w.Dir)
	builders := map[string]func() tool.Tool{
		"read": w.readTool, "edit": w.editTool, "write": w.writeTool,
		"grep": w.grepTool, "find": w.findTool, "ls": w.lsTool,
		"bash": w.bashTool, asks.UserTool: askTool,
	}
	for _, name := range names {
		if build := builders[name]; build != nil { // the session has job, and the workspace has agent
			selected = append(selected, Hiding(w.Secrets, build()))
		}
	}
	return selected, nil
}

func (w Place) resolve(path string) string {
	return filepath.Clean(userfiles.Resolve(w.Dir, path))
}

// fileTool is a tool that takes a path. Its calls on one file keep their order, unless it only searches.
type fileTool struct {
	tool.Tool
	place Place
	role  calls.Role
}

func (t fileTool) CallRole() calls.Role { return t.role }

func (t fileTool) RepairArguments(arguments jsonx.Raw) (jsonx.Raw, error) {
	arguments, err := ownRepair(t.Tool, arguments)
	if err != nil {
		return nil, err
	}
	if arguments, err = translate(t.Spec(), arguments); err != nil {
		return nil, err
	}
	writes := t.Spec().Name == "write"
	if writes {
		if err := refuseAppending(arguments); err != nil {
			return nil, err
		}
	}
	return t.place.repairPath(arguments, writes)
}

func ownRepair(t tool.Tool, arguments jsonx.Raw) (jsonx.Raw, error) {
	if own, ok := t.(repair.Tool); ok {
		return own.RepairArguments(arguments)
	}
	return arguments, nil
}

func (t fileTool) Resource(arguments json.RawMessage) string {
	var args struct {
		Path string `json:"path"`
	}
	if t.role == calls.Observes || jsonx.Unmarshal(arguments, &args) != nil || args.Path == "" {
		return ""
	}
	return userfiles.FoldCase(userfiles.RealPath(t.place.resolve(args.Path)))
}
