package tui

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// greeting says what the agent has been told about this place.
func greeting(w *workspace.Workspace, hint string, width int) []string {
	rows := text.Wrap(width,
		text.Span{Text: "midturn", Style: text.Bold}, text.Span{Text: "  Talk to it while it works. /help lists the keys.", Style: text.Grey})
	list := func(heading string, names []string) {
		if len(names) > 0 {
			rows = append(rows, text.Hang(text.Pad(heading, len("midturn  ")), text.Grey.Wrap(width-len("midturn  "), strings.Join(names, ", ")))...)
		}
	}
	var files, skills []string
	for _, path := range w.Prompts.ContextFiles() {
		files = append(files, w.ShortPath(path))
	}
	for _, c := range w.Prompts.Commands() {
		if c.Source == "skill" {
			skills = append(skills, strings.TrimPrefix(c.Name, "skill:"))
		}
	}
	list("Context", files)
	list("Skills", skills)
	if hint != "" {
		rows = append(append(rows, ""), text.Plain.Wrap(width, hint)...)
	}
	return append([]string{""}, text.Prefix("  ", rows)...)
}

// gitBranch returns the branch that is checked out, the start of a commit's id, or "".
// It does not run Git, which would obey the settings of a repository that is not trusted.
func gitBranch(dir string) string {
	root := userfiles.ProjectRoot(dir)
	git := filepath.Join(root, ".git")
	if other, linked := strings.CutPrefix(readSmall(git), "gitdir: "); linked { // a worktree or a submodule
		git = userfiles.Resolve(root, other)
	}
	const shortID = 7
	switch head := readSmall(filepath.Join(git, "HEAD")); {
	case head == "ref: refs/heads/.invalid": // the references are in a reftable
	case strings.HasPrefix(head, "ref: "):
		return strings.TrimPrefix(head[len("ref: "):], "refs/heads/")
	case len(head) > shortID && strings.Trim(head, "0123456789abcdef") == "":
		return head[:shortID]
	}
	return ""
}

// readSmall returns "" for what is no small file: a pipe would block.
func readSmall(path string) string {
	const most = 4096
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > most {
		return ""
	}
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}
