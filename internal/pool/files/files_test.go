package files

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/wire"
)

func TestAListingHasEachIDAndMetaAsTheyWereStored(t *testing.T) {
	s := New(t.TempDir(), Owner{})
	list := func() (text string) {
		sessions, err := s.List(t.Context(), wire.Page{})
		testkit.Must(t, err)
		for _, d := range sessions {
			text += fmt.Sprintf("%s=%s ", d.ID, string(d.Meta))
		}
		return text
	}
	testkit.WriteFile(t, s.Path("a:b"), "") // as while it is being created
	if got := list(); got != "" {
		t.Errorf("listed %s", got)
	}
	long := `"instructions":"` + strings.Repeat("x", wire.MaxSpec-100) + `"`
	for id, spec := range map[string]string{"a-b": `{"meta":1}`, "a.b": `{"meta":2,` + long + `}`, "a:b": `{` + long + `, "meta": 3}`, "c": `{}`} {
		records, err := transcript.FirstRecords(id, "/work", jsonx.Raw(spec))
		testkit.Must(t, err)
		testkit.WriteFile(t, s.Path(id), string(bytes.Join(records, []byte("\n")))+"\n")
	}
	for range 2 {
		if got := list(); got != "a-b=1 a.b=2 a:b=3 c= " {
			t.Errorf("listed %s", got)
		}
	}
}

func TestChildrenThatACrashHasLeftAreNoNewSessions(t *testing.T) {
	s := New(t.TempDir(), Owner{})
	for _, create := range []bool{false, true} {
		testkit.WriteFile(t, s.Path("a~00000000000a"), "{}\n")
		if claim, err := s.Claim(t.Context(), "a", create); err == nil {
			testkit.Must(t, claim.Journal.Close())
		}
		if kept := s.hasChildren("a"); kept == create { // a mere look destroys nothing
			t.Errorf("after a claim with create %v, kept is %v", create, kept)
		}
	}
}
