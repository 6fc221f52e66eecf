package tui

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/internal/workspace/userfiles"
	"github.com/midturn/midturn/llm"
)

// mostFiles bounds the search for completions. The nearest files are found first.
const mostFiles = 20_000

// listingOf returns the one folder in which a mention is completed, or "" for all of the project.
func listingOf(word string) string {
	if dir, _ := path.Split(word[1:]); dir != "" && strings.ContainsAny(dir[:1], "./~") {
		return dir
	}
	return ""
}

// findFiles lists a folder, or the project without hidden folders and dependencies. Folders end in a slash.
func findFiles(ctx context.Context, root, listing string) (files []string) {
	for folders := []string{listing}; len(folders) > 0 && len(files) < mostFiles && ctx.Err() == nil; folders = folders[1:] {
		entries, _ := os.ReadDir(userfiles.Resolve(root, folders[0])) // what cannot be read is not offered
		for _, entry := range entries {
			name := folders[0] + entry.Name()
			if entry.IsDir() {
				name += "/"
				if listing == "" && entry.Name()[0] != '.' && !slices.Contains([]string{"node_modules", "vendor", "target"}, entry.Name()) {
					folders = append(folders, name)
				}
			}
			files = append(files, name)
		}
	}
	return files
}

// matchFiles returns the files whose path holds query, those that begin with it first.
func matchFiles(files []string, query string) []choice {
	const most = 100
	var ranks [3][]choice
	lower := strings.ToLower(query)
	for _, file := range files {
		name, rank := strings.ToLower(file), 2
		switch {
		case !strings.Contains(name, lower), file == query && strings.HasSuffix(file, "/"), file[0] == '.' && !strings.Contains(query, "."):
			continue
		case strings.HasPrefix(name, lower):
			rank = 0
		case strings.HasPrefix(path.Base(name), lower):
			rank = 1
		}
		if len(ranks[rank]) < most {
			ranks[rank] = append(ranks[rank], choice{label: file, value: "@" + file})
		}
	}
	return slices.Concat(ranks[:]...)
}

func isImageName(name string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(path.Ext(name)))
}

// imagePath recognizes what a terminal pastes when an image is dropped on it.
func imagePath(pasted string) (string, bool) {
	name := unquote(pasted)
	return name, filepath.IsAbs(name) && isImageName(name) && !strings.Contains(name, "\n")
}

func unquote(name string) string {
	name = strings.ReplaceAll(strings.Trim(strings.TrimSpace(name), `'"`), `\ `, " ")
	if u, err := url.Parse(name); err == nil && u.Scheme == "file" {
		return u.Path
	}
	return name
}

// attach puts an image into the editor. If there is none by that name, otherwise
// goes there instead; with no otherwise, that is a problem.
func (m *model) attach(name, otherwise string) {
	file := userfiles.Resolve(m.app.Workspace.Dir, name)
	m.doFirst(func(context.Context, session) result {
		image, isImage, err := tools.LoadImage(file)
		switch {
		case err == nil && isImage:
			return result{then: func() { m.editor.Attach(image) }}
		case otherwise != "":
			return result{then: func() { m.editor.Paste(otherwise) }}
		}
		return result{err: cmp.Or(err, fmt.Errorf("%s is not a PNG, JPEG, GIF or WebP image", name))}
	})
}

// keepImage saves an image that would otherwise be lost, and says where.
func keepImage(image llm.Image) string {
	file, err := writeTemp("midturn-*."+path.Base(image.MIMEType), image.Data)
	if err != nil {
		return text.Clean("(its image could not be saved: " + err.Error() + ")")
	}
	return text.Clean("(its image is in " + file + ")")
}

func writeTemp(pattern string, data []byte) (string, error) {
	file, err := os.CreateTemp("", pattern)
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	return file.Name(), cmp.Or(err, file.Close())
}
