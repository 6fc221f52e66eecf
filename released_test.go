package midturn_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/aymanbagabas/go-udiff"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
)

// Each file in testdata/released was written by the release that it or its folder is named
// for, and the text beside a session is what that release made of it. Neither is ever edited.
func TestWhatAReleaseStoredOpensWhole(t *testing.T) {
	for pattern, describe := range map[string]func(*testing.T, string) string{"*.jsonl": describeEveryCut, "*/*.jsonl": describeCallsAtEveryCut} {
		paths := must(filepath.Glob("testdata/released/" + pattern))
		wantEqual(t, "there are files", len(paths) > 0, true)
		for _, path := range paths {
			got, want := describe(t, readDoc(path)), readDoc(strings.TrimSuffix(path, "jsonl")+"txt")
			if got != want {
				t.Errorf("%s:\n%s", path, udiff.Unified("then", "now", want, got))
			}
		}
	}
}

// describeCallsAtEveryCut says what the session is after each line of its file, with its jobs and asks, once nothing moves.
func describeCallsAtEveryCut(t *testing.T, file string) string {
	var out strings.Builder
	var records [][]byte
	for line := range strings.Lines(file) {
		records = append(records, []byte(strings.TrimSpace(line)))
		synctest.Test(t, func(t *testing.T) {
			s := must(midturn.Open(ctx, midturn.Config{Model: llmtest.Script(), Journal: &disk{records: slices.Clone(records)}}))
			synctest.Wait()
			snapshot := s.Snapshot()
			conversation := strings.ReplaceAll(outline(&llm.Request{Messages: snapshot.Messages}), "\n", " ")
			fmt.Fprintf(&out, "%d %s, waiting: %t %v %s\n", len(records), snapshot.State.Stopped, snapshot.State.Waiting, ids(snapshot.Queue), conversation)
			for _, c := range snapshot.Calls {
				fmt.Fprintf(&out, "  %s %s, job: %t", c.Call.ID, c.Call.Arguments, c.Background)
				if c.Ask != nil {
					fmt.Fprintf(&out, ", asks for %s: %s %v", c.Ask.Kind, c.Ask.Title, c.Ask.Options)
				}
				out.WriteString("\n")
			}
			check(t, s.Close())
		})
	}
	return out.String()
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
