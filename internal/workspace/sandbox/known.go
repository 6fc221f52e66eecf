package sandbox

// This file has what is known of other programs' files. A path starts from the home folder, unless it begins with / or a variable.

// credentials are hidden in every mode: where their variable says, and also in its default place, since not every program heeds it.
var credentials = []string{
	".ssh", ".gnupg", "$GNUPGHOME", ".netrc", "$NETRC", ".git-credentials", "$XDG_CONFIG_HOME/git/credentials", ".my.cnf",
	".pgpass", "$PGPASSFILE", ".pg_service.conf", "$PGSERVICEFILE", ".postgresql/postgresql.key", "$PGSSLKEY",
	".password-store", "$XDG_DATA_HOME/keyrings", "Library/Keychains", ".vault-token", "$XDG_CONFIG_HOME/op", "$XDG_CONFIG_HOME/sops",
	// Clouds and code hosts
	".aws", "$AWS_SHARED_CREDENTIALS_FILE", ".azure", "$AZURE_CONFIG_DIR", ".oci", ".kube", "$KUBECONFIG",
	"$XDG_CONFIG_HOME/gcloud", "$CLOUDSDK_CONFIG", "$GOOGLE_APPLICATION_CREDENTIALS",
	".docker/config.json", "$DOCKER_CONFIG/config.json", "$XDG_CONFIG_HOME/containers/auth.json", ".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json",
	"$XDG_CONFIG_HOME/doctl", "$XDG_CONFIG_HOME/rclone", ".fly", "$XDG_CONFIG_HOME/gh", "$GH_CONFIG_DIR", "$XDG_CONFIG_HOME/glab-cli", "$XDG_CONFIG_HOME/hub",
	// Registries
	".pypirc", "$CARGO_HOME/credentials", "$CARGO_HOME/credentials.toml", ".gem/credentials",
	"$XDG_CACHE_HOME/huggingface/token", "$XDG_CACHE_HOME/huggingface/stored_tokens", "$HF_HOME/token", "$HF_HOME/stored_tokens",
	// Other agents
	"$CLAUDE_CONFIG_DIR/.credentials.json", "$CLAUDE_CONFIG_DIR/.claude.json", "$CODEX_HOME/auth.json",
	".claude/.credentials.json", ".claude.json", ".codex/auth.json", ".gemini/oauth_creds.json", ".pi/agent/auth.json", ".pi/agent/models.json", "$XDG_DATA_HOME/opencode/auth.json",
	// Browsers, for their cookies
	".mozilla", "$XDG_CONFIG_HOME/mozilla", "$XDG_CONFIG_HOME/google-chrome", "$XDG_CONFIG_HOME/chromium", "$XDG_CONFIG_HOME/BraveSoftware", "$XDG_CONFIG_HOME/microsoft-edge",
}

// mixedFiles are hidden only if they hold a secret, since builds need them for the address of a registry.
var mixedFiles = []string{".npmrc", ".yarnrc.yml", ".codex/config.toml", ".claude/settings.json"}

// openInAgentDir is all that can be read of the agent directory.
var openInAgentDir = []string{"skills", "prompts", "agents", "worktrees", "agents.md", "system.md", "append_system.md"}

// agentFiles, in a project, tell an agent or an editor what to run or allow.
var agentFiles = []string{".midturn", ".agents", ".claude", ".codex", ".cursor", ".gemini", ".pi", ".mcp.json", ".vscode"}

// ownSockets are the folders in which agents listen. A command must not put a socket of its own there.
var ownSockets = []string{"/tmp/midturn-$UID", "$MIDTURN_SOCKET_DIR"}

// gitFiles, in a Git folder, name programs that Git runs, or say where those files are.
var gitFiles = []string{"hooks", "config", "config.worktree", "commondir", "gitdir"}

var temporary = []string{"/tmp", "/var/tmp", "/dev/shm"}

// sharedCache is every program's, and some keep a socket there. It is [Shared], so no file in it can be linked into the project.
const sharedCache = "$XDG_CACHE_HOME"

// caches are writable. A missing one is made if its program is installed, since that could not make it.
var caches = []struct{ path, program string }{
	{sharedCache, "sh"}, {"Library/Caches", ""},
	{"$GOCACHE", "go"}, {"$GOMODCACHE", "go"}, {"$GOPATH/pkg", "go"},
	{"$npm_config_cache", "npm"}, {"$XDG_DATA_HOME/pnpm/store", "pnpm"}, {".yarn/berry", "yarn"}, {".bun/install/cache", "bun"},
	{"$PIP_CACHE_DIR", "pip"}, {"$UV_CACHE_DIR", "uv"}, {"$XDG_CACHE_HOME/uv", "uv"},
	{"$CARGO_HOME/registry", "cargo"}, {"$CARGO_HOME/git", "cargo"}, {"$CARGO_TARGET_DIR", "cargo"},
	{".m2/repository", "mvn"}, {".m2/wrapper", ""}, {".ivy2", ""},
	{".gradle/caches", ""}, {".gradle/wrapper", ""}, {".gradle/daemon", ""}, {".gradle/native", ""}, {".gradle/.tmp", ""},
	{".nuget/packages", "dotnet"}, {".pub-cache/hosted", ""}, {"$CCACHE_DIR", ""},
}

// defaults stand for variables that are not set.
var defaults = map[string]string{
	"XDG_CONFIG_HOME": ".config", "XDG_CACHE_HOME": ".cache", "XDG_DATA_HOME": ".local/share",
	"GOPATH": "go", "CARGO_HOME": ".cargo", "npm_config_cache": ".npm", "CCACHE_DIR": ".ccache",
}

// devices are all that a command can open in /dev, where root could otherwise read a whole disk.
var devices = []string{"null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "dri", "kfd", "dxg", "nvidia0", "nvidiactl", "nvidia-uvm"}

// lookups are the sockets through which the C library finds users and writes logs.
var lookups = []string{"/run/systemd/userdb", "/var/lib/sss/pipes", "/run/systemd/journal"}

// runners have sockets that run commands outside. A kernel that cannot close all sockets gets these hidden.
var runners = []string{
	"$XDG_RUNTIME_DIR", "$SSH_AUTH_SOCK", "/tmp/tmux-$UID", "/run/screen", "/tmp/.X11-unix", "/run/dbus", "/run/systemd/private",
	"/run/docker.sock", "/run/containerd", "/run/podman", "/run/libvirt", ".docker/run", ".docker/desktop",
	"$XDG_CACHE_HOME/git/credential", ".git-credential-cache",
}

// amongRunners stay in sight there, since PATH leads through them.
var amongRunners = []string{"$XDG_RUNTIME_DIR/fnm_multishells"}
