package acp

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/sessionfiles"
)

const (
	pageSize = 100 // of a listing
	maxTitle = 200 // characters
)

type listing struct {
	Sessions   []listed `json:"sessions"`
	NextCursor string   `json:"nextCursor,omitzero"`
}

type listed struct {
	SessionID string    `json:"sessionId"`
	Cwd       string    `json:"cwd"`
	Title     string    `json:"title,omitzero"`
	UpdatedAt time.Time `json:"updatedAt"`
}

func (a *agent) list(r request) error {
	p, err := decode[struct {
		Cwd    string `json:"cwd"`
		Cursor string `json:"cursor"`
	}](r.params)
	if err != nil {
		return err
	}
	first, err := strconv.Atoi(cmp.Or(p.Cursor, "0"))
	if err != nil || first < 0 {
		return errorf(invalidParams, `"cursor" must be the "nextCursor" of an earlier listing`)
	}
	if p.Cwd != "" && !filepath.IsAbs(p.Cwd) {
		return errorf(invalidParams, `"cwd" must be an absolute path`)
	}
	all, err := a.saved(p.Cwd)
	if err != nil {
		return err
	}
	var page listing
	all = all[min(first, len(all)):]
	if len(all) > pageSize {
		all = all[:pageSize]
		page.NextCursor = strconv.Itoa(first + pageSize)
	}
	for _, info := range all {
		page.Sessions = append(page.Sessions, listed{info.ID, cmp.Or(p.Cwd, info.Dir), brief(info.Title), info.Modified.UTC()})
	}
	a.conn.respond(r.id, page, nil)
	return nil
}

// saved returns the sessions of a working folder, or with "" of all, in which anything was said. The last used is first.
func (a *agent) saved(dir string) (all []sessionfiles.Info, _ error) {
	if _, err := os.Stat(dir); dir != "" && errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	opts := a.Workspace
	opts.Dir = dir
	folder, err := workspace.SessionsOf(opts)
	if err != nil {
		return nil, err
	}
	if dir != "" {
		all, err = folder.List()
	} else {
		for _, folder := range folder.Everywhere() {
			more, _ := folder.List() // one that cannot be read hides no other
			all = append(all, more...)
		}
	}
	slices.SortStableFunc(all, func(a, b sessionfiles.Info) int { return b.Modified.Compare(a.Modified) })
	return slices.DeleteFunc(all, func(info sessionfiles.Info) bool { return info.Unused }), err
}

func brief(title string) string { return fmt.Sprintf("%.*s", maxTitle, textx.OneLine(title)) }
