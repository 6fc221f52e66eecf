package tui

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/frontend/export"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// exportTo saves the conversation on screen, which may be a sub-agent's.
func exportTo(u *ui, name string) {
	u.session.do(func(ctx context.Context, s link) result {
		s.ticket.Done()
		file, err := private.Of(s).Store.File(ctx)
		if err != nil {
			return result{err: err}
		}
		w := s.root.Workspace
		path := userfiles.Resolve(w.Dir, unquote(name))
		if strings.HasSuffix(name, "/") && !strings.HasSuffix(path, "/") { // a missing folder must not become a file
			path += "/"
		}
		switch path, err = export.Save(path, export.Markdown(s.State().Name, file, w.Files.Secrets)); {
		case errors.Is(err, fs.ErrExist):
			err = fmt.Errorf("%s exists: name another file", w.ShortPath(path))
		case errors.Is(err, fs.ErrNotExist), err != nil && strings.HasSuffix(path, "/"):
			err = fmt.Errorf("there is no folder %s", w.ShortPath(filepath.Dir(path)))
		case err == nil:
			return result{note: "Exported to " + userfiles.ShortenHome(path)}
		}
		return result{err: fmt.Errorf("not exported: %w", err)}
	})
}
