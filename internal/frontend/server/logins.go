package server

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/midturn/midturn/internal/base/durable"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/pool/logins"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// Logins returns the store of the browsers' logins, beside the session files: the sandbox hides that
// folder, and one server has it at a time. So start the store of [Agent.Files] first.
func (a *Agent) Logins() (logins.Store, error) {
	path := filepath.Join(a.Path, "logins.json")
	var saved []logins.Entry
	data, err := os.ReadFile(path)
	if err == nil {
		err = jsonx.Unmarshal(data, &saved)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the browsers' logins: %w: remove %s, which signs them all out", err, path)
	}
	return logins.NewLocal(saved, func(entries []logins.Entry) error {
		data, err := jsonx.Marshal(entries)
		if err != nil {
			return err
		}
		if err := userfiles.Replace(path, data); err != nil {
			return err
		}
		durable.SyncFolder(a.Path) // or a power cut could undo a revocation
		return nil
	}), nil
}
