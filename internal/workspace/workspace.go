// Package workspace assembles the coding agent of one folder from the user's files:
// settings, models, prompts, tools and plugins. One Workspace opens any number of sessions.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/workspace/models"
	"github.com/midturn/midturn/internal/workspace/permissions"
	"github.com/midturn/midturn/internal/workspace/plugin/hooks"
	"github.com/midturn/midturn/internal/workspace/plugin/mcp"
	"github.com/midturn/midturn/internal/workspace/plugin/program"
	"github.com/midturn/midturn/internal/workspace/prompts"
	"github.com/midturn/midturn/internal/workspace/sandbox"
	"github.com/midturn/midturn/internal/workspace/sessionfiles"
	"github.com/midturn/midturn/internal/workspace/settings"
	"github.com/midturn/midturn/internal/workspace/shell"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/internal/workspace/trust"
	"github.com/midturn/midturn/internal/workspace/userfiles"
	"github.com/midturn/midturn/internal/workspace/worktree"
	"github.com/midturn/midturn/llm"
)

// Options are what flags, or a Go host, say. They win over the user's files.
type Options struct {
	// Dir is the working folder; the default is the current one.
	Dir, AgentDir, SessionDir string

	// Model, if not nil, is used in place of Choice.
	Model    llm.Model
	Choice   models.Choice
	Thinking llm.Thinking
	// Fallback, if not empty, names the model that takes over from one that fails.
	Fallback string

	// Tools selects built-in tools, as [settings.ApplyTools] reads it.
	Tools []string
	// ExcludeTools names tools of any kind to leave out; "*" stands for any text.
	ExcludeTools []string
	// NoTools leaves out every tool: built in, of an extension or of an MCP server.
	NoTools bool
	// Ask holds permission rules, which are added to the settings' ask list.
	Ask []string
	// Sandbox, if set, is the mode of every session that is opened, whatever that has stored.
	Sandbox sandbox.Mode
	// Hidden has the absolute paths of more files and folders that the sandbox must close. [Load] fails if it cannot.
	Hidden []string
	// Advises ends an approval that leaves the sandbox with the way to allow it for good, for clients that cannot offer that.
	Advises bool
	// ShowsMode says that the frontend shows a session's mode, so that no warning need name a stored one.
	ShowsMode bool
	// Trust, if not nil, lets the project's and other agents' files start programs and allow calls, as it first finds them.
	Trust *trust.Launch
	// Widen drops what the options of earlier launches have taken from a session.
	Widen bool
	// AskFirst, if not nil, says whether commands, changes to files and MCP calls now ask unless a rule allows them.
	AskFirst func() bool
	// NoSkills, NoTemplates and NoContextFiles leave those files unread.
	NoSkills, NoTemplates, NoContextFiles bool
	// ToolEnv is the environment of commands, or nil for ours.
	ToolEnv                          []string
	SystemPrompt, AppendSystemPrompt string
	Extensions                       []midturn.Extension
	// ExtensionPaths names executable extensions, or folders of them.
	ExtensionPaths []string
	// NoExtensions leaves out the agent directory's extensions, all hooks and, as in Pi, the
	// MCP servers. NoMCP leaves out only those.
	NoExtensions, NoMCP bool
	// MCPServers are used beside the agent directory's.
	MCPServers []mcp.Given
	// AwaitMCP has the first request wait for every MCP server, however slow.
	AwaitMCP bool

	SteeringMode, FollowUpMode midturn.Mode
	Limits                     midturn.Limits
	// KeepSettings stops sessions from writing to settings.json.
	KeepSettings bool
	// Secrets are hidden in the output of tools and commands, as the providers' keys are.
	Secrets []string
	// FindSecrets, if not nil, returns more of them, which may change. It is called often, also from several goroutines.
	FindSecrets func() []string

	// Warn is told of what is left out or ignored, one line at a time, by Load
	// and Open. What goes wrong later is a notice in the session.
	Warn   func(string)
	Logger *slog.Logger
}

// Workspace is the coding agent of one working folder.
type Workspace struct {
	// Dir and AgentDir are absolute.
	Dir, AgentDir string
	Settings      settings.Settings
	Models        *models.Registry
	Prompts       *prompts.Library
	Rules         *permissions.Rules
	Trust         *trust.Ledger
	Shell         shell.Shell
	// Files previews what a call of a file tool would do.
	Files    tools.Place
	Sessions sessionfiles.Folder
	// Table is the protocol's commands, with those that need a workspace.
	Table protocol.Table

	options Options
	secrets *secret.Set
	kit     *kit
	hooks   *hooks.Set
	host    *program.Host
	mcp     *mcp.Pool
	socket  atomic.Pointer[string]
	routes  sync.Map // of llm.Model by name

	allowRules map[string]*trust.Item // by their file

	agents     prompts.Agents
	agentFiles []userfiles.Found
	agentTool  tools.Agent
	worktrees  worktree.Set
	told       sync.Map // the warnings about agents that have been given

	// instructions are those that the last session was opened with.
	instructions atomic.Pointer[prompts.Library]
	lastSystem   atomic.Pointer[string]
}

