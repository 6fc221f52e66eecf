package tools

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/tool"
)

type findArgs struct {
	Pattern string `json:"pattern" jsonschema:"A glob, such as *.go or src/**/*.{ts,tsx}"`
	Path    string `json:"path,omitempty" jsonschema:"The directory to search (default: the working directory)"`
	Limit   int    `json:"limit,omitempty" jsonschema:"The most paths to show (default 1000)"`
}

func (w Place) findTool() tool.Tool {
	return fileTool{tool.Func("find", "Lists the files and directories that fit a glob, at any depth. Leaves out what Git ignores.", w.find), w, calls.Observes}
}

func (w Place) find(ctx context.Context, args findArgs) (string, error) {
	w, err := w.cleared(ctx)
	if err != nil {
		return "", err
	}
	tree, err := w.walkerFor(Search{Tool: "find", Root: w.resolve(args.Path), Glob: args.Pattern})
	if err != nil {
		return "", err
	}
	found := newListing(ctx, args.Limit, 1000)
	tree.visit = func(name string, entry fs.DirEntry) bool {
		if policy := w.clearance.Policy; policy != nil && !policy.MayRead(filepath.Join(w.clearance.Target, name)) {
			tree.credentials++
			return true
		}
		return found.take() && found.addLine(markDir(name, entry.IsDir()))
	}
	if err := tree.walk(ctx); err != nil {
		return "", err
	}
	return tree.withNotes(found.render("No files found.", "narrow the pattern or path")), nil
}

type lsArgs struct {
	Path  string `json:"path,omitempty" jsonschema:"The directory (default: the working directory)"`
	Limit int    `json:"limit,omitempty" jsonschema:"The most names to show (default 500)"`
}

func (w Place) lsTool() tool.Tool {
	return fileTool{tool.Func("ls", "Lists all names in one directory. Those of directories end in /.", w.ls), w, calls.Observes}
}

func (w Place) ls(ctx context.Context, args lsArgs) (string, error) {
	w, err := w.cleared(ctx)
	if err != nil {
		return "", err
	}
	dir := w.resolve(args.Path)
	if err := checkDir(dir); err != nil {
		return "", err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	tree, err := w.walkerFor(Search{Tool: "ls", Root: dir})
	if err != nil {
		return "", err
	}
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return tree.screens(entry.Name()) })
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int {
		return strings.Compare(strings.ToLower(a.Name()), strings.ToLower(b.Name()))
	})
	names := newListing(ctx, args.Limit, 500)
	for _, entry := range entries {
		isDir := entry.IsDir() || entry.Type() == fs.ModeSymlink && checkDir(filepath.Join(dir, entry.Name())) == nil
		if !names.take() || !names.addLine(markDir(entry.Name(), isDir)) {
			break
		}
	}
	if len(entries) == 0 && tree.hidden > 0 {
		return tree.withNotes(""), nil
	}
	return tree.withNotes(names.render("(empty directory)", "search by pattern")), nil
}

func markDir(name string, isDir bool) string {
	if isDir {
		return name + "/"
	}
	return name
}
