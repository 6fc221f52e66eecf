//go:build unix

package program

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm/llmtest"
)

const shellScript = `#!/bin/sh
read -r hello
if [ -f "$0" ]; then
  echo '{"type":"response","id":"1","success":true,"data":{"protocol":1,"commands":[{"name":"NAME"}]}}'
fi
cat >/dev/null
`

func script(command string) string { return strings.Replace(shellScript, "NAME", command, 1) }

func savedForms(text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string]string{"clean": text, "CRLF": crlf, "BOM": "\uFEFF" + text, "BOM and CRLF": "\uFEFF" + crlf, "blank first line": "\n" + text}
}

func TestShellScriptsAsPeopleSaveThem(t *testing.T) {
	forms := savedForms(script("hi"))
	forms["UTF-16"], _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(forms["CRLF"])
	forms["env -S"] = strings.Replace(forms["CRLF"], "/bin/sh", " /usr/bin/env -S sh -e", 1)
	for name, text := range forms {
		t.Run(name, func(t *testing.T) {
			o := fakeOptions(t, "")
			o.Paths = []string{filepath.Base(write(t, o.Dir, "my script", text, 0o644))}
			if got := start(t, o).Commands(); len(got) != 1 {
				t.Errorf("the commands are %v", got)
			}
		})
	}
}

func TestFolderNamesWhatItCannotRun(t *testing.T) {
	o := fakeOptions(t, "")
	o.Folder = t.TempDir()
	for name, text := range map[string]string{
		"b.sh": script("b"), "a.sh": script("a"), "a.sh~": script("old"), "_helper.py": "", "README.md": "", ".DS_Store": "\x00",
		"pi.ts": "export default", "package/index.ts": "", "crash": "#!/bin/sh\necho oops >&2", "lost": "#!/usr/bin/env no-such-language",
	} {
		write(t, o.Folder, name, text, 0o755)
	}
	write(t, o.Folder, "binary", "\x7fELF\x00", 0o644)
	o.Paths = []string{filepath.Join(o.Folder, "b.sh")}
	var warnings []string
	o.Warn = func(line string) { warnings = append(warnings, line) }
	if got := start(t, o).Commands(); len(got) != 2 || got[0].Name != "b" || got[1].Name != "a" {
		t.Errorf("the commands are %v", got)
	}
	if len(warnings) != 4 {
		t.Fatalf("the warnings are %q", warnings)
	}
	holds(t, strings.Join(warnings, "\n"), "chmod +x", `"no-such-language", which was not found`, "left out package, pi.ts: ", "its last output: oops")

	for name, want := range map[string]string{"pi.ts": "TypeScript", "absent": "no such file"} {
		o.Paths = []string{filepath.Join(o.Folder, name)}
		_, err := Start(o)
		holds(t, fmt.Sprint(err), name, want)
	}
}

func TestCloseEndsAStubbornProcessAndItsChildren(t *testing.T) {
	if _, err := os.Stat("/proc/self/stat"); err != nil {
		t.Skip("there is no /proc")
	}
	h := start(t, fakeOptions(t, fullManifest))
	r := open(t, h, "")
	r.prompt("/do spawn ; data null ; freeze")
	pids := strings.Fields(r.notice("pids").Text)[1:]
	r.notice("frozen")
	h.Close()
	for _, pid := range pids {
		if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil && !strings.Contains(string(stat), ") Z ") {
			t.Errorf("still running: %s", stat)
		}
	}
}

func TestPythonExample(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("python3 is not installed")
	}
	source, err := os.ReadFile("../../../../examples/python-extension/notes.py")
	check(t, err)
	for name, text := range savedForms(string(source)) {
		t.Run(name, func(t *testing.T) {
			o := fakeOptions(t, "")
			o.Paths = []string{write(t, o.Dir, "notes.py", text, 0o644)}
			h := start(t, o)
			r := open(t, h, "", llmtest.Say("ok"), llmtest.Use("count_words", `{"text":"un café noir"}`))
			r.prompt("? why")
			holds(t, r.last().Text(), "Answer in one sentence: why")
			if got := r.prompt("note: café"); got.Disposition != midturn.Handled {
				t.Errorf("the note was %s", got.Disposition)
			}
			r.notice("noted")
			r.prompt("/notes")
			check(t, r.WaitIdle(t.Context()))
			holds(t, llmtest.Heard(r.model.Requests()[1])[0], "My notes:\ncafé")
			holds(t, r.last().Text(), "3")

			push := llmtest.Use("bash", `{"command":"git push --force"}`).Calls[0]
			guard := h.Extensions()[0]
			s, err := midturn.Open(t.Context(), midturn.Config{Model: r.model, Extensions: []midturn.Extension{guard}})
			check(t, err)
			defer s.Close()
			holds(t, fmt.Sprint(guard.BeforeCall(t.Context(), s, push)), "no force pushes")
		})
	}
}
