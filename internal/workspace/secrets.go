package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/protocol/client"
	"github.com/midturn/midturn/internal/workspace/models"
	"github.com/midturn/midturn/internal/workspace/plugin/mcp"
	"github.com/midturn/midturn/internal/workspace/settings"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// These open a server, so their secrets are hidden wherever midturn runs.
const (
	// TokenFile, in the agent directory, holds the server's token.
	TokenFile = "server-token"
	// DatabaseVariable names the environment variable that holds the URL of the replicas' database.
	DatabaseVariable = "MIDTURN_DATABASE_URL"
)

// newSecrets returns those of the options and the environment, and keeps up with those in the user's files.
func (w *Workspace) newSecrets() *secret.Set {
	files := &secretFiles{agentDir: w.AgentDir, token: userfiles.Watched{Path: filepath.Join(w.AgentDir, TokenFile)}}
	for _, name := range []string{models.ModelsFile, models.AuthFile, mcp.FileName, settings.FileName} {
		files.configs = append(files.configs, &userfiles.Watched{Path: filepath.Join(w.AgentDir, name)})
	}
	values := slices.Concat(w.options.Secrets, w.options.Choice.Secrets(), mcp.Secrets(mcp.Options{Given: w.options.MCPServers}))
	values = append(values, strings.TrimSpace(os.Getenv(client.TokenVariable)))
	if database := os.Getenv(DatabaseVariable); database != "" {
		values = append(values, strings.TrimSpace(database))
		values = append(values, secret.InText(database)...)
	}
	secrets := &secret.Set{Find: files.find}
	secrets.Add(values...)
	return secrets
}

// secretFiles are the user's files that hold secrets.
type secretFiles struct {
	agentDir string
	token    userfiles.Watched
	configs  []*userfiles.Watched
}

// find returns the secrets of the files that have changed. One that cannot be read gives a tool none either.
func (f *secretFiles) find() (values []string) {
	if f.token.Changed() {
		text, _ := userfiles.ReadText(f.token.Path)
		values = append(values, strings.TrimSpace(text))
	}
	changed := false
	for _, file := range f.configs {
		if file.Changed() {
			changed = true
			// A file that does not parse is the very one that a model is asked to look at.
			text, _ := userfiles.ReadText(file.Path)
			values = append(values, secret.InText(text)...)
		}
	}
	if changed {
		values = slices.Concat(values, models.Secrets(f.agentDir), mcp.Secrets(serverFiles(f.agentDir)))
	}
	return values
}
