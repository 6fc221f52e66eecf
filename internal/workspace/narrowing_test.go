package workspace

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

// request launches on the desk's session with other options, and returns the request of one prompt, and the warnings.
func (d desk) request(change func(*Options)) (_ *llm.Request, warnings string) {
	o := d.options
	o.Warn = func(line string) { warnings += line + "\n" }
	change(&o)
	w, err := Load(o)
	check(d.T, err)
	file, err := journal.OpenFile(d.path)
	check(d.T, err)
	model := llmtest.Script(llmtest.Say("done"))
	s, err := w.Open(d.Context(), Opening{Model: model, Journal: file, Closed: w.Close})
	check(d.T, err)
	_, err = s.Prompt(d.Context(), midturn.Input{Text: "task"})
	check(d.T, err)
	check(d.T, s.Close())
	return model.Requests()[0], warnings
}

func toolsOf(req *llm.Request) string {
	var names []string
	for _, spec := range req.Tools {
		names = append(names, spec.Name)
	}
	return strings.Join(names, " ")
}

func TestASessionStaysNarrowedUntilItIsWidened(t *testing.T) {
	const all = "read bash edit write mcp__s__t agent job"
	plain := func(*Options) {}
	for flag, c := range map[string]struct {
		narrow       func(*Options)
		left, adding string
	}{
		"--tools 'read,grep'":       {func(o *Options) { o.Tools = []string{"read", "grep"} }, "read grep mcp__s__t", "read grep ls mcp__s__t"},
		"--no-tools":                {func(o *Options) { o.NoTools = true }, "", "ls mcp__s__t"},
		"--exclude-tools 'bash,w*'": {func(o *Options) { o.ExcludeTools = []string{"bash", "w*"} }, "read edit mcp__s__t agent", "read edit ls mcp__s__t agent"},
		"--exclude-tools 'mcp__*'":  {func(o *Options) { o.NoMCP = true }, "read bash edit write agent job", "read bash edit write ls agent job"},
	} {
		t.Run(flag, func(t *testing.T) {
			d := newDesk(t)
			serve(t, d.options, `{"type":"object"}`, func(string) string { return "" })
			first, _ := d.request(c.narrow)
			again, warnings := d.request(plain)
			if toolsOf(first) != c.left || toolsOf(again) != c.left || again.System != first.System || !strings.Contains(warnings, "keeps "+flag+" from") {
				t.Errorf("the tools are %q and then %q, with the warnings %q", toolsOf(first), toolsOf(again), warnings)
			}
			if req, _ := d.request(func(o *Options) { o.Tools = []string{"+ls"} }); toolsOf(req) != c.adding {
				t.Errorf("with one more, the tools are %q", toolsOf(req))
			}
			for _, change := range []func(*Options){func(o *Options) { o.Widen = true }, plain} {
				if req, warnings := d.request(change); toolsOf(req) != all || warnings != "" {
					t.Errorf("once widened, the tools are %q, with the warnings %q", toolsOf(req), warnings)
				}
			}
		})
	}
}

func TestTheWarningNamesWhatWasStored(t *testing.T) {
	d := newDesk(t)
	d.request(func(o *Options) { o.Tools, o.NoExtensions = []string{}, true })
	_, warnings := d.request(func(o *Options) { o.Tools = []string{"+grep"} })
	if !strings.Contains(warnings, "keeps --no-builtin-tools --exclude-tools 'mcp__*' from") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestASessionKeepsTheRulesOfEachLaunch(t *testing.T) {
	d := newDesk(t)
	d.request(func(o *Options) { o.Ask = []string{"write"} })
	d.request(func(o *Options) { o.Ask = []string{"read"} })
	s := d.open(llmtest.Reply{Calls: []llm.Call{writeF, use("read", `{"path":"other"}`)}})
	begin(t, s)
	testkit.Eventually(t, "both asks", func() bool { return s.State().Waiting })
	if calls := s.Calls(); len(calls) != 2 || calls[0].Ask == nil || calls[1].Ask == nil {
		t.Errorf("the calls are %+v", calls)
	}
}

func TestASessionsFileAddsNoToolThatActs(t *testing.T) {
	d := newDesk(t)
	d.request(func(o *Options) { o.Tools = []string{"read", "bash", "find"} })
	testkit.WriteFile(t, filepath.Join(d.options.AgentDir, "settings.json"), `{"defaultTools":["-bash"]}`)
	if req, _ := d.request(func(*Options) {}); toolsOf(req) != "read find" {
		t.Errorf("the tools are %q", toolsOf(req))
	}
}

func TestAStoredToolGivesWayToAnExtensionsOfItsName(t *testing.T) {
	d := newDesk(t)
	d.request(func(o *Options) { o.Tools = []string{"read", "grep"} })
	own := tool.Func("grep", "Its own.", func(context.Context, struct{}) (string, error) { return "", nil })
	req, _ := d.request(func(o *Options) { o.Extensions = []midturn.Extension{{Name: "search", Tools: []tool.Tool{own}}} })
	if toolsOf(req) != "read grep" || req.Tools[1].Description != "Its own." {
		t.Errorf("the tools are %+v", req.Tools)
	}
}

func TestNarrowingAloneMakesNoFile(t *testing.T) {
	d := newDesk(t)
	d.options.NoTools = true
	check(t, d.open().Close())
	if stored, _ := os.ReadFile(d.path); len(stored) > 0 {
		t.Errorf("the file holds %s", stored)
	}
}
