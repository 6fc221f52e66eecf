package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/midturn/midturn/internal/base/child"
)

// Parent is a [Journal] that also keeps those of its session's sub-agents. A name has 12 hex digits.
// Only the writer that has the parent open uses them, and it closes them first.
type Parent interface {
	// Child opens a child's journal, which is empty at first. It must be a Parent too if that child has children.
	Child(ctx context.Context, name string) (Journal, error)
	// RemoveChild deletes a child's journal, if there is one, and those below it. None of them is open.
	RemoveChild(ctx context.Context, name string) error
}

// Child opens NAME.jsonl in the folder that has the file's own path and then ".children".
func (f *File) Child(_ context.Context, name string) (Journal, error) {
	path, err := f.childPath(name)
	if err != nil {
		return nil, err
	}
	file, err := openFile(path, f.open)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// RemoveChild deletes a child's files.
func (f *File) RemoveChild(_ context.Context, name string) error {
	path, err := f.childPath(name)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(child.Folder(path)); err != nil {
		return err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (f *File) childPath(name string) (string, error) {
	if name != filepath.Base(name) {
		return "", fmt.Errorf("%q is not the name of a child", name)
	}
	return filepath.Join(child.Folder(f.path), name+".jsonl"), nil
}

// Child returns the same journal for a name each time.
func (m *Memory) Child(_ context.Context, name string) (Journal, error) {
	kept, _ := m.children.LoadOrStore(name, &Memory{})
	return kept.(*Memory), nil
}

// RemoveChild forgets a child's journal.
func (m *Memory) RemoveChild(_ context.Context, name string) error {
	m.children.Delete(name)
	return nil
}
