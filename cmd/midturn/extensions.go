package main

import "github.com/midturn/midturn/internal/workspace"

// extensionFlags adds the flags that say which extensions to run.
func (f flagSet) extensionFlags(opts *workspace.Options) {
	f.StringArrayVarP(&opts.ExtensionPaths, "extension", "e", nil, "run the executable extension at this `path`, or a folder of them; may be repeated")
	f.BoolVar(&opts.NoExtensions, "no-extensions", false, "leave out the agent directory's extensions and MCP servers")
	f.BoolVar(&opts.NoMCP, "no-mcp", false, "leave out the MCP servers")
}
