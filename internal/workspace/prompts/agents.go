package prompts

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/workspace/toolname"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// maxAgentDescription is above a skill's, since these often hold examples.
const maxAgentDescription = 4096

// Agent is a type of sub-agent.
type Agent struct {
	Name, Description string
	// Instructions are added to the system prompt.
	Instructions string
	// Path is empty for a built-in one.
	Path      string
	OfProject bool
	Tools     ToolChoice
	// Model is as it was written, or empty for the parent's.
	Model string
	// MaxTurns is 0 for no limit of its own.
	MaxTurns             int
	Background, Worktree bool
	// Err is why its file cannot be used. It keeps its name, so that no other type runs in its place.
	Err error
}

// Agents are the types that a workspace has.
type Agents []Agent

func builtinAgents() Agents {
	return Agents{{Name: toolname.GeneralAgent, Description: "the default, with your tools"}, {
		Name: toolname.ExploreAgent, Description: "only reads and searches", Tools: ToolChoice{readOnly: true},
		Instructions: "You can read and search, and change nothing. Report what you found with its paths and lines, and say where you did not look.",
	}}
}

// LoadAgents reads the definitions. Of two with one name the first stays: the user's, the built-in one, the project's, nearest first,
// and then Claude Code's, of the user and of the project.
func LoadAgents(agentDir, projectDir string, o Options, known KnownTools) (_ Agents, _ []userfiles.Found, warnings []string) {
	l := newLoader(o)
	dirs := userfiles.ProjectDirs(projectDir)
	user, project := l.newScope("user"), l.newScope("project")
	project.root = dirs[0]
	finder := agentFinder{known: known}
	finder.addFolder(user, agentDir)
	for _, builtin := range builtinAgents() {
		if finder.types.index(builtin.Name) < 0 {
			finder.types = append(finder.types, builtin)
		}
	}
	for _, dir := range slices.Backward(dirs) {
		finder.addFolder(project, filepath.Join(dir, userfiles.ProjectFolder))
	}
	if o.OtherAgents {
		finder.own = len(finder.types)
		finder.addFolder(user, userfiles.ClaudeHome())
		for _, dir := range slices.Backward(dirs) {
			finder.addFolder(project, filepath.Join(dir, userfiles.ClaudeFolder))
		}
	}
	l.warnOfIgnoredKeys()
	return finder.types, l.found, l.warnings
}

// Find returns the type that a call names, if it can be used.
func (all Agents) Find(name string) (Agent, error) {
	name = cmp.Or(strings.TrimSpace(name), toolname.GeneralAgent)
	i := all.index(name)
	if i < 0 && toolname.AgentType(name) == toolname.GeneralAgent { // by Claude Code's name
		i = all.index(toolname.GeneralAgent)
	}
	if i < 0 {
		var names []string
		for _, a := range all.Usable() {
			names = append(names, a.Name)
		}
		return Agent{}, fmt.Errorf("there is no type %.100q: the types are %s", name, strings.Join(names, ", "))
	}
	if err := all[i].Err; err != nil {
		return Agent{}, fmt.Errorf("the type %s cannot be used until the user has corrected its file and reloaded: %w", all[i].Name, err)
	}
	return all[i], nil
}

// Usable returns those that have no error.
func (all Agents) Usable() Agents {
	return slices.DeleteFunc(slices.Clone(all), func(a Agent) bool { return a.Err != nil })
}

func (all Agents) index(name string) int {
	name = jsonx.FoldKey(commandName(name))
	return slices.IndexFunc(all, func(a Agent) bool { return jsonx.FoldKey(a.Name) == name })
}

// agentFinder reads the definitions of one scope after another.
type agentFinder struct {
	*scope
	known KnownTools
	types Agents
	// own counts the types that are midturn's, once all of them are found.
	own int
}

// addFolder takes the definitions in a folder's "agents".
func (f *agentFinder) addFolder(in *scope, folder string) {
	f.scope = in
	f.holds = holdsAgent
	for _, path := range f.walk(named(f.list(folder), "agents")) {
		if !strings.EqualFold(stem(path), "README") {
			f.addFile(path)
		}
	}
}

