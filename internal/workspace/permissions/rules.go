package permissions

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/workspace/settings"
	"github.com/midturn/midturn/internal/workspace/toolname"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// Options say whose rules to load.
type Options struct {
	// Dir, the working folder, and AgentDir are absolute.
	Dir, AgentDir string
	// Written is what the settings hold, and Ask what --ask adds.
	Written []settings.Permissions
	Ask     []string
	// Trusted, if not nil, returns the allow rules of a file that the user has trusted, where it needs that.
	Trusted func(source string) []string
	// AskFirst, if not nil, says whether the calls of [acting] tools now ask unless a rule allows them.
	AskFirst func() bool
	// Advises adds [Guard.Advice] to a title.
	Advises bool
	// WholeName, if not nil, returns the name that an MCP tool has without its hash, or else "".
	WholeName func(tool string) string
	// InCheckout, if not nil, returns the path in the user's checkout that matches one in a worktree. Rules judge that in its place.
	InCheckout func(path string) string
	// CheckChange comes with it, and refuses a session whose folder is in a worktree the files of other checkouts.
	CheckChange func(dir, path string) error
	// Secrets are hidden in titles, and never suggested as part of a rule.
	Secrets *secret.Set
}

// acting names the tools that run commands or change files, as those of an MCP server may.
var acting = []string{"bash", "edit", "write", "mcp__*"}

// Rules are the rules of one working folder. They are safe for concurrent use.
type Rules struct {
	options Options
	// first holds the deny and ask rules at the time of loading.
	first policy
	// inUse says that there has been a rule. Until then, settings that cannot be read block no call.
	inUse atomic.Bool
	// unreadable says that they could not be read for the last call, so the user has been told.
	unreadable atomic.Bool

	// reading lets one call at a time read the files, and guards the rest.
	reading sync.Mutex
	// last is the policy that was made of written. All calls share it until the files say something else.
	written []settings.Permissions
	last    policy
}

// Load fails for a rule that does not parse, and warns of what would guard nothing.
func Load(o Options) (_ *Rules, warnings []string, _ error) {
	r := &Rules{options: o}
	saved, warnings, err := r.readSaved()
	if len(o.Written)+len(o.Ask)+len(saved.Deny)+len(saved.Ask) == 0 && o.AskFirst == nil {
		if err != nil {
			warnings = []string{"ignored " + err.Error()}
		}
		return r, warnings, nil
	}
	if err != nil {
		return nil, nil, err
	}
	r.inUse.Store(true)
	if r.first, err = parsePolicy(append(guardsOfOthers(o.Written), saved, settings.Permissions{Source: "--ask", Ask: o.Ask})...); err != nil {
		return nil, nil, err
	}
	r.first.allow = nil
	for _, guard := range slices.Concat(r.first.deny, r.first.ask) {
		if guard.path != nil && guard.path.unset != "" {
			warnings = append(warnings, fmt.Sprintf(`%s may guard nothing, since %s is not set: set it, or write \$ for a $ in a name`, guard.place(), guard.path.unset))
		}
	}
	for _, s := range r.first.skipped {
		if s.guards && !errors.Is(s.why, errNoSuchTool) {
			warnings = append(warnings, fmt.Sprintf("%.500s guards nothing: %v", s.place(), s.why))
		}
	}
	return r, warnings, nil
}

// withTrusted leaves out the allow rules that wait for trust.
func withTrusted(files []settings.Permissions, trusted func(source string) []string) []settings.Permissions {
	files = slices.Clone(files)
	for i, file := range files {
		if !file.NeedsTrust || len(file.Allow) == 0 {
			continue
		}
		var kept []string
		if trusted != nil {
			kept = trusted(file.Source)
		}
		files[i].Allow = slices.DeleteFunc(slices.Clone(kept), func(text string) bool { return !slices.Contains(file.Allow, text) })
	}
	return files
}

// guardsOfOthers spares a launch the allow rules of other files than the user's own, of which there may be hundreds.
func guardsOfOthers(files []settings.Permissions) []settings.Permissions {
	return withTrusted(files, nil)
}

// CheckAllow is for a file that needs trust. It fails if one of its allow rules would open the sandbox, or does not parse and would so stop every call.
func CheckAllow(file settings.Permissions) error {
	if file.Anchor != "" { // those are skipped
		return nil
	}
	p, err := parsePolicy(settings.Permissions{Source: file.Source, Allow: file.Allow})
	if i := slices.IndexFunc(p.allow, func(r rule) bool { return r.opens }); i >= 0 {
		return fmt.Errorf("%s: a project cannot open the sandbox: move the rule %.200q to your own settings", file.Source, p.allow[i].text)
	}
	return err
}

