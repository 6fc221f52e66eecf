package stash

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/testkit"
)

func TestWritersShareTheHistoryAndItIsBounded(t *testing.T) {
	home := t.TempDir()
	var writers sync.WaitGroup
	for i := range 4 {
		writers.Go(func() {
			for j := range 10 {
				if err := New(home, "/p").Remember([]string{fmt.Sprint(i, "\n", j)}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	s := New(home, "/p")
	if texts, err := s.History(100); err != nil || len(slices.Compact(slices.Sorted(slices.Values(texts)))) != 40 {
		t.Errorf("the history is %q (%v)", texts, err)
	}
	if texts, _ := New(home, "/other").History(100); texts != nil {
		t.Errorf("another project has %q", texts)
	}

	large := slices.Repeat([]string{strings.Repeat("x", maxEntry/2)}, 9)
	if err := s.Remember(append(large, "last", strings.Repeat("x", maxEntry))); err != nil {
		t.Fatal(err)
	}
	info, _ := os.Stat(filepath.Join(s.dir, historyName))
	if texts, _ := s.History(1); info.Size() > maxHistory || !slices.Equal(texts, []string{"last"}) {
		t.Errorf("the file has %d bytes, and ends in %.20q", info.Size(), texts)
	}
}

func TestAProjectIsTheSameThroughALink(t *testing.T) {
	home, project, link := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "link")
	underLink := New(home, link) // before it is one, so that this is stored under its own name
	testkit.Must(t, underLink.Remember([]string{"old"}))
	testkit.Must(t, underLink.Close([]editor.Draft{{Text: "old draft"}}))
	testkit.Must(t, os.Symlink(project, link))
	direct := New(home, project)
	testkit.Must(t, direct.Remember([]string{"direct"}))
	testkit.Must(t, direct.Close([]editor.Draft{{Text: "direct draft"}}))

	s := New(home, link)
	testkit.Must(t, s.Remember([]string{"linked"}))
	texts, err := s.History(10)
	testkit.Must(t, err)
	drafts, err := s.Adopt()
	testkit.Must(t, errors.Join(err, s.Close(nil)))
	if fmt.Sprint(texts) != "[old direct linked]" || len(drafts) != 2 {
		t.Errorf("through the link, the history is %q and the drafts are %v", texts, drafts)
	}
	if texts, _ := New(home, project).History(10); fmt.Sprint(texts) != "[direct linked]" {
		t.Errorf("the folder's history is %q", texts)
	}
}

func TestWhatAReleaseKeptIsFoundWhole(t *testing.T) {
	home := t.TempDir()
	testkit.Must(t, os.CopyFS(home, os.DirFS("../../../../testdata/released/500d30c")))
	s := New(home, "/tmp/project")
	texts, err := s.History(10)
	testkit.Must(t, err)
	drafts, err := s.Adopt()
	testkit.Must(t, errors.Join(err, s.Close(nil)))
	if !slices.Equal(texts, []string{"Run the tests.", "Two lines, \"quoted\"\nand 改"}) || len(drafts) != 1 || drafts[0].Text != "Half a thought" {
		t.Errorf("the history is %q, and the drafts are %v", texts, drafts)
	}
}
