package checkpoint

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyTheBuildsOfOneReleaseShareCheckpoints(t *testing.T) {
	program := func(text string) string {
		path := filepath.Join(t.TempDir(), "midturn")
		must(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	missing := filepath.Join(t.TempDir(), "missing")
	for release, shared := range map[string]bool{"v1.2.3": true, "v1.2.3+dirty": false, "(devel)": false, "": false} {
		one := codeOf(release, missing, program("one"))
		if got := one == codeOf(release, missing, program("other")); got != shared {
			t.Errorf("two builds of %q share: %v", release, got)
		}
		if one != codeOf(release, program("one")) {
			t.Errorf("two copies of a build of %q do not share", release)
		}
	}
}
