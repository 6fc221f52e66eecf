package prompts

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// The limits of the Agent Skills specification, in characters.
const (
	maxName        = 64
	maxDescription = 1024
)

// maxSummary bounds a description that is taken from a template's first line.
const maxSummary = 60

// contextNames lists the names of context files, best first.
var contextNames = []string{"AGENTS.override.md", "AGENTS.md", "CLAUDE.md"}

// bestContext returns the best context file among the paths of one directory, or "".
func bestContext(paths []string) string {
	for _, name := range contextNames {
		if path := named(paths, name); path != "" {
			return path
		}
	}
	return ""
}

func (s *scope) addContext(path string) {
	if path == "" || s.NoContextFiles || !s.firstVisit(path) {
		return
	}
	if text, _ := s.read(path); text != "" {
		s.lib.contexts = append(s.lib.contexts, contextFile{path, text})
	}
}

// findContexts returns the context file of each of dirs, which go upwards, or "". A worktree's
// takes the place of its main checkout's, which is the same file on another branch.
func (s *scope) findContexts(dirs []string) []string {
	paths := make([]string, len(dirs))
	var main string
	for i, dir := range dirs {
		if main != "" && userfiles.SameFile(dir, main) {
			continue
		}
		paths[i] = bestContext(s.listContext(dir))
		if paths[i] != "" {
			main = cmp.Or(mainCheckout(dir), main)
		}
	}
	return paths
}

// mainCheckout returns the checkout of which dir is a linked Git worktree, or "".
func mainCheckout(dir string) string {
	link := filepath.Join(dir, ".git")
	if userfiles.CheckFound("", link) != nil {
		return ""
	}
	text, _ := userfiles.ReadText(link) // what cannot be read names no checkout
	worktrees := filepath.Dir(userfiles.Resolve(dir, strings.TrimSpace(strings.TrimPrefix(text, "gitdir:"))))
	git := filepath.Dir(worktrees)
	if filepath.Base(worktrees) != "worktrees" || filepath.Base(git) != ".git" || !isFile(filepath.Join(git, "index")) { // a bare repository has none
		return ""
	}
	return filepath.Dir(git)
}

// addCommands takes the prompts and skills directories among paths.
func (s *scope) addCommands(paths []string) {
	if dir := named(paths, "prompts"); dir != "" && !s.NoTemplates {
		for _, path := range s.list(dir) {
			if isMarkdown(path) && !isSkipped(path) {
				s.addTemplate(path)
			}
		}
	}
	if dir := named(paths, "skills"); dir != "" {
		s.addSkills(dir)
	}
}

// isSkipped reports whether path is some program's own, such as an editor's lock file.
func isSkipped(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || name == "node_modules"
}

func (s *scope) addTemplate(path string) {
	doc, ok := s.readDocument(path)
	if !ok {
		return
	}
	if doc.body == "" {
		s.warn(fmt.Errorf("%s: the template has no text", path))
		return
	}
	firstLine, _, _ := strings.Cut(doc.body, "\n")
	s.add(doc, entry{Command: Command{
		Name:         commandName(stem(path)),
		Description:  cmp.Or(doc.prose("description"), textx.Shorten(textx.OneLine(firstLine), maxSummary)),
		ArgumentHint: doc.prose("argument-hint"),
		Source:       sourceTemplate,
		Path:         path,
	}})
}

// addSkills takes each directory below root that has a SKILL.md, and each
// Markdown file directly in root that describes itself.
func (s *scope) addSkills(root string) {
	if s.NoSkills {
		return
	}
	var visit func(dir string)
	visit = func(dir string) {
		paths := s.list(dir)
		if path := named(paths, "SKILL.md"); path != "" {
			s.addSkill(path, filepath.Base(dir), true)
			return
		}
		for _, path := range paths {
			switch {
			case isSkipped(path):
			case !isMarkdown(path):
				visit(path)
			case dir == root:
				s.addSkill(path, stem(path), false)
			}
		}
	}
	visit(root)
}

// addSkill takes one skill. A file that is not declared as one may be a README.
func (s *scope) addSkill(path, defaultName string, declared bool) {
	doc, ok := s.readDocument(path)
	if !ok {
		return
	}
	description := doc.prose("description")
	if description == "" {
		if declared || doc.field("name") != "" {
			s.warn(fmt.Errorf(`%s: a skill must start with the lines "---", "description: when to use it" and "---"`, path))
		}
		return
	}
	s.add(doc, entry{unlisted: doc.flag("disable-model-invocation"), Command: Command{
		Name:         skillPrefix + commandName(cmp.Or(doc.field("name"), defaultName)),
		Description:  description,
		ArgumentHint: doc.prose("argument-hint"),
		Source:       sourceSkill,
		Path:         path,
	}})
}

func (s *scope) readDocument(path string) (document, bool) {
	text, ok := s.read(path)
	if !ok {
		return document{}, false
	}
	doc, err := parseDocument(text)
	if err != nil {
		s.warn(fmt.Errorf("%s: %w", path, err))
	}
	return doc, err == nil
}

func (s *scope) add(doc document, e entry) {
	if utf8.RuneCountInString(strings.TrimPrefix(e.Name, skillPrefix)) > maxName {
		s.warn(fmt.Errorf("%s: its name is longer than %d characters", e.Path, maxName))
		return
	}
	if first := s.lib.find(e.Name); first != nil {
		s.warn(fmt.Errorf("%s: /%s is already %s; rename one of them", e.Path, e.Name, first.Path))
		return
	}
	for _, loss := range doc.lost {
		s.warn(fmt.Errorf("%s: %s", e.Path, loss))
	}
	s.noteIgnoredKeys(doc, e.Path)
	if max(utf8.RuneCountInString(e.Description), utf8.RuneCountInString(e.ArgumentHint)) > maxDescription {
		s.warn(fmt.Errorf("%s: its description or hint is cut at %d characters: shorten it", e.Path, maxDescription))
	}
	e.Scope, e.body = s.name, doc.body
	e.Description, e.ArgumentHint = textx.Shorten(e.Description, maxDescription), textx.Shorten(e.ArgumentHint, maxDescription)
	s.lib.entries = append(s.lib.entries, e)
}

// commandName makes a name that can be typed as one word.
func commandName(name string) string {
	return strings.ReplaceAll(textx.OneLine(name), " ", "-")
}

func stem(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}
