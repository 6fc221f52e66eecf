package permissions

import (
	"path/filepath"
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/workspace/sandbox"
	"github.com/midturn/midturn/internal/workspace/toolname"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/internal/workspace/userfiles"
	"github.com/midturn/midturn/llm"
)

// action is a call as rules see it.
type action struct {
	tool string
	// wholeName is that of an MCP tool whose name ends in a hash, or else empty.
	wholeName string
	kind      tools.SubjectKind
	// subject is its command or its path, and is empty if its arguments do not fit the tool.
	subject string
	script  script
	// files returns what a command does to the files that it names. It looks at the disk, so only a rule for a path calls for it.
	files func() (_ []action, complete bool)
	// agent is the type that a call of that tool starts.
	agent string
	place place
	// sought is what a search singles out by its glob, or else the same as place.
	sought place
	// unclear says that some of what it would do could not be read.
	unclear bool
	// leaves says that it reaches outside the sandbox, for which a command has the model's reason.
	leaves bool
	reason string
	// sandbox is what its path was held against, or nil. Credential says that this hides the path.
	sandbox    *sandbox.Policy
	credential bool
	// unconfined says that someone counts on a sandbox which this system lacks.
	unconfined bool
}

func (a action) changes() bool { return tools.ChangesFile(a.tool) }

func (a action) leavesForFile() bool { return a.leaves && a.kind == tools.PathSubject }

func readAction(dir string, call llm.Call) action {
	a := action{tool: call.Name, kind: tools.KindOfSubject(call.Name)}
	if call.Name == tools.AgentName {
		a.agent = agentTypeOf(call)
	}
	if a.kind == tools.NoSubject {
		return a
	}
	subject, err := tools.Subject(dir, call)
	switch {
	case err != nil || a.kind == tools.PathSubject && len(subject) > maxPath:
		a.unclear = true
	case a.kind == tools.PathSubject:
		return pathAction(dir, call.Name, subject, globOf(call))
	default:
		return commandAction(dir, call.Name, subject)
	}
	return a
}

// commandAction is a call that runs a shell line in dir.
func commandAction(dir, tool, line string) action {
	script := readScript(line)
	return action{
		tool: tool, kind: tools.CommandSubject, subject: line, script: script, unclear: script.unclear,
		files: func() ([]action, bool) { return script.fileActions(dir) },
	}
}

// pathAction is a call of a file tool. The glob of a search is judged as if it were a name.
func pathAction(dir, tool, path, glob string) action {
	a := action{tool: tool, kind: tools.PathSubject, subject: path, place: locate(dir, path)}
	a.sought = a.place
	if glob != "" && !strings.HasPrefix(glob, "!") && len(glob) <= maxPath {
		a.sought = locate(dir, filepath.Clean(userfiles.Resolve(path, strings.TrimPrefix(glob, "**/"))))
	}
	return a
}

func agentTypeOf(call llm.Call) string {
	var args tools.AgentArgs
	_ = jsonx.Unmarshal(call.Arguments, &args) // then it starts nothing
	if args.ID != "" && args.Type == "" {      // it goes on with one that was judged before
		return ""
	}
	return toolname.AgentType(args.Type)
}

// globOf returns the glob of the files that a search asks for, or "".
func globOf(call llm.Call) string {
	var args struct {
		Glob    string `json:"glob"`
		Pattern string `json:"pattern"`
	}
	if call.Name != "grep" && call.Name != "find" || jsonx.Unmarshal(call.Arguments, &args) != nil {
		return ""
	}
	if call.Name == "find" {
		return args.Pattern
	}
	return args.Glob
}
