package workspace

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
)

// desk is a folder with a file f, which a user and a model both work on. Each reply comes in a process of its own, as it were.
type desk struct {
	*testing.T
	options Options
	path    string // of the session
}

func newDesk(t *testing.T) desk {
	return desk{t, folders(t), filepath.Join(t.TempDir(), "session.jsonl")}
}

func (d desk) save(text string) { testkit.WriteFile(d, filepath.Join(d.options.Dir, "f"), text) }

func (d desk) holds(want string) {
	d.Helper()
	if got := testkit.ReadFile(d, filepath.Join(d.options.Dir, "f")); got != want {
		d.Errorf("the file holds %q, want %q", got, want)
	}
}

func (d desk) open(replies ...llmtest.Reply) *midturn.Session {
	w, err := Load(d.options)
	check(d.T, err)
	file, err := journal.OpenFile(d.path)
	check(d.T, err)
	s, err := w.Open(d.Context(), Opening{Model: llmtest.Script(replies...), Journal: file, Closed: w.Close})
	check(d.T, err)
	d.Cleanup(func() { check(d.T, s.Close()) })
	return s.Session
}

// reply has the model make these calls in one reply, and expects want in the last result.
func (d desk) reply(want string, calls ...llm.Call) {
	d.Helper()
	s := d.open(llmtest.Reply{Calls: calls}, llmtest.Say("done"))
	begin(d.T, s)
	wantLastResult(d.T, s, want)
	check(d.T, s.Close())
}

func use(tool, arguments string) llm.Call { return llm.Call{Name: tool, Arguments: []byte(arguments)} }

var (
	readF  = use("read", `{"path":"f"}`)
	writeF = use("write", `{"path":"./f","content":"the model's"}`)
	editF  = use("edit", `{"path":"f","edits":[{"oldText":"a","newText":"A"}]}`)
)

func TestAWriteSparesWhatTheModelHasNotSeen(t *testing.T) {
	const changed = "a\nb\nthe user's\n"
	for name, c := range map[string]struct {
		between func(d desk)
		beside  []llm.Call
		left    string
	}{
		"at once":                 {between: func(desk) {}},
		"after a refusal":         {between: func(d desk) { d.reply("has changed", writeF) }},
		"beside a read":           {between: func(desk) {}, beside: []llm.Call{readF}},
		"beside two reads":        {between: func(desk) {}, beside: []llm.Call{readF, readF}},
		"after reading the start": {between: func(d desk) { d.reply("a", use("read", `{"path":"f","limit":2}`)) }},
		"after reading the end":   {between: func(d desk) { d.reply("user", use("read", `{"path":"f","offset":2}`)) }},
		"after an edit":           {between: func(d desk) { d.reply("also changed", editF) }, left: "A\nb\nthe user's\n"},
		"after a compaction": {between: func(d desk) {
			s := d.open(llmtest.Say("notes"))
			s.SetCompaction(midturn.Compaction{KeepRecentTokens: 1})
			_, err := s.Compact(d.Context(), "")
			check(d.T, cmp.Or(err, s.Close()))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.save("a\nb\n")
			d.reply("a\nb", readF)
			d.save(changed)
			c.between(d)
			d.reply("f was not written: it ha", append(c.beside, writeF)...)
			d.holds(cmp.Or(c.left, changed))

			d.reply("user", use("read", `{"path":"f","limit":1}`), use("read", `{"path":"f","offset":2}`))
			d.reply("Wrote", writeF)
		})
	}
}

func TestTheModelsOwnChangesNeedNoRead(t *testing.T) {
	d := newDesk(t)
	d.reply("Wrote", use("write", `{"path":"f","content":"a"}`), editF, writeF)
	check(t, os.Symlink("f", filepath.Join(d.options.Dir, "link")))
	d.reply("Wrote", use("write", `{"path":"link","content":"by another name"}`))
	d.reply("Wrote", writeF)
	check(t, os.Remove(filepath.Join(d.options.Dir, "f")))
	d.reply("Wrote", writeF)
	if stored := testkit.ReadFile(t, d.path); strings.Contains(stored, "not read") || strings.Contains(stored, "not written") {
		t.Errorf("a write was remarked on:\n%s", stored)
	}
}

func TestReplacingAFileThatWasNeverReadSaysSo(t *testing.T) {
	for _, calls := range [][]llm.Call{{writeF}, {editF, writeF}} {
		d := newDesk(t)
		d.save("a")
		d.reply("you had not read", calls...)
	}
}

func TestAnApprovalHoldsForTheDiffThatItShowed(t *testing.T) {
	for _, c := range []struct{ before, meanwhile, told, after string }{
		{"old", "the user's", "changed while the call waited", "the user's"},
		{"", "the user's", "changed while the call waited", "the user's"},
		{"old", "old", "Wrote", "the model's"},
	} {
		d := newDesk(t)
		d.options.Ask = []string{"write"}
		if c.before != "" {
			d.save(c.before)
		}
		s := d.open(llmtest.Reply{Calls: []llm.Call{writeF}})
		begin(t, s)
		testkit.Eventually(t, "the ask", func() bool { return s.State().Waiting })
		check(t, s.Close())

		d.save(c.meanwhile)
		s = d.open(llmtest.Say("done"))
		_, err := s.Allow(t.Context(), s.Calls()[0].Call.ID)
		check(t, err)
		wantLastResult(t, s, c.told)
		d.holds(c.after)
	}
}

func TestAWriteSparesAChangeSinceACommandShowedTheFile(t *testing.T) {
	d := newDesk(t)
	path := testkit.WriteFile(t, filepath.Join(d.options.Dir, "notes.md"), "one")
	write := use("write", `{"path":"notes.md","content":"the model's"}`)
	d.reply("one", use("bash", `{"command":"cat notes.md; echo made >made.txt"}`))
	testkit.WriteFile(t, path, "the user's")
	check(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Second))) // whatever the file system's clock
	d.reply("notes.md was not written", write)
	d.reply("had not read", use("write", `{"path":"made.txt","content":"the model's"}`))
	d.reply("the user's", use("read", `{"path":"notes.md"}`))
	d.reply("Wrote", write)
}

func TestNoCallPutsTheMarkerInASecretsPlace(t *testing.T) {
	const key, marked = "sk-0123456789abcdefghijklmn", `"KEY=` + secret.Marker + `"`
	d := newDesk(t)
	d.options.Secrets, d.options.Tools = []string{key}, []string{"+grep"}
	serve(t, d.options, `{"type":"object"}`, func(string) string { return "it ran" })
	d.save("KEY=" + key + "\n# shown as " + secret.Marker + "\n")
	for _, call := range []llm.Call{
		use("write", `{"path":"new","content":`+marked+`}`),
		use("write", `{"path":"f","content":`+marked+`}`),
		use("bash", `{"command":"echo 'KEY=\u005bhidden secret]' >new"}`),
		use("bash", `{"command":"sed -i 's/^KEY=.*/KEY=\\[hidden secret\\]/' f"}`),
		use("mcp__s__t", `{"file":{"text":`+marked+`}}`),
	} {
		d.reply("would take its place", call)
	}
	d.reply("f:1:", use("grep", `{"pattern":`+marked+`,"literal":true}`))
	d.reply("Made 1", use("edit", `{"path":"f","edits":[{"oldText":"shown as","newText":"it reads"}]}`))
}
