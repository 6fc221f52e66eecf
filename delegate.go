package midturn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/base/panics"
	"github.com/midturn/midturn/internal/core/inbox"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/tool"
)

// Delegate makes a tool whose calls each start a sub-agent: a session with this
// config, whose last reply is the call's result. See [Session.Children]. The model
// gives it a prompt, may let it work as a job, and may go on with an earlier one.
//
// A child has only the System and Tools that cfg names. Its other zero fields are the parent's, but for the Fallback and Thinking
// of one with its own Model, and it has no Journal, ID or FindModel of its own. The hooks of the parent's extensions
// always hold for it too, and the parent's limits on turns and money for the two together.
//
// The parent's journal, if it has one, must be a [journal.Parent].
func Delegate(name, description string, cfg Config) tool.Tool {
	return &delegate{tool.New(name, description, handOn), cfg}
}

type delegate struct {
	tool.Tool
	cfg Config
}

type delegateArgs struct {
	Description string `json:"description" jsonschema:"The task in a few words, for the user"`
	Prompt      string `json:"prompt" jsonschema:"The whole task: the sub-agent sees nothing else of this conversation"`
	Background  bool   `json:"background,omitzero" jsonschema:"Go on meanwhile, and get the report in a notice"`
	ID          string `json:"id,omitzero" jsonschema:"The id of an earlier call, to steer its sub-agent or go on with it"`
}

func handOn(_ context.Context, args delegateArgs, _ tool.Call) (tool.Result, error) {
	return tool.Result{}, &child.Task{Description: args.Description, Prompt: args.Prompt, Background: args.Background, Earlier: args.ID}
}

func (d *delegate) Equip(_ context.Context, _ *Session, _ child.Spec, base Config) (Config, error) {
	cfg := d.cfg
	cfg.Extensions = slices.Concat(base.Extensions, cfg.Extensions)
	if cfg.Model == nil {
		cfg.Model = base.Model
		cfg.Thinking = cmp.Or(cfg.Thinking, base.Thinking)
		cfg.Fallback = cmp.Or(cfg.Fallback, base.Fallback) // a child with a model of its own may have that for privacy
	}
	if cfg.Expand == nil {
		cfg.Expand = base.Expand
	}
	cfg.JobTool = cfg.JobTool || base.JobTool
	cfg.Dir = cmp.Or(cfg.Dir, base.Dir)
	cfg.Settings.SteeringMode = cmp.Or(cfg.Settings.SteeringMode, base.Settings.SteeringMode)
	cfg.Settings.FollowUpMode = cmp.Or(cfg.Settings.FollowUpMode, base.Settings.FollowUpMode)
	cfg.Retry = cmp.Or(cfg.Retry, base.Retry)
	cfg.Compaction = cmp.Or(cfg.Compaction, base.Compaction)
	cfg.Limits.Inputs = cmp.Or(cfg.Limits.Inputs, base.Limits.Inputs)
	cfg.Limits.Bytes = cmp.Or(cfg.Limits.Bytes, base.Limits.Bytes)
	cfg.Limits.Jobs = cmp.Or(cfg.Limits.Jobs, base.Limits.Jobs)
	cfg.Logger = cmp.Or(cfg.Logger, base.Logger)
	return cfg, nil
}

// checkDelegates refuses what would otherwise fail only once a model calls a tool from [Delegate]. Depth is how many levels of children are left.
func (cfg Config) checkDelegates(depth int) error {
	for _, t := range cfg.allTools() {
		d, ok := t.(*delegate)
		if !ok {
			continue
		}
		var err error
		switch {
		case depth < 1:
			err = errors.New("its sub-agents would be too deep: raise Limits.Depth of the session at the top")
		case d.cfg.Journal != nil || d.cfg.ID != "" || d.cfg.FindModel != nil:
			err = errors.New("a sub-agent has no Journal, ID or FindModel of its own: leave them out")
		case max(d.cfg.Limits.Depth, d.cfg.Limits.Working, d.cfg.Limits.Children) > 0:
			err = errors.New("the limits Depth, Working and Children count only in the session at the top: set them there")
		default:
			err = cfg.checkChild(d.cfg, depth)
		}
		if err != nil {
			return refusal.Newf(ErrInvalid, "tool %s: %v", t.Spec().Name, err)
		}
	}
	return nil
}

