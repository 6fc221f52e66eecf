package mcp

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/workspace/toolname"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// FileName is that of the user's list of servers, in the agent directory.
const FileName = "mcp.json"

// Given is a server that a client names, such as an editor. Its values are taken as they are.
type Given struct {
	Name    string            `json:"-"`
	Type    string            `json:"type"`
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
}

// serversFile is mcp.json.
type serversFile struct {
	MCPServers map[string]jsonx.Raw `json:"mcpServers"`
	Servers    map[string]jsonx.Raw `json:"servers"` // as VS Code names it
	Rest       map[string]jsonx.Raw `json:",embed"`
}

func (serversFile) OtherKeys() userfiles.OtherKeys {
	return userfiles.OtherKeys{Quiet: "autoEnableCodemode"}
}

// roster is every server that the user has named. No problem repeats a value, which may be secret.
type roster struct {
	// used are those to connect, and unused those that are off or faulty.
	used, unused []entry
	problems     []error
}

// roster reads mcp.json, the settings and the given servers. Of two with one name the first stays.
func (o Options) roster() (r roster) {
	if o.Path != "" {
		r.addFile(o.Path)
	}
	if o.SettingsPath != "" {
		r.addSettings(o.SettingsPath)
	}
	for _, given := range o.Given {
		written, _ := jsonx.Marshal(given) // strings always encode
		r.add(entry{name: given.Name, literal: true}, written, "")
	}
	return r
}

func (r *roster) addFile(path string) {
	var file serversFile
	warnings, err := userfiles.CheckJSON(path, &file)
	isObject := func(v jsonx.Raw) bool { return v.Kind() == '{' }
	if err == nil && file.MCPServers == nil && file.Servers == nil && slices.ContainsFunc(slices.Collect(maps.Values(file.Rest)), isObject) {
		err = fmt.Errorf(`%s: no server is used: put them inside {"mcpServers": {...}}`, path)
	}
	if err != nil {
		r.problems = append(r.problems, err)
		return
	}
	for _, warning := range warnings {
		r.problems = append(r.problems, errors.New(warning))
	}
	servers := map[string]jsonx.Raw{}
	maps.Copy(servers, file.Servers)
	maps.Copy(servers, file.MCPServers)
	r.addAll(servers, path)
}

func (r *roster) addSettings(path string) {
	var file struct {
		MCPServers map[string]jsonx.Raw `json:"mcpServers"`
	}
	if err := userfiles.ReadJSON(path, &file); err != nil {
		r.problems = append(r.problems, err)
		return
	}
	r.addAll(file.MCPServers, path)
}

func (r *roster) addAll(servers map[string]jsonx.Raw, path string) {
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		r.add(entry{name: name}, servers[name], path)
	}
}

// add takes a server of the file at path, or with no path one of the client's.
func (r *roster) add(e entry, written jsonx.Raw, path string) {
	leftOut := path + ": left out the server"
	if path == "" {
		leftOut = "left out the client's MCP server"
	}
	err := e.decode(written)
	isNamesake := func(other entry) bool { return toolname.Identifier(other.name) == toolname.Identifier(e.name) }
	if err == nil && slices.ContainsFunc(r.used, isNamesake) {
		err = errors.New("its tools would have the names of another server's: rename it")
	}
	if e.isOff() {
		r.unused = append(r.unused, e)
		return
	}
	if err != nil {
		r.unused = append(r.unused, e)
		r.problems = append(r.problems, fmt.Errorf("%s %q: %w", leftOut, e.name, err))
	} else {
		r.used = append(r.used, e)
	}
	for _, note := range slices.Concat(userfiles.UnknownKeys[entry](written), e.unknownExposures(), e.unsetVariables()) {
		r.problems = append(r.problems, fmt.Errorf("%s: the server %q: %s", path, e.name, note))
	}
}

func (r roster) all() []entry { return slices.Concat(r.used, r.unused) }
