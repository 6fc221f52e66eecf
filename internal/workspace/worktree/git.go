package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn/internal/base/textx"
)

// Env returns an environment, nil for ours, without what would send Git in a worktree to another checkout. A Git hook has such variables.
func Env(env []string) []string {
	if env == nil {
		env = os.Environ()
	}
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}, name)
	})
}

// git returns what a command prints. No hook runs, since those may be a project's files, and no rule has allowed them.
func git(ctx context.Context, dir string, args ...string) (string, error) {
	const maxComplaint = 1000
	options := []string{"-C", dir, "--no-optional-locks", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false"}
	cmd := exec.CommandContext(ctx, "git", append(options, args...)...)
	cmd.Env = append(Env(nil), "GIT_TERMINAL_PROMPT=0")
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed && len(exit.Stderr) > 0 {
		err = errors.New(textx.Clip(textx.OneLine(string(exit.Stderr)), maxComplaint))
	}
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}

// status lists what is not committed, whatever the user's settings hide of that.
func status(ctx context.Context, dir string, more ...string) (string, error) {
	return git(ctx, dir, append([]string{"status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"}, more...)...)
}