// Load reads the user's and the project's files, and starts the user's
// extensions and MCP servers, which run until [Workspace.Close].
func Load(opts Options) (w *Workspace, err error) {
	if opts.Warn == nil {
		opts.Warn = func(string) {}
	}
	w = &Workspace{options: opts, mcp: &mcp.Pool{}}
	w.Table = protocol.Commands.With("get_commands", protocol.Answers(w.listCommands)).With("preview_call", protocol.Answers(w.previewCall))
	settingWarnings, err := w.locate()
	if err != nil {
		return nil, err
	}
	w.secrets = w.newSecrets()
	root := userfiles.ProjectRoot(w.Dir)
	w.Trust = trust.New(trust.Options{AgentDir: w.AgentDir, Dir: w.Dir, Root: root, Launch: opts.Trust})
	w.worktrees = worktree.Of(w.AgentDir, w.Dir)
	settingWarnings = append(settingWarnings, w.requestAllowRules()...)
	var hookWarnings, ruleWarnings []string
	if hookWarnings, err = w.loadHooks(root); err != nil {
		return nil, err
	}
	if w.Rules, ruleWarnings, err = w.loadRules(opts.Ask); err != nil {
		return nil, err
	}
	if w.Models, err = models.Load(models.Options{AgentDir: w.AgentDir, IdleTimeout: w.Settings.HTTPIdleTimeout, Secrets: w.secrets}); err != nil {
		return nil, err
	}
	for _, warning := range slices.Concat(settingWarnings, hookWarnings, ruleWarnings, w.Models.Unusable(), w.loadPrompts()) {
		opts.Warn(warning)
	}
	if _, level := w.Models.CutLevel(opts.Fallback); level != "" {
		opts.Warn(fmt.Sprintf("ignored the level %s of the fallback model, which thinks at the session's: set that with --thinking", level))
	}
	w.Shell = shell.Shell{Path: w.Settings.ShellPath, Prefix: w.Settings.ShellCommandPrefix, Dir: w.Dir, Env: opts.ToolEnv, Secrets: w.secrets}
	w.Files = tools.Place{Dir: w.Dir, Secrets: w.secrets}
	if w.kit, err = w.newKit(transcript.Scope{}); err != nil {
		return nil, err
	}
	if err := w.checkHidden(); err != nil {
		return nil, err
	}
	sandboxWarnings, err := w.checkSandbox()
	if err != nil {
		return nil, err
	}
	if err := w.startPlugins(); err != nil {
		return nil, err
	}
	for _, warning := range slices.Concat(sandboxWarnings, w.strayGuards(), w.hooks.StrayGuards(w.toolNames()), w.loadAgents(), w.waitingForTrust()) {
		opts.Warn(warning)
	}
	return w, nil
}

// SessionsOf returns what [Load] would as Sessions, and starts nothing.
func SessionsOf(opts Options) (sessionfiles.Folder, error) {
	w := &Workspace{options: opts}
	_, err := w.locate()
	return w.Sessions, err
}

// locate finds the folders, and reads the settings, which may name one.
func (w *Workspace) locate() (warnings []string, err error) {
	if w.Dir, err = workingFolder(w.options.Dir); err != nil {
		return nil, err
	}
	if w.AgentDir, err = userfiles.AgentDir(w.options.AgentDir, os.Getenv); err != nil {
		return nil, err
	}
	if w.Settings, warnings, err = settings.Load(w.AgentDir, w.Dir); err != nil {
		return nil, err
	}
	w.Sessions, err = sessionfiles.Locate(w.AgentDir, userfiles.ExpandHome(cmp.Or(w.options.SessionDir, w.Settings.SessionDir)), w.Dir)
	return warnings, err
}

func (w *Workspace) loadHooks(root string) (warnings []string, err error) {
	if w.options.NoExtensions {
		w.hooks = hooks.Without(w.Settings.Hooks, "--no-extensions is given")
		return nil, nil
	}
	w.hooks, warnings, err = hooks.Load(w.Settings.Hooks, w.Trust, root)
	return warnings, err
}

func (w *Workspace) loadRules(ask []string) (_ *permissions.Rules, warnings []string, _ error) {
	return permissions.Load(permissions.Options{
		Dir: w.Dir, AgentDir: w.AgentDir, Secrets: w.secrets,
		Written: w.Settings.Permissions, Trusted: w.trustedAllowRules, Ask: ask, AskFirst: w.options.AskFirst, Advises: w.options.Advises,
		InCheckout: w.worktrees.InCheckout, CheckChange: w.worktrees.CheckChange,
		WholeName: func(tool string) string { return w.mcp.WholeName(tool) },
	})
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

// Warn tells the user of something that is left out or ignored.
func (w *Workspace) Warn(line string) { w.options.Warn(line) }

// Resolve returns a model by name, as [models.Registry.Switch] does after the flags.
func (w *Workspace) Resolve(ctx context.Context, provider, id string) (llm.Model, llm.Thinking, error) {
	return w.Models.Switch(ctx, w.options.Choice, provider, id)
}

// SaveSetting keeps a choice in the user's settings, unless the options forbid that.
func SaveSetting[T string | bool](w *Workspace, key string, value T) error {
	if w.options.KeepSettings {
		return nil
	}
	return settings.Save(w.AgentDir, key, value)
}
