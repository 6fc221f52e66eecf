// Package agent assembles the coding agent from the user's files: settings,
// models, prompts and tools. One Agent opens any number of sessions.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/config"
	"github.com/midturn/midturn/internal/extension"
	"github.com/midturn/midturn/internal/mcp"
	"github.com/midturn/midturn/internal/models"
	"github.com/midturn/midturn/internal/prompts"
	"github.com/midturn/midturn/internal/sessions"
	"github.com/midturn/midturn/internal/shell"
	"github.com/midturn/midturn/internal/tools"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// Options are what flags, or a Go host, say. They win over the user's files.
type Options struct {
	// Dir is the working folder; the default is the current one.
	Dir, AgentDir, SessionDir string

	// Model, if not nil, is used in place of Choice.
	Model    llm.Model
	Choice   models.Choice
	Thinking llm.Thinking

	// Tools selects built-in tools, as config.ApplyTools reads it.
	Tools []string
	// ExcludeTools names tools of any kind to leave out; "*" stands for any text.
	ExcludeTools []string
	// NoTools leaves out every tool: built in, of an extension or of an MCP server.
	NoTools bool
	// NoSkills, NoTemplates and NoContextFiles leave those files unread.
	NoSkills, NoTemplates, NoContextFiles bool
	// ToolEnv is the environment of commands, or nil for ours.
	ToolEnv                          []string
	SystemPrompt, AppendSystemPrompt string
	Extensions                       []midturn.Extension
	// ExtensionPaths names executable extensions, or folders of them.
	ExtensionPaths []string
	// NoExtensions leaves out the agent directory's extensions and, as in Pi, its
	// MCP servers. NoMCP leaves out only those.
	NoExtensions, NoMCP bool

	SteeringMode, FollowUpMode midturn.Mode
	Limits                     midturn.Limits
	// KeepSettings stops sessions from writing to settings.json.
	KeepSettings bool

	// Warn is told of what is left out or ignored, one line at a time, by Load
	// and Open. What goes wrong later is a notice in the session.
	Warn   func(string)
	Logger *slog.Logger
}

// Agent is the coding agent of one working folder. It never changes.
type Agent struct {
	// Dir and AgentDir are absolute.
	Dir, AgentDir string
	Settings      config.Settings
	Models        *models.Registry
	Prompts       *prompts.Library
	Shell         shell.Shell
	Sessions      sessions.Folder

	options Options
	tools   []tool.Tool
	system  string
	host    *extension.Host
	mcp     *mcp.Pool
}

// Load reads the user's and the project's files, and starts the user's
// extensions and MCP servers, which run until [Agent.Close].
func Load(opts Options) (a *Agent, err error) {
	if opts.Warn == nil {
		opts.Warn = func(string) {}
	}
	a = &Agent{options: opts}
	if a.Dir, err = workingFolder(opts.Dir); err != nil {
		return nil, err
	}
	if a.AgentDir, err = config.AgentDir(opts.AgentDir, os.Getenv); err != nil {
		return nil, err
	}
	var settingWarnings, promptWarnings []string
	if a.Settings, settingWarnings, err = config.LoadSettings(a.AgentDir, a.Dir); err != nil {
		return nil, err
	}
	if a.Models, err = models.Load(models.Options{AgentDir: a.AgentDir, IdleTimeout: a.Settings.HTTPIdleTimeout}); err != nil {
		return nil, err
	}
	a.Prompts, promptWarnings = prompts.Load(a.AgentDir, a.Dir, prompts.Options{
		NoSkills: opts.NoSkills, NoTemplates: opts.NoTemplates, NoContextFiles: opts.NoContextFiles,
	})
	for _, warning := range slices.Concat(settingWarnings, a.Models.Unusable(), promptWarnings) {
		opts.Warn(warning)
	}
	a.Shell = shell.Shell{Path: a.Settings.ShellPath, Prefix: a.Settings.ShellCommandPrefix, Dir: a.Dir, Env: opts.ToolEnv}
	if a.Sessions, err = sessions.Locate(a.AgentDir, config.ExpandHome(cmp.Or(opts.SessionDir, a.Settings.SessionDir)), a.Dir); err != nil {
		return nil, err
	}
	if err := a.equip(); err != nil {
		return nil, err
	}
	if err := a.startGuests(); err != nil {
		return nil, err
	}
	return a, nil
}

func workingFolder(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the working folder %s: %w", dir, cmp.Or(errors.Unwrap(err), errors.New("not a folder")))
	}
	return dir, nil
}

// equip builds the tools and the system prompt.
func (a *Agent) equip() error {
	names, err := config.ApplyTools(a.Settings.DefaultTools, a.options.Tools)
	if err != nil {
		return err
	}
	if a.tools, err = tools.Select(tools.Options{Dir: a.Dir, Shell: a.Shell}, names); err != nil {
		return err
	}
	a.tools = a.options.offered(a.tools)
	system := prompts.SystemOptions{Dir: a.Dir, Replace: a.options.SystemPrompt, Append: a.options.AppendSystemPrompt}
	for _, t := range a.tools {
		system.Tools = append(system.Tools, t.Spec().Name)
	}
	a.system = a.Prompts.System(system)
	return nil
}

// Commands returns what a prompt can call with "/": the extensions' commands,
// whose Source is "extension", then templates and skills.
func (a *Agent) Commands() []prompts.Command {
	var commands []prompts.Command
	for _, ext := range a.options.Extensions {
		for _, c := range ext.Commands {
			commands = append(commands, prompts.Command{Name: c.Name, Description: c.Description, Source: "extension", Path: ext.Name, Scope: "user"})
		}
	}
	return slices.Concat(commands, a.host.Commands(), a.Prompts.Commands())
}

// Resolve returns a model by name. The key and address of the flags go only to
// the provider that they were given for.
func (a *Agent) Resolve(ctx context.Context, provider, id string) (llm.Model, llm.Thinking, error) {
	choice := models.Choice{Provider: provider, Model: id}
	if flags := a.options.Choice; flags.APIKey != "" || flags.BaseURL != "" {
		if chosen, _, err := a.Models.Resolve(ctx, flags); err == nil && chosen.Info().Provider == provider {
			choice.APIKey, choice.BaseURL = flags.APIKey, flags.BaseURL
		}
	}
	return a.Models.Resolve(ctx, choice)
}

// SaveSetting keeps a choice in the user's settings, unless the options forbid that.
func SaveSetting[T string | bool](a *Agent, key string, value T) error {
	if a.options.KeepSettings {
		return nil
	}
	return config.SaveSetting(a.AgentDir, key, value)
}
