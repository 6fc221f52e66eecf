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

// Starter starts a command that works in dir.
type Starter func(cmd *exec.Cmd, dir string) error

// git is the program's path, or "". It is found before any command runs, since PATH may lead through the project.
type git string

func findGit() git {
	path, err := exec.LookPath("git")
	if err != nil {
		return ""
	}
	return git(path)
}

// run returns what a command prints. It is for those that run no filter. It fetches nothing, since a remote may name a program.
func (g git) run(ctx context.Context, dir string, args ...string) (string, error) {
	return g.runWith(ctx, dir, args, func(cmd *exec.Cmd, _ string) error {
		cmd.Env = append(cmd.Env, "GIT_ALLOW_PROTOCOL=")
		return cmd.Start()
	})
}

// runWith lets no hook run, since those may be a project's files, and no rule has allowed them.
func (g git) runWith(ctx context.Context, dir string, args []string, start Starter) (string, error) {
	const maxComplaint = 1000
	options := []string{"-C", dir, "--no-optional-locks", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false"}
	var out, complaint strings.Builder
	cmd := exec.CommandContext(ctx, string(g), append(options, args...)...)
	cmd.Env = append(Env(nil), "GIT_TERMINAL_PROMPT=0")
	cmd.Stdout = &out
	cmd.Stderr = &complaint
	cmd.WaitDelay = time.Second
	err := start(cmd, dir)
	if err == nil {
		err = cmd.Wait()
	}
	if _, failed := errors.AsType[*exec.ExitError](err); failed && complaint.Len() > 0 {
		err = errors.New(textx.Clip(textx.OneLine(complaint.String()), maxComplaint))
	}
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	return strings.TrimSpace(out.String()), nil
}

// status lists what is not committed, whatever the user's settings hide of that.
func (t Tree) status(ctx context.Context, dir string, more ...string) (string, error) {
	return t.git.runWith(ctx, dir, append([]string{"status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"}, more...), t.Confine)
}
