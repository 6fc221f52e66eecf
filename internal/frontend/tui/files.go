package tui

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/frontend/tui/match"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// The nearest files are found first. A search for completions shows what it has at nearFiles, and ends at mostFiles.
const (
	nearFiles = 20_000
	mostFiles = 200_000
)

// listingOf returns the one folder in which a mention is completed, or "" for all of the project.
func listingOf(word string) string {
	if dir, _ := path.Split(word[1:]); dir != "" && strings.ContainsAny(dir[:1], "./~") {
		return dir
	}
	return ""
}

// findFiles lists a folder, or the project without hidden folders and dependencies. Folders end in a slash.
func findFiles(ctx context.Context, root, listing string, most int) (files []match.Name) {
	for folders := []string{listing}; len(folders) > 0 && len(files) < most && ctx.Err() == nil; folders = folders[1:] {
		entries, _ := os.ReadDir(userfiles.Resolve(root, folders[0])) // what cannot be read is not offered
		for _, entry := range entries {
			name := folders[0] + entry.Name()
			if entry.IsDir() {
				name += "/"
				if listing == "" && entry.Name()[0] != '.' && !slices.Contains([]string{"node_modules", "vendor", "target"}, entry.Name()) {
					folders = append(folders, name)
				}
			}
			files = append(files, match.NewName(name))
		}
	}
	return files
}

// matchFiles returns the files that fit best. Of those that fit alike, the one with the shorter name comes first, and then the nearer.
func matchFiles(files []match.Name, query string) []choice {
	const most = 100
	type found struct {
		path   string
		rank   match.Rank
		length int
	}
	var best []found
	q := match.NewQuery(query)
	for _, file := range files {
		f := found{path: file.Text, rank: q.Rank(file)}
		if f.rank == match.None || f.path == query && strings.HasSuffix(query, "/") || f.path[0] == '.' && !strings.Contains(query, ".") {
			continue
		}
		if f.rank != match.Begins { // a folder's files keep their order
			f.length = len(file.Last())
		}
		at := len(best)
		for at > 0 && cmp.Or(cmp.Compare(f.rank, best[at-1].rank), f.length-best[at-1].length) < 0 {
			at--
		}
		if at < most {
			best = slices.Insert(best[:min(len(best), most-1)], at, f)
		}
	}
	var choices []choice
	for _, f := range best {
		choices = append(choices, choice{label: f.path, value: "@" + f.path})
	}
	return choices
}

