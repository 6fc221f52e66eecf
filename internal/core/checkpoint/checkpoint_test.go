package checkpoint

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/midturn/midturn/internal/base/shelf"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/journal"
)

var ctx = context.Background()

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// plain is a user's journal, which has no checkpoint.
type plain struct{ *journal.File }

// session is a file that is open.
type session struct {
	*Folded
	file   *journal.File
	keeper *Keeper
	log    *transcript.Log
}

func open(t rapid.TB, path string) *session {
	file, err := journal.OpenFile(path)
	must(t, err)
	f, err := Fold(ctx, file)
	must(t, err)
	header := f.Header
	if header == nil {
		header = transcript.NewHeader("s", "/")
		f.State.ID = header.ID
	}
	appendTo := func(req journal.AppendRequest) error { return file.Append(ctx, req) }
	s := &session{f, file, Keep(ctx, file, header.ID, f), transcript.NewLog(appendTo, f.End, header, nil)}
	s.settle()
	return s
}

// settle waits for the keeper, so that a seed always gives the same checkpoints.
func (s *session) settle() {
	s.keeper.mu.Lock()
	done := s.keeper.done
	s.keeper.mu.Unlock()
	if done != nil {
		<-done
	}
}

func (s *session) add(t rapid.TB, renew bool, bodies ...transcript.Body) {
	entries, err := s.log.Commit(false, bodies...)
	must(t, err)
	for _, e := range entries {
		s.State.Apply(e)
	}
	if renew && slices.ContainsFunc(entries, Shortens) {
		s.keeper.Renew()
		s.settle()
	}
}

func (s *session) close(t rapid.TB) {
	s.keeper.Close(time.Minute)
	must(t, s.file.Close())
}

// compare fails unless a session has opened as a fold from the start would, and spoils its state.
func (s *session) compare(t rapid.TB) {
	whole, err := Fold(ctx, plain{s.file})
	must(t, err)
	known := s.State.Retire()
	for _, id := range whole.State.Retire() {
		if !slices.Contains(known, id) && !s.keeper.MayBeRetired(ctx, id) {
			t.Fatalf("the id %s is lost", id)
		}
	}
	// An empty list of tools is not the same as none.
	sameScope := reflect.DeepEqual(whole.State.Scope, s.State.Scope)
	everything := cmp.Exporter(func(reflect.Type) bool { return true })
	if diff := cmp.Diff([]any{whole.End, whole.State}, []any{s.End, s.State}, everything, cmpopts.EquateEmpty()); diff != "" || !sameScope {
		t.Fatalf("from the start (-), and from the checkpoint (+):\n%s", diff)
	}
}

// rewrite changes a file as another program would, some time after ours.
func rewrite(t rapid.TB, path string, change func([]byte) []byte) {
	data, err := os.ReadFile(path)
	if err != nil {
		return
	}
	info, err := os.Stat(path)
	must(t, err)
	must(t, os.WriteFile(path, change(data), 0o600))
	later := info.ModTime()
	if filepath.Ext(path) != shelf.Extension {
		later = later.Add(-time.Hour)
	}
	must(t, os.Chtimes(path, later, later))
}

// meddle does to a closed session what people, programs and power cuts do.
func (h *historian) meddle(path string, earlier []byte) {
	checkpoint := path + shelf.Extension
	at := func(data []byte) int { return rapid.IntRange(0, max(len(data)-1, 0)).Draw(h.T, "at") }
	someEntry := func() string {
		file, err := transcript.ReadFile(path)
		must(h, err)
		return oneOf(h, file.Entries...).ID
	}
	appendLine := func(format string, args ...any) {
		rewrite(h, path, func(data []byte) []byte { return fmt.Appendf(data, format+"\n", args...) })
	}
	switch oneOf(h, "branch", "remove a message", "lose the end", "edit", "flip", "cut", "delete", "put back") {
	case "branch":
		appendLine(`{"type":"branch_summary","id":%q,"parentId":%q,"summary":"tried"}`, h.id(), someEntry())
	case "remove a message":
		appendLine(`{"type":"context_edit","id":%q,"parentId":"gone","targetId":%q,"replacement":%s}`, h.id(), someEntry(), oneOf(h, "null", `"back"`))
	case "lose the end":
		rewrite(h, path, func(data []byte) []byte {
			lines := slices.Collect(bytes.Lines(data))
			return slices.Concat(lines[:max(len(lines)-oneOf(h, 1, 2, 5), 2)]...)
		})
	case "edit":
		rewrite(h, path, func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(`"output":2`), []byte(`"output":7`)) })
	case "flip":
		rewrite(h, checkpoint, func(data []byte) []byte {
			if i := at(data); len(data) > 0 {
				data[oneOf(h, i, len(data)-1-i)] ^= 4
			}
			return data
		})
	case "cut":
		rewrite(h, checkpoint, func(data []byte) []byte { return data[:len(data)-at(data)] })
	case "delete":
		shelf.Remove(path)
	case "put back":
		rewrite(h, checkpoint, func([]byte) []byte { return earlier })
	}
}

