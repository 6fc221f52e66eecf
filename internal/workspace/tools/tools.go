// Package tools holds the built-in tools: read, bash, edit, write, grep, find, ls and ask_user.
package tools

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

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

// Options says where the tools work.
type Options struct {
	// Dir is where relative paths start, and where commands run unless Shell names another.
	Dir   string
	Shell shell.Shell
	// Secrets are hidden in what the tools show. Shell has its own.
	Secrets *secret.Set
	// Screen, if not nil, keeps files out of what grep, find and ls show.
	Screen Screen
}

// Select builds the tools that names asks for: nil for read, bash, edit and
// write, and otherwise a list as [settings.ApplyTools] reads it.
func Select(o Options, names []string) ([]tool.Tool, error) {
	names, err := settings.ApplyTools(nil, names)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(o.Dir)
	if err != nil {
		return nil, err
	}
	o.Shell.Dir = cmp.Or(o.Shell.Dir, dir)
	w := workspace{dir, o.Secrets}
	s := searcher{workspace: w, screen: o.Screen}
	builders := map[string]func() tool.Tool{
		"read": w.readTool, "edit": w.editTool, "write": w.writeTool,
		"grep": s.grepTool, "find": s.findTool, "ls": s.lsTool,
		"bash": func() tool.Tool { return bashTool(o.Shell) }, asks.UserTool: askTool,
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "job" }) // the session has that one
	selected := make([]tool.Tool, len(names))
	for i, name := range names {
		selected[i] = Hiding(o.Secrets, builders[name]())
	}
	return selected, nil
}

// workspace is what the file tools share.
type workspace struct {
	dir     string // absolute: where relative paths start
	secrets *secret.Set
}

func (w workspace) resolve(path string) string {
	return filepath.Clean(userfiles.Resolve(w.dir, path))
}

// fileTool is a tool that takes a path. Its calls on one file keep their order, unless it only searches.
type fileTool struct {
	tool.Tool
	workspace workspace
	role      calls.Role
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
	return t.workspace.repairPath(arguments, writes)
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
	path := userfiles.RealPath(t.workspace.resolve(args.Path))
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return strings.ToLower(path) // their disks usually ignore case
	}
	return path
}
