package tools

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/midturn/midturn/internal/base/jsonx"
)

// repairPath puts the path that is meant in the arguments. The tools themselves
// take a path as it is, so they use the one that rules and people have judged.
func (w Place) repairPath(arguments jsonx.Raw, creates bool) (jsonx.Raw, error) {
	var args struct {
		Path string    `json:"path"`
		Rest jsonx.Raw `json:",embed"`
	}
	if !decodes(arguments, &args) || args.Path == "" {
		return arguments, nil
	}
	meant, err := w.meantPath(args.Path)
	if err != nil || meant == args.Path {
		return arguments, err
	}
	if name := filepath.Base(meant); creates && !strings.Contains(norm.NFC.String(args.Path), norm.NFC.String(name)) {
		return nil, fmt.Errorf("%s does not exist, but %+q does, which differs only in typography: name that exactly to replace it, or choose another name", args.Path, meant)
	}
	args.Path = meant
	return jsonx.Marshal(args)
}

// decodes is for a repair, which leaves arguments of the wrong shape for the tool to refuse.
func decodes[T any](arguments jsonx.Raw, args *T) bool {
	return jsonx.Unmarshal(arguments, args) == nil
}

func (w Place) meantPath(written string) (string, error) {
	if w.exists(written) {
		return written, nil
	}
	path := written
	if trimmed := strings.TrimSpace(path); trimmed != "" {
		path = trimmed
	}
	meant, err := w.respell(path)
	mentioned, isMention := strings.CutPrefix(path, "@")
	if err != nil || !isMention || mentioned == "" || w.exists(firstName(meant)) {
		return meant, err
	}
	if len(mentioned) > 2 && mentioned[0] == '"' && strings.HasSuffix(mentioned, `"`) { // as people write one with a space
		mentioned = mentioned[1 : len(mentioned)-1]
	}
	if mentioned, err = w.respell(mentioned); err != nil {
		return "", err
	}
	if first := firstName(mentioned); first != mentioned && !w.exists(first) {
		return meant, nil // a new folder may well be named @types
	}
	return mentioned, nil
}

func firstName(path string) string {
	first, _, _ := strings.Cut(filepath.ToSlash(path), "/")
	return first
}

func (w Place) exists(path string) bool {
	_, err := os.Lstat(w.resolve(path))
	return !errors.Is(err, fs.ErrNotExist)
}

// maxRespelled bounds the work on a path, at more than any system takes.
const maxRespelled = 4096

// respell gives each missing name in a path the typography of the one in its directory that differs only in that.
func (w Place) respell(path string) (string, error) {
	dir, name := filepath.Split(strings.TrimRight(path, "/"))
	if name == "" || len(path) > maxRespelled || w.exists(path) {
		return path, nil
	}
	slashes := path[len(dir)+len(name):]
	dir, err := w.respell(dir)
	if err != nil || w.exists(dir+name) {
		return dir + name + slashes, err
	}
	entries, _ := os.ReadDir(w.resolve(dir)) // the tool will say what is wrong with it
	wanted, meant := string(removeTypography(name).text), name
	for _, entry := range entries {
		if string(removeTypography(entry.Name()).text) != wanted {
			continue
		}
		if meant != name {
			return "", fmt.Errorf("%s does not exist, and both %+q and %+q differ from it only in typography: name one exactly", dir+name, meant, entry.Name())
		}
		meant = entry.Name()
	}
	return dir + meant + slashes, nil
}
