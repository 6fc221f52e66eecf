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

func TestAVariableDoesNotHideAFolderThatHoldsMuchElse(t *testing.T) {
	home := userfiles.RealPath(t.TempDir())
	temp := userfiles.RealPath(t.TempDir())
	env := map[string]string{"HOME": home, "TMPDIR": temp, "AZURE_CONFIG_DIR": temp, "CLOUDSDK_CONFIG": home, "DOCKER_CONFIG": temp}
	place := Place{Dir: filepath.Join(home, "project"), AgentDir: filepath.Join(home, "agent"), Getenv: func(name string) string { return env[name] }}
	for _, mode := range []Mode{ReadOnly, Workspace} {
		policy := place.Policy(mode, "")
		for path, want := range map[string]bool{filepath.Join(home, "notes"): true, filepath.Join(temp, "build"): true, filepath.Join(temp, "config.json"): false} {
			if got := policy.MayRead(path); got != want {
				t.Errorf("in %s, reading %s: got %v", mode, path, got)
			}
		}
	}
}