// It has a fixed seed. To search further: -rapid.seed=0 -rapid.checks=5000.
func TestOpeningFromACheckpointEqualsFoldingFromTheStart(t *testing.T) {
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "60"} {
		if !given[name] {
			must(t, flag.Set(name, value))
		}
	}
	var used int
	rapid.Check(t, func(rt *rapid.T) {
		path := filepath.Join(t.TempDir(), "s.jsonl")
		h := &historian{T: rt}
		for range rapid.IntRange(2, 5).Draw(rt, "launches") {
			earlier, _ := os.ReadFile(path + shelf.Extension)
			s := open(rt, path)
			renew := oneOf(h, true, true, false) // else it is an older release, or is killed first
			s.add(rt, renew, h.input().Op(transcript.OpAccept, state.Queued))
			for range oneOf(h, 12, 3, 25) {
				s.add(rt, renew, h.next(&s.State)...)
			}
			s.close(rt)
			if h.chance("meddle") {
				h.meddle(path, earlier)
			}
			s = open(rt, path)
			if s.retired.shelf != nil {
				used++
			}
			s.compare(rt)
			s.close(rt)
		}
	})
	if used == 0 && !t.Failed() {
		t.Error("no opening began at a checkpoint")
	}
}

// aged returns the file of a session that has a checkpoint, behind which lie so many inputs.
func aged(t testing.TB, inputs int) (path string) {
	path = filepath.Join(t.TempDir(), "s.jsonl")
	s := open(t, path)
	for i := range inputs {
		in := &state.Input{ID: fmt.Sprint("old", i), Content: state.Content{Text: "a secret"}}
		s.add(t, false, in.Op(transcript.OpAccept, state.Handled))
	}
	s.add(t, false, (&state.Input{ID: "live", Content: state.Content{Text: "a secret"}}).Delivery())
	s.add(t, true, padding(), &transcript.Compaction{Summary: "a secret", FirstKept: s.State.Conversation.Items()[0].Entry})
	s.close(t)
	return path
}

func TestALookupReadsOnePageAndDamageToItIsMended(t *testing.T) {
	const inputs = 3*pageHashes + 5
	path := aged(t, inputs)
	s := open(t, path)
	read := func() (pages int) {
		for i := range s.retired.hashes {
			if s.retired.hashes[i].Load() != nil {
				pages++
			}
		}
		return pages
	}
	if read() != 0 || s.State.Inputs.Get("old0") != nil || s.keeper.MayBeRetired(ctx, "new") || read() != 1 {
		t.Fatalf("%d pages were read, or an old input was, or a new id counts as old", read())
	}
	s.compare(t)
	s.close(t)

	s = open(t, path)
	shelf.Remove(path)
	if !s.keeper.MayBeRetired(ctx, "old0") {
		t.Fatal("an id went with its page")
	}
	s.settle()
	if _, err := os.Stat(path + shelf.Extension); err != nil || s.keeper.MayBeRetired(ctx, "new") {
		t.Fatalf("the checkpoint was not made again: %v", err)
	}
	s.close(t)
}

func TestACheckpointIsOfUseOnlyWithItsOwnFile(t *testing.T) {
	path := aged(t, 3)
	sealed, err := os.ReadFile(path + shelf.Extension)
	must(t, err)
	if bytes.Contains(sealed, []byte("secret")) {
		t.Error("it can be read without the file")
	}
	twin := aged(t, 3) // which differs only in its entries' ids and times
	rewrite(t, twin+shelf.Extension, func([]byte) []byte { return sealed })
	s := open(t, twin)
	defer s.close(t)
	if s.retired.shelf != nil {
		t.Error("another file's was used")
	}

	// Its maker could have put in what the lines do not say.
	elsewhere := t.TempDir()
	must(t, os.CopyFS(elsewhere, os.DirFS(filepath.Dir(path))))
	copied := open(t, filepath.Join(elsewhere, filepath.Base(path)))
	defer copied.close(t)
	if copied.retired.shelf != nil {
		t.Error("one that came with a copy of the file was used")
	}

	rewrite(t, path, func(data []byte) []byte { return data })
	touched := open(t, path)
	defer touched.close(t)
	if touched.retired.shelf == nil {
		t.Error("a file whose lines are the same has lost its checkpoint")
	}
}

func TestAllOfTheStateCanBeStored(t *testing.T) {
	if _, err := format().Layout(); err != nil {
		t.Fatal(err)
	}
}

// FuzzDecode gets past the checksum, as only a fault of our own could.
func FuzzDecode(f *testing.F) {
	file, err := journal.OpenFile(aged(f, 3))
	must(f, err)
	data := shelf.Of(file).ReadState(ctx)
	must(f, file.Close())
	f.Add(data[len(version()) : len(data)-4])
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := decode(data); err == nil {
			t.Fatal("it needs no version or checksum")
		}
		if s, err := decode(withChecksum(slices.Concat(version(), data))); err == nil {
			_, err = encode(s)
			must(t, err)
		}
	})
}
