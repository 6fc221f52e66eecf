package tools

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/tool"
)

// changed writes a file as the user, and then as the tool.
func changed(t *testing.T, w Place, before, content string) Revision {
	t.Helper()
	if err := os.WriteFile(filepath.Join(w.Dir, "f"), []byte(before), 0o600); err != nil {
		t.Fatal(err)
	}
	result, err := w.write(t.Context(), writeArgs{"f", content}, tool.Call{})
	if err != nil {
		t.Fatal(err)
	}
	return *RevisionIn(result.Details)
}

func TestUndoGivesBackEveryByte(t *testing.T) {
	for _, before := range []string{"", "a\r\nb\nc", "\ufeffé\n", "caf\xe9\nb\n", "\xff\xfea\x00\n\x00", strings.Repeat("a\nb\n", 500)} {
		w := Place{Dir: t.TempDir()}
		changes := []Revision{changed(t, w, before, "b\nnew\n")}
		if err := PlanUndo(w.Dir, changes)[0].Apply(); err != nil {
			t.Errorf("%.20q: %v", before, err)
		}
		if got, _ := os.ReadFile(filepath.Join(w.Dir, "f")); !bytes.Equal(got, []byte(before)) {
			t.Errorf("%.20q came back as %.20q", before, got)
		}
		if again := PlanUndo(w.Dir, changes); again != nil {
			t.Errorf("%.20q: there is still something to undo: %v", before, again)
		}
	}
}

func TestUndoLeavesAFileThatChangedBetweenTwoCalls(t *testing.T) {
	w := Place{Dir: t.TempDir()}
	u := PlanUndo(w.Dir, []Revision{changed(t, w, "one", "two"), changed(t, w, "two, and mine", "three")})[0]
	if err := u.Apply(); !errors.Is(u.Err, errChangedOtherwise) || !errors.Is(err, errChangedOtherwise) {
		t.Errorf("the plan says %v, and applying it %v", u.Err, err)
	}
}

func TestTheWayBackHoldsNoSecretAndIsBounded(t *testing.T) {
	const key = "sk-0123456789abcdefghij"
	w := Place{Dir: t.TempDir(), Secrets: new(secret.Set)}
	w.Secrets.Add(key)
	for _, before := range []string{"KEY=" + key + "\n", strings.Repeat("x", 2*maxPatchSize)} {
		c := changed(t, w, before, "KEY=sk-other\n")
		if err := PlanUndo(w.Dir, []Revision{c})[0].Err; c.Back != nil || !errors.Is(err, errNoWayBack) {
			t.Errorf("%.20q: %d pieces are kept, and the plan says %v", before, len(c.Back), err)
		}
	}
	beside := changed(t, w, key+"\nold\n", key+"\nnew\n")
	if err := PlanUndo(w.Dir, []Revision{beside})[0].Apply(); err != nil {
		t.Errorf("a change beside a secret: %v", err)
	}
}

func TestUndoDoesNotFollowALinkThatWasMadeSince(t *testing.T) {
	w := Place{Dir: t.TempDir()}
	other := filepath.Join(t.TempDir(), "other")
	change := changed(t, w, "planted", "the user's")
	own := filepath.Join(w.Dir, "f")
	if err := errors.Join(os.WriteFile(other, []byte("the user's"), 0o600), os.Remove(own)); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(other, own); err != nil {
		t.Skip(err)
	}
	u := PlanUndo(w.Dir, []Revision{change})[0]
	err := u.Apply()
	if got, _ := os.ReadFile(other); string(got) != "the user's" || !errors.Is(u.Err, errChangedOtherwise) || err == nil {
		t.Errorf("the other file holds %q; the plan says %v, and applying it %v", got, u.Err, err)
	}
}
