// Package coding opens the coding agent that the midturn command runs: the
// built-in tools and system prompt, with the user's settings, models, templates,
// skills, types of sub-agent, AGENTS.md, executable extensions and MCP servers.
package coding

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/models"
	"github.com/midturn/midturn/internal/workspace/sandbox"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
)

// Options are the command's flags, and what only a Go host can give. With the
// zero value, Open does what plain `midturn` does.
type Options struct {
	// Dir is the folder that the agent works in. The default is the current one.
	Dir string
	// AgentDir holds the user's files. The default is $MIDTURN_DIR, or ~/.midturn.
	AgentDir string

	// ModelName is "provider/id", as for --model. APIKey and BaseURL go with it.
	ModelName, APIKey, BaseURL string
	// Model, if not nil, is used in place of those.
	Model    llm.Model
	Thinking llm.Thinking
	// FallbackModel is "provider/id", as for --fallback-model.
	FallbackModel string

	// Tools names the built-in tools, as for --tools: nil gives the user's
	// default, and an empty list none. Your own go in an extension.
	Tools []string
	// ExcludeTools names tools of any kind to leave out. "*" stands for any text.
	ExcludeTools []string
	// Ask holds permission rules, one each, for calls that must be approved, as for --ask.
	Ask []string
	// Sandbox is "read-only", "workspace" or "off", as for --sandbox. The default is the user's setting, or else "workspace".
	// To confine a command, your program is run again, and this package takes it over before any of your code.
	Sandbox string
	// Widen drops what Tools, ExcludeTools, Ask, Sandbox, NoMCP and NoExtensions have taken from a saved session before, as --widen does.
	Widen bool
	// Extensions run before the executable ones. A child of the tool agent has their hooks, and their tools but those from [midturn.Delegate].
	Extensions []midturn.Extension
	// ExtensionPaths, NoExtensions and NoMCP are -e, --no-extensions and --no-mcp.
	ExtensionPaths      []string
	NoExtensions, NoMCP bool
	// SystemPrompt replaces the built-in one, and AppendSystemPrompt adds to it.
	SystemPrompt, AppendSystemPrompt string

	// By default a new session file is made in the agent directory, or in SessionDir.
	// Set at most one of Session, Continue, NoSession and Journal.
	SessionDir string
	// Session opens a file, which need not exist, or a saved session by its id.
	Session string
	// Continue opens the session that was last used in Dir, if there is one.
	Continue bool
	// NoSession stores nothing.
	NoSession bool
	// Journal, if not nil, stores the session in place of a file. It is closed
	// with the session, or if Open fails.
	Journal journal.Journal

	SteeringMode, FollowUpMode midturn.Mode
	Limits                     midturn.Limits
	// Logger is also warned of files that are left out. The default discards.
	Logger *slog.Logger
}

// Open reads the user's files and opens a session. Its tools work in a sandbox: a call that
// would leave it waits for [midturn.Session.Allow] or Deny, as does one for which a permission rule says so.
// The user's extensions and MCP servers are started for it, and end when it is closed.
func Open(ctx context.Context, opts Options) (*midturn.Session, error) {
	load := workspace.Options{
		Dir: opts.Dir, AgentDir: opts.AgentDir, SessionDir: opts.SessionDir,
		Model: opts.Model, Choice: models.Choice{Model: opts.ModelName, APIKey: opts.APIKey, BaseURL: opts.BaseURL}, Thinking: opts.Thinking, Fallback: opts.FallbackModel,
		Tools: opts.Tools, Extensions: opts.Extensions, SystemPrompt: opts.SystemPrompt, AppendSystemPrompt: opts.AppendSystemPrompt,
		ExcludeTools: opts.ExcludeTools, Ask: opts.Ask, Widen: opts.Widen, ExtensionPaths: opts.ExtensionPaths, NoExtensions: opts.NoExtensions, NoMCP: opts.NoMCP,
		SteeringMode: opts.SteeringMode, FollowUpMode: opts.FollowUpMode, Limits: opts.Limits, Logger: opts.Logger,
	}
	if opts.Logger != nil {
		load.Warn = func(warning string) { opts.Logger.Warn(warning) }
	}
	w, err := loadWorkspace(load, opts)
	if err != nil {
		if opts.Journal != nil {
			err = errors.Join(err, opts.Journal.Close())
		}
		return nil, err
	}
	s, err := open(ctx, w, opts)
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return s, nil
}

func loadWorkspace(load workspace.Options, opts Options) (_ *workspace.Workspace, err error) {
	if chosen := opts.sessionChoices(); len(chosen) > 1 {
		return nil, fmt.Errorf("%w: %s each choose where the session is: set only one", midturn.ErrInvalid, strings.Join(chosen, " and "))
	}
	if opts.Sandbox != "" {
		if load.Sandbox, err = sandbox.ParseMode(opts.Sandbox); err != nil {
			return nil, err
		}
	}
	return workspace.Load(load)
}

// sessionChoices names the fields that are set, of those that exclude each other.
func (o Options) sessionChoices() (names []string) {
	add := func(name string, set bool) {
		if set {
			names = append(names, name)
		}
	}
	add("Session", o.Session != "")
	add("Continue", o.Continue)
	add("NoSession", o.NoSession)
	add("Journal", o.Journal != nil)
	return names
}

func open(ctx context.Context, w *workspace.Workspace, opts Options) (*midturn.Session, error) {
	opening := workspace.Opening{ID: transcript.NewID(), Journal: opts.Journal, Closed: w.Close}
	if opts.Journal == nil && !opts.NoSession {
		file, err := app.Target{Ref: opts.Session, Continue: opts.Continue}.Journal(ctx, w.Sessions, opening.ID)
		if err != nil {
			return nil, err
		}
		opening.Journal = file
	}
	s, err := w.Open(ctx, opening)
	if err != nil {
		return nil, err
	}
	return s.Session, nil
}
