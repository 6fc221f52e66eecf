package midturn_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
)

// Each file in testdata/released was written by the release that it is named
// for, and the text beside it is what that release made of it. Neither is ever edited.
func TestWhatAReleaseStoredOpensWhole(t *testing.T) {
	paths := must(filepath.Glob("testdata/released/*.jsonl"))
	wantEqual(t, "there are files", len(paths) > 0, true)
	for _, path := range paths {
		got, want := describeEveryCut(t, readDoc(path)), readDoc(strings.TrimSuffix(path, "jsonl")+"txt")
		if got != want {
			t.Errorf("%s:\n%s", path, udiff.Unified("then", "now", want, got))
		}
	}
}

// describeEveryCut says what the session is after each line of its file.
func describeEveryCut(t *testing.T, file string) string {
	var out strings.Builder
	var records [][]byte
	for line := range strings.Lines(file) {
		records = append(records, []byte(strings.TrimSpace(line)))
		s := must(midturn.Open(ctx, midturn.Config{Model: llmtest.Script(), Journal: &disk{records: slices.Clone(records)}}))
		snapshot := s.Snapshot()
		conversation := strings.ReplaceAll(outline(&llm.Request{Messages: snapshot.Messages}), "\n", " ")
		fmt.Fprintf(&out, "%d %s %s %v %s\n", len(records), snapshot.State.Stopped, snapshot.State.FollowUpMode, ids(snapshot.Queue), conversation)
		check(t, s.Close())
	}
	s := must(midturn.Open(ctx, midturn.Config{Model: llmtest.Script(), Journal: &disk{records: records}}))
	defer s.Close()
	for id := range strings.FieldsSeq("task f1 f2 f3 swallowed s1 s2 now f4 f5 s3 again f6") {
		in, _ := s.Lookup(id)
		fmt.Fprintf(&out, "%s %s %s %q typed %q, %d images, answered: %t\n", id, in.State, in.Behavior, in.Text, in.Typed, len(in.Images), in.Answer != nil)
	}
	return out.String()
}
