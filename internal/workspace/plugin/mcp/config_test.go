package mcp

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/midturn/midturn/internal/base/secret"
)

func read(t *testing.T, text string) ([]entry, []error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "mcp.json")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	r := Options{Path: path}.roster()
	return r.used, r.problems
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	const clean = "{\n\"mcpServers\": {\n\"a\": {\"command\": \"run\", \"env\": {\"Port\": \"80\"}}\n}\n}\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{
		clean, utf16, "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		`{"$schema":"x", /* mine */ "MCPServers":{"a":{"Command":" run ","Env":{"Port":80},"type":"STDIO",},}} // end`,
		`{"servers":{"a":{"command":"run","env":{"Port":"80"}},"b":{"enabled":false},"c":{"url":"x","disabled":true}}}`,
	} {
		if entries, problems := read(t, text); problems != nil || len(entries) != 1 || entries[0].Command != "run" || entries[0].Env["Port"] != "80" {
			t.Errorf("%q: got %+v, %v", text, entries, problems)
		}
	}
	for _, text := range []string{"", "{}", `{"mcpServers":{}}`} {
		if entries, problems := read(t, text); entries != nil || problems != nil {
			t.Errorf("%q: got %+v, %v", text, entries, problems)
		}
	}
}

func TestFaultsAreNamedWithoutTheirValues(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":{"command":"x"}}`:                                `inside {"mcpServers"`,
		`{"mcpServers":{"a":{"env":{"K":"C:\secret"}}}}`:       "each backslash",
		`{"mcpServers":{"a":{"env":{"K":secret}}}}`:            "double quotes",
		`{"mcpServers":[]}`:                                    "must be an object",
		`{"mcpServers":{"a":{"command":"x"}}`:                  "line 2",
		`{"mcpServers":{"a-b":{"url":"x"},"a_b":{"url":"x"}}}`: "rename it",
	} {
		_, problems := read(t, text)
		holds(t, fmt.Sprint(problems), "mcp.json", want)
		if strings.Contains(fmt.Sprint(problems), "secret") {
			t.Errorf("%s: %v", text, problems)
		}
	}
	for text, want := range map[string]string{
		`"secret"`:                               "must be an object",
		`{}`:                                     `either a "command" or a "url"`,
		`{"type":"sse","url":"x"}`:               "SSE",
		`{"type":"http","command":"x"}`:          `"http" with a "url"`,
		`{"command":"x","args":"--key secret"}`:  `"args" must be a list`,
		`{"url":"x","headers":{"K":["secret"]}}`: `"headers" must be an object`,
		`{"url":"x","timeout":"30"}`:             "number of seconds",
		`{"url":"x","auth":{"provider":"p"}}`:    `"auth" is not supported`,
	} {
		entries, problems := read(t, `{"mcpServers":{"bad":`+text+`,"good":{"url":"x"}}}`)
		holds(t, fmt.Sprint(problems), `"bad"`, want)
		if len(entries) != 1 || strings.Contains(fmt.Sprint(problems), "secret") {
			t.Errorf("%s: got %+v, %v", text, entries, problems)
		}
	}
}

func TestValues(t *testing.T) {
	t.Setenv("KEY", "hunter2")
	cases := map[scalar]string{
		"Bearer $KEY": "Bearer hunter2", "${KEY}x": "hunter2x", "${env:KEY}": "hunter2", "${NOT_SET_X:-usual}": "usual", "$$KEY $! $5 $": "$KEY ! $5 $",
		"ab${cd": "ab${cd", "ab${}cd": "ab${}cd", "ab${5}": "ab${5}",
	}
	if runtime.GOOS != "windows" {
		cases["!echo Bearer $KEY"] = "Bearer hunter2"
	}
	for written, want := range cases {
		r := &resolver{Options: Options{Secrets: new(secret.Set)}}
		got, err := r.values(t.Context(), map[string]scalar{"K": written}, false)
		if err != nil || got["K"] != want || r.own.Hide(want) != "[hidden]" {
			t.Errorf("%s: got %q, %v", written, got, err)
		}
	}
}

func TestAKeyThatDoesNothingIsNamed(t *testing.T) {
	entries, problems := read(t, `{"$schema":"x","imports":["a"],"mcpServers":{
		"a":{"httpUrl":"x","description":"d","autoApprove":[],"excludeTool":["secret"],"exposure":"hiden"},
		"off":{"url":"x","disabled":true,"other":1}}}`)
	holds(t, fmt.Sprint(problems), `"imports"`, `did you mean "excludeTools"?`, `"hiden" hides nothing`)
	if len(entries) != 1 || len(problems) != 3 || strings.Contains(fmt.Sprint(problems), "secret") {
		t.Errorf("got %+v, %v", entries, problems)
	}
}

func TestVariablesInArguments(t *testing.T) {
	t.Setenv("A", "1")
	t.Setenv("EMPTY", "")
	t.Setenv("_", "/bin/midturn")
	for _, c := range []struct{ entry, want, unset string }{
		{`"args":["$A","${A}x","${env:A}","${NO:-d}","${EMPTY:-d}${EMPTY}","${workspaceFolder}/x"]`, "1|1x|1|d|d|/work/x", ""},
		{`"args":["pa$$word$!","^a$","$NO","$_","${a.b}"]`, "pa$$word$!|^a$|$NO|$_|${a.b}", ""},
		{`"args":["${NO}","${env:NO}","${input:key}"]`, "${NO}|${env:NO}|${input:key}", "${NO} ${env:NO} ${input:key}"},
		{`"args":["--header","Key:${OWN}"],"env":{"OWN":"x"}`, "--header|Key:${OWN}", ""},
		{`"args":["-c","$A"]`, "-c|1", ""},
		{`"args":["run","/bin/bash","-lc","$A ${NO:-d} ${NO} ${A} ${env:A} ${workspaceFolder}","$A"]`, "run|/bin/bash|-lc|$A ${NO:-d} ${NO} 1 1 /work|1", ""},
	} {
		entries, problems := read(t, `{"mcpServers":{"a":{"command":"x",`+c.entry+`}}}`)
		line := entries[0].commandLine(variables{"/work", func(string, string) {}})
		if got := strings.Join(line.args, "|"); got != c.want || strings.Join(line.unset, " ") != c.unset || (problems != nil) != (c.unset != "") {
			t.Errorf("%s: got %s, with %q unset and %v", c.entry, got, line.unset, problems)
		}
	}
	given := Given{Name: "editor", Command: "x", Args: []string{"~/a", "${A}", "${NO}", "${workspaceFolder}"}}
	r := Options{Given: []Given{given}}.roster()
	if got := r.used[0].commandLine(variables{}).args; !slices.Equal(got, given.Args) || r.problems != nil {
		t.Errorf("an editor's arguments became %q, with %v", got, r.problems)
	}
}

func TestAFoldersNameDoesNotRunInAScript(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the script is written for sh")
	}
	o := options(t, `{"command":"sh","args":["-c","cd \"${workspaceFolder}\""]}`)
	o.Dir = filepath.Join(o.Dir, "$(touch ran)")
	check(t, os.Mkdir(o.Dir, 0o700))
	_, notices := visit(t, start(t, o), 1)
	if _, err := os.Stat(filepath.Join(o.Dir, "ran")); err == nil {
		t.Error("the name was run")
	}
	holds(t, strings.Join(notices, ""), "would read the working folder's name as code")
}
