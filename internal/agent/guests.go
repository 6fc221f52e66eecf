package agent

import (
	"path/filepath"
	"slices"
	"sync"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/extension"
	"github.com/midturn/midturn/internal/mcp"
)

// builtinMCP is the path by which Pi's users keep MCP under --no-extensions.
const builtinMCP = "builtin:mcp"

// startGuests starts MCP servers and extensions. Only the user's own files and
// options name them: a project's never start a program.
func (a *Agent) startGuests() (err error) {
	o := a.options
	a.mcp = &mcp.Pool{}
	if !o.NoMCP && !o.NoTools && (!o.NoExtensions || slices.Contains(o.ExtensionPaths, builtinMCP)) {
		a.mcp = mcp.Start(mcp.Options{Path: filepath.Join(a.AgentDir, "mcp.json"), Dir: a.Dir, Env: o.ToolEnv, Warn: o.Warn})
	}

	run := extension.Options{Dir: a.Dir, Env: o.ToolEnv, Warn: o.Warn}
	run.Paths = slices.DeleteFunc(slices.Clone(o.ExtensionPaths), func(path string) bool { return path == builtinMCP })
	if !o.NoExtensions {
		run.Folder = filepath.Join(a.AgentDir, "extensions")
	}
	tools := slices.Clone(a.tools)
	for _, ext := range o.Extensions {
		tools = append(tools, ext.Tools...)
		for _, c := range ext.Commands {
			run.Commands = append(run.Commands, c.Name)
		}
	}
	for _, t := range tools {
		run.Tools = append(run.Tools, t.Spec().Name)
	}
	if a.host, err = extension.Start(run); err != nil {
		a.mcp.Close()
	}
	return err
}

// extensions returns those of one new session.
func (a *Agent) extensions() []midturn.Extension {
	all := slices.Concat(a.options.Extensions, a.host.Extensions(), a.mcp.Extensions())
	for i, ext := range all {
		all[i] = a.options.restrict(ext)
	}
	return all
}

// Close ends whatever the agent started. Close its sessions first. It is safe to call twice.
func (a *Agent) Close() error {
	var wg sync.WaitGroup
	wg.Go(a.host.Close)
	a.mcp.Close()
	wg.Wait()
	return nil
}
