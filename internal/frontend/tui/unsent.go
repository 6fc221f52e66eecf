package tui

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/midturn/midturn/internal/frontend/tui/editor"
)

// A signal may mean that the window is gone, and with it all that is printed on
// leaving. So the text that was not sent waits in a file for the folder's next UI.

func (m *model) unsentPath() string {
	return filepath.Join(m.app.Workspace.Sessions.Path, "unsent.txt")
}

func (m *model) saveUnsent(drafts []editor.Draft) error {
	var b strings.Builder
	for _, d := range drafts {
		if !d.Blank() {
			b.WriteString(d.Text + "\n")
		}
		for _, image := range d.Images {
			b.WriteString(keepImage(image) + "\n")
		}
	}
	if m.ctx.Err() == nil || b.Len() == 0 || m.app.Session().Path == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(m.unsentPath()), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(m.unsentPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(b.String())
	return errors.Join(err, file.Close())
}

func (m *model) restoreUnsent() {
	if m.app.Session().Path == "" {
		return
	}
	if data, err := os.ReadFile(m.unsentPath()); err == nil && os.Remove(m.unsentPath()) == nil {
		m.editor.Prepend(editor.Draft{Text: strings.TrimSuffix(string(data), "\n")})
		m.log.Note(slog.LevelInfo, "The editor has what was not sent when midturn last ended here.")
	}
}
