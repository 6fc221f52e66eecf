package permissions

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/midturn/midturn/internal/workspace/settings"
	"github.com/midturn/midturn/internal/workspace/toolname"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/llm"
)

// This file gives a rule that was written for Claude Code the meaning that it has there.

// errNoSuchTool is for a rule that has nothing to guard or allow here.
var errNoSuchTool = errors.New("midturn has no such tool")

// claudeRule is such a rule, taken apart.
type claudeRule struct {
	file           settings.Permissions
	name, argument string
	// guards says that it denies or asks, and so matches more where there is doubt.
	guards bool
	// picks says that it is a hook's condition.
	picks bool
}

// parse returns the rules that together mean the same as text.
func (c claudeRule) parse(text string) ([]rule, error) {
	text = strings.TrimSpace(text)
	name, argument, hasArgument := strings.Cut(text, "(")
	argument, closed := strings.CutSuffix(argument, ")")
	if hasArgument && !closed {
		return nil, errors.New(`it must end with ")"`)
	}
	name, _ = toolname.FromClaudeCode(strings.TrimSpace(name))
	if name == "" {
		return nil, errNoSuchTool
	}
	c.name = strings.ToLower(name)
	c.argument = strings.TrimSpace(argument)
	rules, err := c.rules()
	for i := range rules {
		rules[i].text = text
		rules[i].foreign = true
	}
	return rules, err
}

func (c claudeRule) rules() ([]rule, error) {
	switch kind := tools.KindOfSubject(c.name); {
	case c.name == Unsandboxed:
		return nil, errNoSuchTool
	case !c.guards && strings.Contains(c.name, "*") && (!toolname.IsMCP(c.name) || toolname.SpansServers(c.name)):
		return nil, errors.New("in an allow rule, * stands only for the tools of one MCP server")
	case c.argument == "", c.argument == "*" && kind != tools.PathSubject, toolname.IsMCP(c.name) && c.guards:
		return parseEach(c.names())
	case kind == tools.CommandSubject:
		return c.commandRules()
	case kind == tools.PathSubject:
		return c.pathRules()
	case c.name == tools.AgentName && !strings.Contains(c.argument, ":"):
		return []rule{{tool: c.name, agent: toolname.AgentType(c.argument)}}, nil
	}
	return nil, errors.New("midturn cannot match that argument: leave it out to mean every call")
}

// names returns the tools that a rule with no argument is about.
func (c claudeRule) names() []string {
	switch {
	case c.name == "edit":
		return []string{"edit", "write"}
	case c.name == "read" && c.guards:
		return []string{"read", "grep"}
	}
	return []string{c.name}
}

func parseEach(texts []string) (rules []rule, _ error) {
	for _, text := range texts {
		r, err := parseRule(text)
		if err != nil {
			return nil, err
		}
		rules = append(rules, r)
	}
	return rules, nil
}

// commandRules keeps a guard that is no single command, such as "curl * | sh", as text to look for.
func (c claudeRule) commandRules() ([]rule, error) {
	pattern := c.argument
	if start, isPrefix := strings.CutSuffix(pattern, ":*"); isPrefix {
		pattern = start + " *"
	}
	if parameter, _, _ := strings.Cut(pattern, ":"); parameter != pattern && listed("run_in_background dangerouslyDisableSandbox timeout description command", parameter) {
		return nil, errors.New("midturn cannot match a parameter: write the command")
	}
	rules, err := parseEach([]string{"bash(" + pattern + ")"})
	if err != nil && c.guards && len(pattern) <= maxRule {
		return []rule{{tool: "bash", command: textPattern(pattern)}}, nil
	}
	return rules, err
}

// pathRules reads a path as .gitignore does, from one of four places. A guard of a project holds from its own folder and from the working one.
func (c claudeRule) pathRules() (rules []rule, _ error) {
	path := c.argument
	if c.guards && !doublestar.ValidatePattern(path) { // it guards the file of that very name
		path = escapeGlob(path)
	}
	relative := false
	switch name := strings.TrimPrefix(path, "./"); {
	case strings.HasPrefix(path, "!"):
		return nil, errors.New("a rule cannot make an exception to another")
	case strings.HasPrefix(path, "//"):
		path = path[1:]
	case strings.HasPrefix(path, "/"):
		path = escapeVariables(escapeGlob(filepath.ToSlash(c.file.Anchor))) + path
	case strings.HasPrefix(path, "~/"):
	case isOneName(strings.TrimSuffix(name, "/")) && (c.guards || name == path), c.guards && !c.picks && isOneName(strings.TrimSuffix(name, "/**")):
		path = "./**/" + name
		relative = true
	default:
		if strings.HasPrefix(path, "**") { // which in our own rules also matches outside
			path = "./" + path
		}
		relative = true
	}
	names := []string{c.name}
	if !c.guards {
		names = c.names()
	}
	for _, name := range names {
		r, err := parseRule(name + "(" + path + ")")
		if err != nil {
			return nil, err
		}
		rules = append(rules, r)
		if relative && c.guards && c.file.Dir != "" {
			r.fromWork = true
			rules = append(rules, r)
		}
	}
	return rules, nil
}

func isOneName(path string) bool { return !strings.Contains(path, "/") && path != "." && path != ".." }

// Condition is a rule for Claude Code that picks the calls of a hook. As for a guard, it holds where there is doubt.
type Condition struct{ rules policy }

// ParseCondition reads one of a project at root.
func ParseCondition(text, root string) (*Condition, error) {
	rules, err := claudeRule{file: settings.Permissions{Anchor: root}, guards: true, picks: true}.parse(text)
	if errors.Is(err, errNoSuchTool) {
		err = nil
	}
	return &Condition{policy{ask: rules}}, err
}

// Holds judges a call that is made in dir.
func (c *Condition) Holds(dir string, call llm.Call) bool {
	fate, _ := c.rules.judge(readAction(dir, call))
	return fate != runs
}
