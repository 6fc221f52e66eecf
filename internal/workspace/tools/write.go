package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/tool"
)

type writeArgs struct {
	Path    string `json:"path" jsonschema:"The file, absolute or from the working directory"`
	Content string `json:"content" jsonschema:"All that the file is to hold"`
}

func (w workspace) writeTool() tool.Tool {
	return fileTool{tool.Func("write", "Creates a file, and any missing directories above it, or replaces all of its content.", w.write), w}
}

func (w workspace) write(ctx context.Context, args writeArgs) (string, error) {
	if strings.HasSuffix(filepath.ToSlash(args.Path), "/") {
		return "", fmt.Errorf("%s names a directory: name a file in it", args.Path)
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	path := w.resolve(args.Path)
	if strings.Contains(args.Content, secret.Marker) {
		before, _, err := readEditable(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		if err := w.checkMarker(before, args.Content); err != nil {
			return "", fmt.Errorf("%s was not changed: %w", args.Path, err)
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return "", err
	}
	if err := overwrite(path, []byte(args.Content)); err != nil {
		return "", err
	}
	return fmt.Sprintf("Wrote %d bytes to %s.", len(args.Content), args.Path), nil
}
