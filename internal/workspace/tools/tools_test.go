package tools

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/workspace/settings"
	"github.com/midturn/midturn/tool"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// project is a directory for the tools to work in.
type project struct {
	*testing.T
	dir string
}

func newProject(t *testing.T, files map[string]string) project {
	t.Helper()
	p := project{t, t.TempDir()}
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
		must(t, os.WriteFile(p.path(name), []byte(content), 0o644))
	}
	return p
}

func (p project) path(name string) string { return filepath.Join(p.dir, name) }

func (p project) content(name string) string {
	p.Helper()
	data, err := os.ReadFile(p.path(name))
	must(p.T, err)
	return string(data)
}

func (p project) tool(name string) tool.Tool {
	p.Helper()
	selected, err := Select(Place{Dir: p.dir}, []string{name})
	must(p.T, err)
	return selected[0]
}

func (p project) run(name, arguments string) (tool.Result, error) {
	return p.tool(name).Run(p.Context(), tool.Call{Arguments: []byte(arguments)})
}

func (p project) text(name, arguments string) string {
	p.Helper()
	result, err := p.run(name, arguments)
	if err != nil || result.IsError {
		p.Fatalf("%s %s: %v, %v", name, arguments, result, err)
	}
	return result.Content[0].Text
}

func (p project) want(name, arguments, want string) {
	p.Helper()
	if got := p.text(name, arguments); got != want {
		p.Errorf("%s %s:\n got %.300q\nwant %.300q", name, arguments, got, want)
	}
}

func (p project) wantError(name, arguments, cause string) {
	p.Helper()
	if _, err := p.run(name, arguments); err == nil || !strings.Contains(err.Error(), cause) {
		p.Errorf("%s %s: error %v, want one with %q", name, arguments, err, cause)
	}
}

func TestSelect(t *testing.T) {
	for _, c := range []struct {
		names []string
		want  string
	}{
		{nil, "read bash edit write"},
		{[]string{}, ""},
		{[]string{"ls", " Read", "ls", ""}, "ls read"},
		{[]string{"+grep", "-bash"}, "read edit write grep"},
		{[]string{"+ls", "read"}, "read ls"},
		{settings.BuiltinTools(), "read bash edit write grep find ls ask_user"},
	} {
		selected, err := Select(Place{}, c.names)
		var got []string
		for _, s := range selected {
			got = append(got, s.Spec().Name)
		}
		if err != nil || !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%q: got %q, %v", c.names, got, err)
		}
	}
	if _, err := Select(Place{}, []string{"-bsah"}); err == nil || !strings.Contains(err.Error(), `"bsah": the built-in tools are read, bash`) {
		t.Errorf("error = %v", err)
	}
}

func TestAnAskStaysOneWhenItsSecretIsHidden(t *testing.T) {
	const key = "sk-0123456789abcdefghijklmn"
	secrets := new(secret.Set)
	secrets.Add(key)
	ask, ok := errors.AsType[*asks.Ask](HideError(secrets, &asks.Ask{Kind: asks.Approval, Title: "send " + key}))
	if !ok || ask.Title != "send "+secret.Marker {
		t.Errorf("ask = %+v", ask)
	}
}

func TestCallsOnOneFileNameOneResource(t *testing.T) {
	p := newProject(t, map[string]string{"dir/old": ""})
	must(t, os.Symlink("dir", p.path("link")))
	resource := func(name, path string) string {
		return p.tool(name).(tool.Ordered).Resource([]byte(`{"path": "` + filepath.ToSlash(path) + `"}`))
	}
	want := resource("write", "dir/new/file")
	if !filepath.IsAbs(want) || want == resource("write", "dir/old") {
		t.Errorf("resource = %q", want)
	}
	for name, path := range map[string]string{"read": "./link/new/file", "edit": p.path("dir/new/file")} {
		if got := resource(name, path); got != want {
			t.Errorf("%s %s: got %q, want %q", name, path, got, want)
		}
	}
}

func TestCancelledCallsDoNothing(t *testing.T) {
	p := newProject(t, map[string]string{"f": "a"})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for name, arguments := range map[string]string{
		"read": `{"path": "f"}`, "grep": `{"pattern": "a"}`, "find": `{"pattern": "*"}`,
		"write": `{"path": "f", "content": "b"}`, "edit": `{"path": "f", "edits": [{"oldText": "a", "newText": "b"}]}`,
	} {
		if _, err := p.tool(name).Run(ctx, tool.Call{Arguments: []byte(arguments)}); err == nil || p.content("f") != "a" {
			t.Errorf("%s ran", name)
		}
	}
}

func TestWrite(t *testing.T) {
	p := newProject(t, nil)
	for _, content := range []string{"some", "rather longer", "short", ""} {
		p.text("write", `{"path": "a/b/c", "content": "`+content+`"}`)
		if got := p.content("a/b/c"); got != content {
			t.Errorf("got %q, want %q", got, content)
		}
	}
	p.wantError("write", `{"path": "a", "content": ""}`, "is a directory")
	p.wantError("write", `{"path": "new/", "content": ""}`, "names a directory")
	p.wantError("write", `{"path": "a/b/c"}`, "content")
}

func BenchmarkSelect(b *testing.B) {
	for b.Loop() {
		if _, err := Select(Place{Dir: "/"}, nil); err != nil {
			b.Fatal(err)
		}
	}
}
