//go:build unix

package ptytest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/testkit/terminal"
)

func (u *user) fileHas(name, want string) {
	u.t.Helper()
	if got := testkit.ReadFile(u.t, filepath.Join(u.dir, name)); got != want {
		u.t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

// conversationIs waits for a request that holds just these messages after the system's.
func (u *user) conversationIs(want ...string) {
	u.t.Helper()
	var got []string
	for _, m := range u.model.Next().Chat().Messages[1:] {
		if isTurnNote(m) {
			m.Content.Text = "(note)"
		}
		got = append(got, m.Content.Text)
	}
	if !slices.Equal(got, want) {
		u.t.Fatalf("the conversation is %q, want %q", got, want)
	}
}

func TestRewindUndoesEditsAlsoAfterReopening(t *testing.T) {
	const original = "\ufeffone\r\ntwo\nthree"
	u := startNarrow(t)
	for _, name := range []string{"notes.txt", "mine.txt", "late.txt"} {
		u.write(name, original)
	}
	u.ask("first").Finish("Hello.")
	u.idle()
	u.ask("second").Call("edit", `{"path": "notes.txt", "edits": [{"oldText": "two", "newText": "2"}]}`)
	for _, name := range []string{"./notes.txt", "new.txt", "mine.txt", "late.txt"} {
		u.modelGets().Call("write", `{"path": "`+name+`", "content": "written\n"}`)
	}
	u.modelGets().Bash("echo kept > made.txt")
	u.modelGets().Finish("All done.")
	u.Sees("All done.", "enter send ctrl+j")
	u.Press(ctrl('d'))
	u.Exits(0)

	u.write("mine.txt", "my own work")
	u.start("--continue").Sees("All done.")
	u.Press("/rewind", enter)
	u.inView("▸ second 5 edits since", "first")
	u.Press(enter)
	u.Sees("restore notes.txt", "remove new.txt", "leave mine.txt: it has changed in another way", "restore late.txt",
		"The effects of commands stay.", "undo the edits to 3 files")
	u.write("late.txt", "changed while the question stood")
	u.Press(down, enter)
	u.Sees("undid the edits to 2 files", "Left mine.txt", "Left late.txt")
	u.editorHas("second")
	u.fileHas("notes.txt", original)
	u.fileHas("mine.txt", "my own work")
	u.fileHas("late.txt", "changed while the question stood")
	u.fileHas("made.txt", "kept\n")
	if _, err := os.Stat(filepath.Join(u.dir, "new.txt")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("new.txt is still there (%v)", err)
	}
	u.Press(" try", enter)
	u.conversationIs("first", "Hello.", "second try")

	// The session that was left still believes in its edits.
	u.Sees("esc stop")
	u.Press(ctrl('c'))
	u.Sees("Stopped.", "enter send ctrl+j")
	u.Press("/resume", enter, enter)
	u.Sees("Another session", "has undone")
	u.Press("go on", enter)
	messages := u.model.Next().Chat().Messages
	if note := messages[len(messages)-2].Content.Text; !terminal.InOrder(note, "undone", "notes.txt", "new.txt") || strings.Contains(note, "late.txt") {
		t.Errorf("the old session is told %q", note)
	}
}

func TestEscTwiceRewindsAndMayKeepTheFiles(t *testing.T) {
	each(t, map[string]string{"apart": esc + esc, "in a hurry": "\x1b\x1b"}, func(t *testing.T, keys string) {
		u := start(t, "--no-session")
		u.ask("first").Call("write", `{"path": "notes.txt", "content": "written"}`)
		u.modelGets().Finish("All done.")
		u.Sees("All done.", "enter send ctrl+j")
		u.Press(keys)
		u.inView("Go back to before", "▸ first")
		u.Press(enter, enter)
		u.Sees("Went back. No file was changed. The effects of commands stay.")
		u.fileHas("notes.txt", "written")
		u.Press(enter)
		u.conversationIs("first")
	})
}

func TestRewindUndoesAWriteThatWentOnAsAJob(t *testing.T) {
	u, reply := startBusy(t, "--ask", "write")
	reply.Call("write", `{"path": "notes.txt", "content": "written"}`)
	u.isAsked("+1 written")
	u.Press("why?", ctrl('s'))
	u.modelGets("why?").Finish("Because.")
	u.Sees("Because.")
	u.Press(tab, down, enter)
	u.model.Next().Finish("All done.")
	u.Sees("All done.", "enter send ctrl+j")
	u.Press("/rewind", enter, down, enter, down, enter)
	u.Sees("undid the edits to 1 file")
	u.fileHas("notes.txt", "one\ntwo\nthree\n")
}
