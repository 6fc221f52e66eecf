package workspace

import (
	"context"
	"path/filepath"
	"slices"
	"sync"

	"github.com/midturn/midturn/internal/workspace/plugin/mcp"
	"github.com/midturn/midturn/internal/workspace/plugin/program"
	"github.com/midturn/midturn/internal/workspace/settings"
	"github.com/midturn/midturn/llm"
)

// builtinMCP is the path by which Pi's users keep MCP under --no-extensions.
const builtinMCP = "builtin:mcp"

// startPlugins starts MCP servers and extensions. Only the user's own files and
// options name them: a project's never start a program.
func (w *Workspace) startPlugins() (err error) {
	o := w.options
	if !o.NoMCP && !o.NoTools {
		var servers mcp.Options
		if o.usesServerFiles() {
			servers = serverFiles(w.AgentDir)
		}
		servers.Given = o.MCPServers
		servers.Await = o.AwaitMCP
		servers.Dir = w.Dir
		servers.Env = o.ToolEnv
		servers.Guards = w.guards()
		servers.Secrets = w.secrets
		servers.Warn = o.Warn
		w.mcp = mcp.Start(servers)
	}

	run := program.Options{Dir: w.Dir, Env: o.ToolEnv, Secrets: w.secrets, Warn: o.Warn, FindModel: w.routed}
	run.Paths = slices.DeleteFunc(slices.Clone(o.ExtensionPaths), func(path string) bool { return path == builtinMCP })
	if !o.NoExtensions {
		run.Folder = filepath.Join(w.AgentDir, "extensions")
	}
	run.Tools = namesOf(w.kit.tools)
	for _, ext := range o.Extensions {
		run.Tools = append(run.Tools, namesOf(ext.Tools)...)
		for _, c := range ext.Commands {
			run.Commands = append(run.Commands, c.Name)
		}
	}
	if w.host, err = program.Start(run); err != nil {
		w.mcp.Close()
	}
	return err
}

// usesServerFiles reports whether the MCP servers of the user's files are started.
func (o Options) usesServerFiles() bool {
	return !o.NoMCP && !o.NoTools && !o.skipsServerFiles()
}

// skipsServerFiles reports whether NoExtensions covers them.
func (o Options) skipsServerFiles() bool {
	return o.NoExtensions && !slices.Contains(o.ExtensionPaths, builtinMCP)
}

func serverFiles(agentDir string) mcp.Options {
	return mcp.Options{Path: filepath.Join(agentDir, mcp.FileName), SettingsPath: filepath.Join(agentDir, settings.FileName)}
}

// routed returns the model that an extension names. It is the same one each time, and so keeps its connections and what it has encoded.
func (w *Workspace) routed(ctx context.Context, name string) (llm.Model, error) {
	if model, known := w.routes.Load(name); known {
		return model.(llm.Model), nil
	}
	model, _, err := w.Resolve(ctx, "", name)
	if err == nil {
		w.routes.Store(name, model)
	}
	return model, err
}

// Close ends whatever the agent started or opened. Close its sessions first. It is safe to call twice.
func (w *Workspace) Close() error {
	var wg sync.WaitGroup
	wg.Go(w.host.Close)
	w.mcp.Close()
	w.Models.Close()
	wg.Wait()
	return nil
}
