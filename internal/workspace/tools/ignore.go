package tools

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// ignoreRule is one line of a .gitignore file.
type ignoreRule struct {
	// base is the directory that the rule is for, with forward slashes and one at its end.
	base, pattern string
	// An anchored pattern is matched against the path below base, any other against the name.
	anchored, dirOnly, negated bool
}

// ignoreRules are in rising order of precedence.
type ignoreRules []ignoreRule

// rulesAbove returns the rules that dir inherits from the repository around it.
func rulesAbove(dir string) ignoreRules {
	if dir == userfiles.ProjectRoot(dir) {
		return nil
	}
	parent := filepath.Dir(dir)
	return rulesAbove(parent).enter(parent)
}

// enter returns the rules that hold inside dir, given those that hold around it.
func (rules ignoreRules) enter(dir string) ignoreRules {
	own := filepath.Join(dir, ".git")
	if _, err := os.Lstat(own); err == nil {
		git := cmp.Or(userfiles.SharedGitFolder(dir), userfiles.GitPath(own), own) // that of a worktree or a submodule is elsewhere
		rules = readRules(dir, filepath.Join(git, "info", "exclude"))
	}
	return append(slices.Clip(rules), readRules(dir, filepath.Join(dir, ".gitignore"))...)
}

// readRules returns those that the file at path has for dir.
func readRules(dir, path string) (rules ignoreRules) {
	if userfiles.CheckFound("", path) != nil {
		return nil
	}
	text, _ := userfiles.ReadText(path) // as in Git, a file that cannot be read ignores nothing
	base := strings.TrimSuffix(filepath.ToSlash(dir), "/") + "/"
	for line := range strings.SplitSeq(text, "\n") {
		if rule := parseRule(line); rule.pattern != "" && line[0] != '#' {
			rule.base = base
			rules = append(rules, rule)
		}
	}
	return rules
}

func parseRule(line string) (rule ignoreRule) {
	pattern := strings.TrimRight(line, " ")
	if strings.HasSuffix(pattern, `\`) && pattern != line {
		pattern += " "
	}
	pattern, rule.negated = strings.CutPrefix(pattern, "!")
	pattern, rule.dirOnly = strings.CutSuffix(pattern, "/")
	rule.anchored = strings.Contains(pattern, "/")
	// Unlike doublestar, Git takes braces as they are, and its "a/**" is not "a" itself.
	if strings.HasSuffix(pattern, "/**") {
		pattern += "/*"
	}
	rule.pattern = strings.ReplaceAll(strings.ReplaceAll(strings.TrimPrefix(pattern, "/"), "{", "[{]"), "}", "[}]")
	return rule
}

func (rules ignoreRules) ignores(path string, isDir bool) bool {
	name, path := filepath.Base(path), filepath.ToSlash(path)
	for _, rule := range slices.Backward(rules) {
		subject := name
		if rule.anchored {
			subject = strings.TrimPrefix(path, rule.base)
		}
		if (isDir || !rule.dirOnly) && doublestar.MatchUnvalidated(rule.pattern, subject) {
			return !rule.negated
		}
	}
	return false
}
