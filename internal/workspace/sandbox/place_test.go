package sandbox

import (
	"path/filepath"
	"testing"

	"github.com/midturn/midturn/internal/workspace/userfiles"
)

func TestCredentialsAreHiddenWhereverVariablesPutThem(t *testing.T) {
	root := userfiles.RealPath(t.TempDir())
	in := func(name string) string { return filepath.Join(root, filepath.FromSlash(name)) }
	env := map[string]string{
		"HOME": in("home"), "XDG_CONFIG_HOME": in("config"), "CARGO_HOME": in("cargo"),
		"KUBECONFIG":      in("first") + string(filepath.ListSeparator) + in("second"),
		"CLOUDSDK_CONFIG": in("gcloud"), "AZURE_CONFIG_DIR": in("azure"), "DOCKER_CONFIG": in("docker"), "GH_CONFIG_DIR": in("gh"), "HF_HOME": in("hf"),
	}
	place := Place{Dir: in("project"), AgentDir: in("agent"), Getenv: func(name string) string { return env[name] }}
	policy := place.Policy(ReadOnly, "")
	for _, name := range []string{
		"first", "second", "config/gh/hosts.yml", "home/.config/gcloud/credentials.db", "cargo/credentials.toml", "home/.cargo/credentials.toml",
		"gcloud/credentials.db", "azure/tokens", "docker/config.json", "gh/hosts.yml", "hf/token",
	} {
		if policy.MayRead(in(name)) {
			t.Errorf("%s can be read", name)
		}
	}
	for _, name := range []string{"config/git/config", "home/.config/git/config", "docker/cli-plugins", "hf/hub"} {
		if !policy.MayRead(in(name)) {
			t.Errorf("%s is hidden", name)
		}
	}
}
