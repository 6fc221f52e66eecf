// Package prompts loads the instructions that users write (context files,
// templates and skills) and builds the system prompt.
package prompts

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// maxExpansion bounds what a template may grow to.
const maxExpansion = 32 << 20

// Library holds what [Load] found. It never changes, and its zero value is empty.
type Library struct {
	system, appendix string
	contexts         []contextFile
	entries          []entry

	// What it was loaded from, and with which warnings.
	agentDir, projectDir string
	options              Options
	warnings             []string
}

// Command is a template or a skill, as the user calls it with "/" + Name.
type Command struct {
	Name, Description, ArgumentHint string
	Source                          string // "prompt" or "skill"
	Path                            string
	Scope                           string // "user" or "project"
}

const (
	sourceTemplate = "prompt"
	sourceSkill    = "skill"
	skillPrefix    = "skill:"
)

type entry struct {
	Command
	body string
	// unlisted keeps a skill out of the system prompt.
	unlisted bool
}

type contextFile struct{ path, text string }

// Options name the kinds of file that [Load] does not look for.
type Options struct {
	NoSkills, NoTemplates, NoContextFiles bool
}

// Load reads the user's files and the project's, whose folder is absolute. A file that
// cannot be used is left out, with a warning. Of two commands with one name the first found
// stays, so a project cannot replace the user's.
func Load(agentDir, projectDir string, o Options) (lib *Library, warnings []string) {
	l := &loader{Options: o, lib: &Library{agentDir: agentDir, projectDir: projectDir, options: o}, seen: map[string]bool{}}

	user := l.newScope("user")
	files := user.list(agentDir)
	l.lib.system, _ = user.read(named(files, "SYSTEM.md"))
	l.lib.appendix, _ = user.read(named(files, "APPEND_SYSTEM.md"))
	user.addContext(bestContext(files))
	user.addCommands(files)
	if home, err := os.UserHomeDir(); err == nil {
		user.addSkills(filepath.Join(home, ".agents", "skills"))
	}

	project := l.newScope("project")
	root := userfiles.ProjectRoot(projectDir)
	dirs := ancestors(projectDir)
	for i, path := range slices.Backward(project.findContexts(dirs)) {
		project.root = outermost(root, dirs[i])
		project.addContext(path)
	}
	projectDirs := userfiles.ProjectDirs(projectDir)
	project.root = projectDirs[0]
	for _, dir := range slices.Backward(projectDirs) {
		project.addCommands(project.list(filepath.Join(dir, userfiles.ProjectFolder)))
	}
	for _, dir := range dirs {
		project.root = outermost(root, dir)
		project.addSkills(filepath.Join(dir, ".agents", "skills"))
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			break
		}
	}
	l.warnOfIgnoredKeys()
	l.lib.warnings = l.warnings
	return l.lib, l.warnings
}

// WithNewInstructions returns the library with the system prompt's files and the context files as they are now, and the warnings that are new.
func (l *Library) WithNewInstructions() (_ *Library, warnings []string) {
	now, warnings := Load(l.agentDir, l.projectDir, Options{NoSkills: true, NoTemplates: true, NoContextFiles: l.options.NoContextFiles})
	now.entries = l.entries
	return now, slices.DeleteFunc(warnings, func(warning string) bool { return slices.Contains(l.warnings, warning) })
}

// ancestors returns dir and each directory above it, nearest first.
func ancestors(dir string) []string {
	dirs := []string{dir}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, filepath.Dir(dir))
	}
	return dirs
}

// outermost returns whichever of two nested directories holds the other.
func outermost(a, b string) string {
	if len(a) < len(b) {
		return a
	}
	return b
}

// Commands returns the templates and skills, in the order found.
func (l *Library) Commands() (commands []Command) {
	for _, e := range l.entries {
		commands = append(commands, e.Command)
	}
	return commands
}

// Expand turns "/name arguments" into the template's text, and "/skill:name
// request" into the skill's. Any other text comes back unchanged.
func (l *Library) Expand(text string) (string, error) {
	name, _ := textx.SplitCommand(text)
	e := l.find(name)
	if e == nil || !strings.HasPrefix(text, "/") {
		return text, nil
	}
	typed := text[len("/"+name):]
	if e.Source == sourceSkill {
		return e.invocation(splitArguments(typed).rest()), nil
	}
	expanded, ok := substitute(e.body, typed, maxExpansion)
	switch {
	case !ok:
		return "", fmt.Errorf("/%s expands to more than %d MiB: shorten its arguments", e.Name, maxExpansion>>20)
	case strings.TrimSpace(expanded) == "":
		return "", fmt.Errorf("/%s expands to nothing: give it arguments", e.Name)
	}
	return expanded, nil
}

func (l *Library) find(name string) *entry {
	for i := range l.entries {
		if strings.EqualFold(l.entries[i].Name, name) {
			return &l.entries[i]
		}
	}
	return nil
}

// invocation wraps a skill in the element by which Pi's clients know one.
func (e *entry) invocation(request string) string {
	text := fmt.Sprintf("<skill name=\"%s\" location=\"%s\">\nPaths in this skill start from %s.\n\n%s\n</skill>",
		escape(strings.TrimPrefix(e.Name, skillPrefix)), escape(e.Path), filepath.Dir(e.Path), e.body)
	if request != "" {
		text += "\n\n" + request
	}
	return text
}

// ContextFiles returns the paths of those that the system prompt holds, in its order.
func (l *Library) ContextFiles() (paths []string) {
	for _, file := range l.contexts {
		paths = append(paths, file.path)
	}
	return paths
}
