package tools

import (
	"os"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/llm"
)

func TestAPreviewShowsTheDiffAndChangesNothing(t *testing.T) {
	const key = "sk-0123456789abcdefghijklmn"
	p := newProject(t, map[string]string{"f": key + "\nold\n"})
	o := Place{Dir: p.dir, Secrets: new(secret.Set)}
	o.Secrets.Add(key)
	for _, c := range []struct{ tool, arguments, diff, err string }{
		{"edit", `{"path":"f","oldText":"old","newText":"new"}`, " 1 " + secret.Marker + "\n-2 old\n+2 new", ""},
		{"write", `{"path":"f","content":""}`, "-1 " + secret.Marker + "\n-2 old", ""},
		{"write", `{"path":"d/new","content":"a\n"}`, "+1 a", ""},
		{"bash", `{"command":"ls"}`, "", ""},
		{"edit", `{"path":"g","oldText":"a","newText":"b"}`, "", "does not exist"},
		{"write", `{"path":".","content":""}`, "", "is a directory"},
		{"write", `{"path":"f","content":"` + strings.Repeat("a", maxPatchSize) + `"}`, "", "larger than 1 MB"},
	} {
		diff, err := o.Preview(llm.Call{Name: c.tool, Arguments: []byte(c.arguments)})
		if diff != c.diff || (err == nil) != (c.err == "") || err != nil && !strings.Contains(err.Error(), c.err) {
			t.Errorf("%s %.60s: got %q, %v", c.tool, c.arguments, diff, err)
		}
	}
	if files, _ := os.ReadDir(p.dir); len(files) != 1 || p.content("f") != key+"\nold\n" {
		t.Error("a preview changed the folder")
	}
}