// Found lists the rules for Claude Code that mean nothing here.
func (r *Rules) Found() (all []userfiles.Found) {
	p, _ := r.current() // the next call says what is wrong
	for _, s := range p.skipped {
		all = append(all, userfiles.Found{Path: s.source, Holds: fmt.Sprintf("the rule %.100s", s.text), PassedOver: s.why.Error()})
	}
	return all
}

// MayRead fails if a rule denies the reading of a file, or singles it out to ask about.
func (r *Rules) MayRead(path string) error {
	p, err := r.binding()
	if err != nil {
		return err
	}
	a := r.inCheckout(pathAction(r.options.Dir, "read", path, ""))
	fate, by := p.judge(a)
	if fate != denied {
		fate, by = p.judgePath(a)
	}
	if fate == runs {
		return nil
	}
	return fmt.Errorf("the rule %s in %s guards it", by.text, by.source)
}

// MayRun says why a command inside a template must not run. Only a deny rule counts, since the user has trusted the command and called it.
func (r *Rules) MayRun(command string) error {
	p, err := r.binding()
	if err != nil {
		return err
	}
	if fate, by := p.judge(r.inCheckout(commandAction(r.options.Dir, "bash", command))); fate == denied {
		return fmt.Errorf("the rule %s in %s denies it", by.text, by.source)
	}
	return nil
}

// AsksForCommands reports whether the rules at the time of loading made every command ask that none allows.
func (r *Rules) AsksForCommands() bool {
	asks := func(ask rule) bool { return !ask.hasArgument() && ask.names(action{tool: "bash"}) }
	return r.options.AskFirst != nil || slices.ContainsFunc(r.first.ask, asks)
}

// Guards returns the tools that the deny and ask rules named at the time of loading.
func (r *Rules) Guards() (guards []toolname.Guard) {
	for _, guard := range slices.Concat(r.first.deny, r.first.ask) {
		guards = append(guards, toolname.Guard{Pattern: guard.tool, Place: guard.place(), OfProject: guard.dir != "" || guard.foreign})
	}
	return guards
}

// Screen is the [tools.Screen] that holds a search to the rules for what is below its root.
func (r *Rules) Screen(search tools.Search) (hides func(name string) bool, _ error) {
	p, err := r.binding()
	if err != nil {
		return nil, err
	}
	return p.screen(r.inCheckout(pathAction(r.options.Dir, search.Tool, search.Root, search.Glob))), nil
}

func (r *Rules) inCheckout(a action) action {
	if move := r.options.InCheckout; move != nil {
		a.place = a.place.moved(move)
		a.sought = a.sought.moved(move)
		if files := a.files; files != nil {
			a.files = func() ([]action, bool) {
				all, complete := files()
				for i := range all {
					all[i] = r.inCheckout(all[i])
				}
				return all, complete
			}
		}
	}
	return a
}

// binding is [Rules.current], but files that cannot be read are no error until there has been a rule.
func (r *Rules) binding() (policy, error) {
	p, err := r.current()
	if err != nil && r.inUse.Load() {
		return p, fmt.Errorf("the user must first correct the rules: %w", err)
	}
	return p, nil
}

// current reads the files again, since an ask can be open for a week. The first deny and
// ask rules stay, so that neither a checkout nor a file that is half written takes one away.
func (r *Rules) current() (policy, error) {
	askFirst := r.options.AskFirst != nil && r.options.AskFirst()
	r.reading.Lock()
	defer r.reading.Unlock()
	now, _, err := settings.Load(r.options.AgentDir, r.options.Dir)
	saved, _, savedErr := r.readSaved()
	if len(now.Permissions)+len(saved.Deny)+len(saved.Ask) > 0 {
		r.inUse.Store(true)
	}
	if err != nil || !r.inUse.Load() && len(saved.Allow) == 0 { // a saved rule may open the sandbox
		return policy{}, err
	}
	if savedErr != nil {
		return policy{}, savedErr
	}
	written := append(withTrusted(now.Permissions, r.options.Trusted), saved)
	if askFirst {
		written = append(written, settings.Permissions{Source: "the editor's mode", Ask: acting})
	}
	if reflect.DeepEqual(written, r.written) {
		return r.last, nil
	}
	p, err := parsePolicy(written...)
	if err != nil {
		return policy{}, err
	}
	p.deny = append(p.deny, r.first.deny...)
	p.ask = append(p.ask, r.first.ask...)
	r.written = written
	r.last = p
	return p, nil
}