func (f *agentFinder) addFile(path string) {
	a := Agent{Name: commandName(stem(path)), Path: path, OfProject: f.name == "project"}
	if text, ok := f.read(path); !ok { // which has said why
		a.Err = fmt.Errorf("%s could not be read", path)
	} else if err := f.fill(&a, text); err != nil {
		a.Err = fmt.Errorf("%s: %w", path, err)
		f.warn(fmt.Errorf("left out the type of agent in %w", a.Err))
		f.passOver(path, err.Error())
	}
	switch i := f.types.index(a.Name); {
	case i < 0:
		f.types = append(f.types, a)
	case i < f.own && f.types[i].Path != "": // each agent may have its own version
		f.passOver(path, f.types[i].Path+" has its name")
	default:
		f.failf(path, "the type %s is already %s; rename this one", a.Name, cmp.Or(f.types[i].Path, "built in"))
	}
}

// fill gives a what its file says.
func (f *agentFinder) fill(a *Agent, text string) error {
	doc, err := parseDocument(text)
	if err != nil {
		return err
	}
	a.Name = cmp.Or(commandName(doc.field("name")), a.Name)
	a.Description = doc.prose("description")
	a.Instructions = doc.body
	switch {
	case utf8.RuneCountInString(a.Name) > maxName:
		return fmt.Errorf("its name is longer than %d characters", maxName)
	case len(doc.lost) > 0:
		return errors.New(doc.lost[0])
	case a.Description == "":
		return errors.New(`it must start with the lines "---", "description: when to use it" and "---"`)
	case utf8.RuneCountInString(a.Description) > maxAgentDescription:
		f.failf(a.Path, "its description is cut at %d characters: shorten it", maxAgentDescription)
		a.Description = textx.Shorten(a.Description, maxAgentDescription)
	}
	for _, key := range slices.Sorted(maps.Keys(doc.fields)) {
		if err := f.setField(a, doc, key); err != nil {
			return err
		}
	}
	return checkNoListIsHidden(doc)
}

// agentKeys are those of a definition that do something.
var agentKeys = []string{"name", "description", "tools", "disallowedTools", "model", "maxTurns", "background", "isolation"}

func (f *agentFinder) setField(a *Agent, doc document, key string) (err error) {
	value := doc.field(key)
	switch folded := jsonx.FoldKey(key); {
	case folded == "tools", folded == "allowedtools":
		return f.allowTools(a, doc.list(key))
	case folded == "disallowedtools":
		return f.denyTools(a, doc.list(key))
	case folded == "readonly":
		a.Tools.readOnly = a.Tools.readOnly || !slices.Contains([]string{"false", "no", "off"}, strings.ToLower(value))
	case userfiles.NearestKey(key, []string{"permissionMode"}) != "" && userfiles.NearestKey(value, []string{"plan", "readonly"}) != "":
		a.Tools.readOnly = true
	case mayMeanTools(key):
		return fmt.Errorf(`%.60q may be meant to limit its tools: write "tools", "disallowedTools" or "readonly"`, key)
	case value == "":
	case folded == "model":
		if !strings.EqualFold(value, "inherit") {
			a.Model = value
		}
	case folded == "maxturns":
		if a.MaxTurns, err = strconv.Atoi(value); err != nil || a.MaxTurns < 1 {
			return fmt.Errorf("maxTurns is %.40q: write a whole number, 1 or more", value)
		}
	case folded == "background":
		a.Background = doc.flag(key)
	case folded == "isolation":
		if a.Worktree = strings.EqualFold(value, "worktree"); !a.Worktree {
			return fmt.Errorf(`isolation is %.40q: write "worktree", or leave it out`, value)
		}
	default:
		if why, matters := otherAgentKeys().Explain(key, agentKeys); matters {
			f.noteIgnored(key, why, a.Path)
		}
	}
	return nil
}

func otherAgentKeys() userfiles.OtherKeys {
	const rules = "a sub-agent has its parent's permission rules"
	return userfiles.OtherKeys{
		Quiet: "color " + describingKeys,
		Advice: map[string]string{
			"hooks":          hooksAdvice,
			"permission":     rules,
			"permissionMode": rules,
			"mcpServers":     "a sub-agent has its parent's MCP servers",
			"skills":         "a sub-agent has its parent's skills",
		},
	}
}

// IsModelAlias reports whether a definition's model is one of Claude Code's words for a size of model.
func IsModelAlias(name string) bool {
	return slices.Contains([]string{"haiku", "sonnet", "opus", "fable"}, strings.ToLower(name))
}