// paths lists the folder that a word names. For the shell, a name never acts as code.
func paths(forShell, first bool) offers {
	return func(ctx context.Context, s link, word string) (choices []choice) {
		var bang string
		if forShell && first {
			bang = word[:len(word)-len(strings.TrimLeft(word, "!"))]
		}
		typedDir, base := path.Split(word[len(bang):])
		dir := cmp.Or(strings.ReplaceAll(typedDir, `\`, ""), "./")
		for _, file := range findFiles(ctx, s.dir, dir, nearFiles) {
			name := file.Text[len(dir):]
			if name[0] == '.' && !strings.HasPrefix(base, ".") || strings.ContainsFunc(name, unicode.IsControl) {
				continue
			}
			value := strings.ReplaceAll(name, " ", `\ `)
			if forShell {
				value = escapeForShell(name)
			}
			choices = append(choices, choice{label: name, value: bang + typedDir + value})
		}
		return choices
	}
}

func escapeForShell(name string) string {
	var b strings.Builder
	for _, r := range name {
		if r <= unicode.MaxASCII && textx.ShellWord(string(r)) != string(r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

func isAttachable(name string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf"}, strings.ToLower(path.Ext(name)))
}

// isDropped recognizes what a terminal pastes when an image or a PDF is dropped on it.
func isDropped(pasted string) bool {
	name := unquote(pasted)
	return filepath.IsAbs(name) && isAttachable(name) && !strings.Contains(name, "\n")
}

// unquote reads a path as a terminal writes one for a shell.
func unquote(name string) string {
	name = strings.ReplaceAll(strings.Trim(strings.TrimSpace(name), `'"`), `'\''`, "'")
	escaped := " !\"#$&'()*,;<=>?[]^`{|}~"
	if runtime.GOOS == "windows" { // where a backslash parts folders
		escaped = " "
	}
	for _, r := range escaped {
		name = strings.ReplaceAll(name, `\`+string(r), string(r))
	}
	if u, err := url.Parse(name); err == nil && u.Scheme == "file" {
		return u.Path
	}
	return name
}

// attach puts an image or a PDF into an editor. If there is none by that name, otherwise goes there instead; with no
// otherwise, that is a problem. For a model that takes no PDFs, a path is of more use: it may have a command to read it.
func attach(s *session, e *editor.Editor, name, otherwise string) {
	file := userfiles.Resolve(s.link.dir, name)
	s.doFirst(func(_ context.Context, l link) result {
		image, isImage, err := tools.LoadImage(file)
		if isImage {
			return result{then: func() { e.Attach(image) }}
		}
		pdf, isPDF, pdfErr := tools.LoadPDF(file, name)
		paste := func() { e.Paste(otherwise) }
		switch model := l.State().Model; {
		case isPDF && (model.PDF || otherwise == ""):
			return result{then: func() { e.AttachFile(pdf) }}
		case isPDF:
			return result{note: llmx.Name(model) + " takes no PDFs, so it gets only the path.", then: paste}
		case otherwise != "" && err == nil && pdfErr != nil:
			return result{note: fmt.Sprintf("The model gets only the path, since %v.", pdfErr), then: paste}
		case otherwise != "":
			return result{then: paste}
		}
		return result{err: cmp.Or(err, pdfErr, fmt.Errorf("%s is not a PNG, JPEG, GIF or WebP image, or a PDF", name))}
	})
}

// keepAttached saves an image or a file that would otherwise be lost, and says where.
func keepAttached(kind, pattern string, data []byte) string {
	file, err := writeTemp(pattern, data)
	if err != nil {
		return text.Clean("(its " + kind + " could not be saved: " + err.Error() + ")")
	}
	return text.Clean("(its " + kind + " is in " + file + ")")
}

// plainName returns the end of a name that a sender chose, as one that any file system takes.
func plainName(name string) string {
	const longest = 60
	name = strings.Map(func(r rune) rune {
		if r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-') {
			return r
		}
		return '_'
	}, path.Base(name))
	return name[max(len(name)-longest, 0):]
}

func writeTemp(pattern string, data []byte) (string, error) {
	file, err := os.CreateTemp("", pattern)
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	return file.Name(), cmp.Or(err, file.Close())
}

// editOutside opens a draft, unfolded, in the user's editor. The agent goes on meanwhile.
func editOutside(u *ui, e *editor.Editor) {
	file, err := writeTemp("midturn-*.md", []byte(e.Draft().Text))
	if err != nil {
		u.problem = err.Error()
		return
	}
	program := cmp.Or(u.session.workspace.Settings.ExternalEditor, os.Getenv("VISUAL"), os.Getenv("EDITOR"))
	cmd := exec.CommandContext(u.ctx, "sh", "-c", cmp.Or(program, "vi")+` "$1"`, "sh", file) // it may have arguments, as for Git
	if runtime.GOOS == "windows" {
		words := append(strings.Fields(cmp.Or(strings.TrimSpace(program), "notepad")), file)
		cmd = exec.CommandContext(u.ctx, words[0], words[1:]...)
	}
	cmd.Stdin = os.Stdin // the terminal itself, not our reader
	u.run(tea.ExecProcess(cmd, func(err error) tea.Msg { return onLoop(func() { readBack(u, e, file, err) }) }))
}

func readBack(u *ui, e *editor.Editor, file string, failure error) {
	defer os.Remove(file)
	data, err := os.ReadFile(file)
	if err = cmp.Or(failure, err); err != nil {
		u.problem = fmt.Sprintf("the draft is unchanged, since the editor failed (%v): check $EDITOR", err)
		return
	}
	written, err := textx.Decode(data)
	if err != nil {
		written = strings.ToValidUTF8(written, "\uFFFD")
		u.problem = fmt.Sprintf("check the draft: %v", err)
	}
	before := e.Draft()
	if !strings.HasSuffix(before.Text, "\n") { // editors end a file with a newline
		written = strings.TrimSuffix(strings.TrimSuffix(written, "\n"), "\r")
	}
	e.Set(before.WithText(written))
}
