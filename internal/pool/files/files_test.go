package files

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/journal"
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

func TestAListingReadsOnlyWhatIsNewOfARunUnderWay(t *testing.T) {
	s := New(t.TempDir(), Owner{})
	testkit.Must(t, s.Start(t.Context()))
	defer s.Close()
	claim, err := s.Claim(t.Context(), "a", true)
	testkit.Must(t, err)
	defer claim.Journal.Close()
	records, err := transcript.FirstRecords("a", "/", []byte("{}"))
	testkit.Must(t, err)
	op := func(fields string) []byte {
		return fmt.Appendf(nil, `{"type":"custom","id":"1","customType":"midturn","data":{"v":2,"sessionId":"a",%s}}`, fields)
	}
	count := 0
	list := func() string {
		sessions, err := s.List(t.Context(), wire.Page{Recent: true})
		testkit.Must(t, err)
		return fmt.Sprint(sessions[0].Waiting, sessions[0].Asks, " ", sessions[0].Stopped)
	}
	expect := func(want string, records ...[]byte) {
		t.Helper()
		testkit.Must(t, claim.Journal.Append(t.Context(), journal.AppendRequest{At: count, Records: records}))
		count += len(records)
		if got := list(); got != want {
			t.Fatalf("after %d records: got %q, want %q", count, got, want)
		}
	}
	input := op(`"op":"accept","inputId":"k","text":"x"`)
	expect("false false crashed", append(records, op(`"op":"start"`), input)...)
	short := testing.AllocsPerRun(1, func() { list() })
	expect("false false crashed", slices.Repeat([][]byte{input}, 1000)...)
	if long := testing.AllocsPerRun(1, func() { list() }); long > 2*short {
		t.Errorf("a short run takes %v allocations, and a long one %v", short, long)
	}
	expect("false true crashed", op(`"op":"asks","open":true`))
	expect("false true crashed", input)
	expect("false false crashed", op(`"op":"asks","open":true`), op(`"op":"asks"`))
	expect("true true ", op(`"op":"wait","waiting":true`))
	expect("false false done", op(`"op":"stop","reason":"done"`), input)
}