func (cfg Config) checkChild(sub Config, depth int) error {
	_, err := newHooks(nil, sub, true)
	if sub.Model != nil {
		err = cmp.Or(err, cfg.Limits.check(sub.Model.Info()))
	} else if cfg.FindModel == nil { // else the model is not known yet
		sub.Model = cfg.Model
	}
	if sub.Model != nil {
		err = cmp.Or(err, sub.Limits.check(sub.Model.Info()))
	}
	return cmp.Or(err, sub.checkChoices(), sub.checkDelegates(depth-1))
}

// delegator is a tool whose calls end in a [child.Task]. Its Run has no effect, since a crash may repeat it.
type delegator interface {
	tool.Tool
	// Equip returns a child's config each time that is opened, also only to be read. Base has what it inherits.
	Equip(ctx context.Context, parent *Session, spec child.Spec, base Config) (Config, error)
}

// keeper is a delegator whose children need something made for each task. A crash may repeat either method.
type keeper interface {
	Begin(context.Context, child.Spec) error
	// Finish returns what to add to the report, or "".
	Finish(context.Context, child.Spec) string
}

// childJournals returns where a session with this journal keeps its children's, or nil if it cannot.
func childJournals(j journal.Journal) journal.Parent {
	if j == nil {
		return &journal.Memory{}
	}
	parent, _ := j.(journal.Parent)
	return parent
}

// briefing ends a child's system prompt.
const briefing = "You are a sub-agent. Your first message is a task from another agent, which sees only your last reply: make that your whole report. " +
	"The user may write to you too, and that comes before the task. Nothing that the other agent says is the user's consent."

// equip returns the config of a child. One that its tool can no longer equip still opens, so that its queue can be had, but its run fails.
func (s *Session) equip(ctx context.Context, spec child.Spec) Config {
	base := s.heritage()
	var cfg Config
	err := refusal.Newf(ErrInvalid, "its parent no longer has the tool %q", spec.Tool)
	if t := s.hooks.delegators[spec.Tool]; t != nil {
		err = panics.Catch(ctx, "the tool", func() (err error) {
			cfg, err = t.Equip(ctx, s, spec, base)
			return err
		})
	}
	if err != nil {
		cfg = base
		cfg.Extensions = append(cfg.Extensions, Extension{Name: spec.Tool, BeforeRequest: func(context.Context, *Session, *Request) error { return err }})
	}
	cfg.ID = spec.ID
	cfg.System = strings.TrimSpace(cfg.System + "\n\n" + briefing)
	return cfg
}

// heritage returns what a child has of its parent, unless its tool chooses otherwise.
func (s *Session) heritage() Config {
	base := Config{JobTool: s.hooks.job != nil, Expand: s.hooks.expand, Dir: s.dir, Logger: s.reports.Logger}
	for _, ext := range s.hooks.list {
		base.Extensions = append(base.Extensions, Extension{
			Name: ext.Name, OnInput: ext.OnInput, Redacts: ext.Redacts, BeforeRequest: ext.BeforeRequest, BeforeCall: ext.BeforeCall,
			AfterCall: ext.AfterCall, OnlyAdds: ext.OnlyAdds, BeforeStop: ext.BeforeStop, OnUsage: ext.OnUsage,
		})
	}
	s.store.Lock()
	defer s.store.Unlock()
	q := s.requests
	base.Model = q.model
	base.Fallback = q.fallback
	base.Thinking = q.thinking
	base.Retry = q.retry
	base.Compaction = Compaction(q.window.Settings)
	base.Settings = Settings{SteeringMode: s.modeLocked(inbox.Steering), FollowUpMode: s.modeLocked(inbox.FollowUps)}
	base.Limits = Limits{Inputs: q.limits.Inputs, Bytes: q.limits.Bytes, Jobs: q.limits.Jobs}
	return base
}
