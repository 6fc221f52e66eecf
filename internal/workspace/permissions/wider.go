package permissions

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/workspace/userfiles"
)

const (
	// neverWide names programs whose arguments say what to run, or that destroy or send away what those name.
	neverWide = `. source eval exec command builtin trap env sudo doas su pkexec chroot unshare nsenter busybox xargs parallel find watch time timeout
		nice ionice nohup setsid stdbuf flock strace gdb script tmux screen at crontab systemd-run open xdg-open osascript powershell pwsh cmd
		python pypy node nodejs tsx ts-node npx pnpx bunx uvx ruby perl php lua luajit java rscript julia tclsh expect awk gawk mawk sed vi vim nvim emacs
		sqlite psql mysql redis-cli mongosh midturn rm rmdir unlink shred truncate dd mkfs mv cp ln tee install tar chmod chown chgrp mount umount
		kill pkill killall shutdown reboot curl wget ssh scp sftp rsync nc ncat socat`
	// withVerbs names programs whose first argument says what they do.
	withVerbs = `git gh glab hg jj go cargo rustup npm pnpm yarn bun deno pip pipx uv poetry conda gem bundle composer dotnet mvn gradle swift mix
		make just docker podman kubectl helm terraform aws gcloud az apt apt-get dnf brew systemctl`
	// neverWideVerbs is neverWide for their verbs.
	neverWideVerbs = `run exec x dlx eval tool shell env config api alias submodule bisect rm remove delete destroy clean reset prune purge`
	// withGroups names those whose verb comes second, as in gh pr view. So does that of npm run build.
	withGroups = `gh glab aws gcloud az`
)

func listed(list, name string) bool { return slices.Contains(strings.Fields(list), name) }

// widePattern returns the argument of a rule for this command with any arguments, or "" if that would allow
// nearly anything. Outside the sandbox even cat would, so there it takes a program with a verb.
func (c command) widePattern(outside bool) string {
	name := strings.ToLower(path.Base(c.words[0].text))
	if name != "." {
		name = strings.TrimRight(strings.TrimSuffix(name, ".exe"), "0123456789.") // python3.12
	}
	verbs := c.words[1:]
	switch {
	case isShell(name) || listed(neverWide, name):
		return ""
	case !listed(withVerbs, name) && outside:
		return ""
	case !listed(withVerbs, name):
		return command{words: c.words[:1]}.pattern() + " *"
	}
	kept := 2
	switch {
	case len(verbs) > 0 && verbs[0].text == "run" && listed("npm pnpm yarn", name):
		kept = 3
		verbs = verbs[1:]
	case listed(withGroups, name), len(verbs) > 0 && verbs[0].text == "compose":
		kept = 3
	}
	if len(c.words) < kept {
		return ""
	}
	for _, verb := range verbs[:len(verbs)-len(c.words[kept:])] {
		if verb.globAt >= 0 || strings.IndexAny(verb.text, "-+") == 0 || listed(neverWideVerbs, verb.text) {
			return ""
		}
	}
	return command{words: c.words[:kept]}.pattern() + " *"
}

// widePattern returns the argument of a rule for the folder of this path, or "" if that has the home folder in it.
// For ordinary work in the project it is the folder at the top, and for a file at the top it is those of its kind.
func (p place) widePattern(outside bool) string {
	folder := p
	folder.target = filepath.Dir(p.target)
	if name, inside := below(p.realDir, p.target); inside {
		top, _, nested := strings.Cut(name, "/")
		switch kind := path.Ext(name); {
		case !nested && (outside || kind == "" || kind == name):
			return ""
		case !nested:
			return "*" + escapeVariables(escapeGlob(kind))
		case !outside:
			folder.target = filepath.Join(p.realDir, top)
		}
	}
	if _, holdsHome := below(folder.target, userfiles.RealPath(userfiles.ExpandHome("~"))); holdsHome {
		return ""
	}
	return folder.pattern() + "/**"
}
