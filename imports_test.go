package midturn_test

import (
	"cmp"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/midturn/midturn"

// layers are the packages of ARCHITECTURE.md, from the top. A package may import
// those of a lower line; one that is not named belongs to the folder above it.
var layers = []string{
	"cmd coding examples scripts",
	"internal/tui internal/rpc internal/print internal/serve internal/local internal/demo",
	"internal/client",
	"internal/api",
	"internal/commands",
	"internal/app",
	"internal/agent",
	"internal/extension internal/mcp",
	"internal/wire",
	".",
	"internal/guest internal/models internal/prompts internal/sessions",
	"internal/tools internal/transcript llm/openai llm/anthropic llm/gemini llm/llmtest internal/provider/providertest",
	"internal/config internal/shell internal/provider internal/loop internal/compact internal/pijson",
	"journal tool internal/llmx",
	"llm internal/inbox internal/jsonx internal/memo internal/order internal/secret internal/textx internal/contract internal/llamatest",
}

// place returns the entry of layers that a package belongs to, and its line.
func place(t *testing.T, importPath string) (entry string, line int) {
	entry = cmp.Or(strings.TrimPrefix(strings.TrimPrefix(importPath, module), "/"), ".")
	for {
		if line = slices.IndexFunc(layers, func(layer string) bool { return slices.Contains(strings.Fields(layer), entry) }); line >= 0 {
			return entry, line
		}
		if entry = path.Dir(entry); entry == "." {
			t.Fatalf("%s has no layer: give it one, here and in ARCHITECTURE.md", importPath)
		}
	}
}

func goList(t *testing.T, args ...string) string {
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	return string(out)
}

func TestImportsPointDown(t *testing.T) {
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		paths := strings.Fields(line)
		from, fromLine := place(t, paths[0])
		for _, imported := range paths[1:] {
			if !strings.HasPrefix(imported, module) {
				continue
			}
			if to, toLine := place(t, imported); toLine <= fromLine && to != from {
				t.Errorf("%s imports %s, which is not below it", paths[0], imported)
			}
		}
	}
}

func TestTheCoreNeedsNoTerminalOrServerCode(t *testing.T) {
	for dependency := range strings.FieldsSeq(goList(t, "-deps", ".")) {
		if dependency == "net/http" || dependency == "os/exec" || strings.Contains(dependency, "charm") {
			t.Errorf("the root package depends on %s", dependency)
		}
	}
}

func TestTheInboxIsPure(t *testing.T) {
	if got := strings.TrimSpace(goList(t, "-f", "{{.Imports}}", "./internal/inbox")); got != "[errors slices]" {
		t.Errorf("the inbox imports %s, and must have no lock, clock or I/O", got)
	}
}
