package worktree

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// Checkout reads the state of a repository's files. It writes nothing, and runs none of the repository's programs.
// Its paths are from the root, with forward slashes.
type Checkout struct {
	Root string
	git  git
}

// Checkout returns the user's own.
func (s Set) Checkout() Checkout { return Checkout{s.checkout, s.git} }

// read returns every byte that a command prints. Config has settings as name=value.
func (c Checkout) read(ctx context.Context, config []string, args ...string) (string, error) {
	if c.git == "" {
		return "", errors.New("git is not installed")
	}
	var out strings.Builder
	_, err := c.git.runWith(ctx, c.Root, args, func(cmd *exec.Cmd, _ string) error {
		for _, setting := range config {
			cmd.Args = slices.Insert(cmd.Args, 1, "-c", setting)
		}
		cmd.Env = append(cmd.Env, "GIT_ALLOW_PROTOCOL=", "GIT_LITERAL_PATHSPECS=1")
		cmd.Stdout = &out
		return cmd.Start()
	})
	return out.String(), err
}

// list returns what a command prints with -z.
func (c Checkout) list(ctx context.Context, config []string, args ...string) ([]string, error) {
	out, err := c.read(ctx, config, args...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// Head returns the commit that is checked out, or the empty tree before the first.
func (c Checkout) Head(ctx context.Context) (string, error) {
	id, err := c.read(ctx, nil, "rev-parse", "--verify", "--quiet", "HEAD")
	if _, unborn := errors.AsType[*exec.ExitError](err); unborn {
		id, err = c.read(ctx, nil, "hash-object", "-t", "tree", "--stdin")
	}
	return strings.TrimSpace(id), err
}

// Uncommitted returns the files that may differ from the head, also untracked ones, but none that is ignored or in a submodule.
func (c Checkout) Uncommitted(ctx context.Context) (paths []string, _ error) {
	noFilters, err := c.noFilters(ctx)
	if err != nil {
		return nil, err
	}
	lines, err := c.list(ctx, noFilters, "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all")
	for _, line := range lines {
		paths = append(paths, line[len("XY "):])
	}
	return paths, err
}

// noFilters returns the settings that turn every filter off, since one may run a script that the model has written.
func (c Checkout) noFilters(ctx context.Context) (config []string, _ error) {
	keys, err := c.list(ctx, nil, "config", "--list", "--name-only", "-z")
	for _, key := range keys {
		if !strings.HasPrefix(key, "filter.") {
			continue
		}
		if strings.Contains(key, "=") {
			return nil, fmt.Errorf("the Git setting %q cannot be turned off", key)
		}
		config = append(config, key+"=")
	}
	return config, err
}

// CommittedSince returns the files in which the head differs from an earlier one.
func (c Checkout) CommittedSince(ctx context.Context, earlier string) ([]string, error) {
	head, err := c.Head(ctx)
	if err != nil {
		return nil, err
	}
	return c.list(ctx, nil, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=all", "--end-of-options", earlier, head)
}

// Sees reports whether [Checkout.Uncommitted] would tell of a change to the file at a real path, which need not exist.
func (c Checkout) Sees(ctx context.Context, path string) bool {
	if userfiles.ProjectRoot(filepath.Dir(path)) != c.Root {
		return false
	}
	if entry, err := c.read(ctx, nil, "ls-files", "-v", "--", path); err != nil || entry != "" {
		return strings.HasPrefix(entry, "H ") // else Git was told not to look at it
	}
	_, err := c.read(ctx, nil, "--no-literal-pathspecs", "check-ignore", "--quiet", "--", path)
	exit, failed := errors.AsType[*exec.ExitError](err)
	return failed && exit.ExitCode() == 1
}

// Blob is a file of a commit.
type Blob struct {
	ID   string
	Size int
}

// Blobs returns the files of a commit by their paths.
func (c Checkout) Blobs(ctx context.Context, commit string) (map[string]Blob, error) {
	lines, err := c.list(ctx, nil, "ls-tree", "-r", "-z", "--long", "--end-of-options", commit)
	blobs := make(map[string]Blob, len(lines))
	for _, line := range lines {
		facts, path, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(facts); len(fields) == 4 && fields[1] == "blob" {
			size, _ := strconv.Atoi(fields[3]) // a partial clone may not know it
			blobs[path] = Blob{fields[2], size}
		}
	}
	return blobs, err
}

// Content returns a blob as it is stored.
func (c Checkout) Content(ctx context.Context, b Blob) (string, error) {
	return c.read(ctx, nil, "cat-file", "blob", b.ID)
}
