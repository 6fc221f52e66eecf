package tools

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// A key that a tool lacks is only named in the result. Those here come from other agents' tools, and without them a call would do something else.

// RepairArguments also refuses a command that is meant for another folder.
func (t commandTool) RepairArguments(arguments jsonx.Raw) (jsonx.Raw, error) {
	var members map[string]jsonx.Raw
	_ = jsonx.Unmarshal(arguments, &members) // the tool refuses what is no object
	for _, key := range slices.Sorted(maps.Keys(members)) {
		var folder string
		name := jsonx.FoldKey(key)
		namesFolder := slices.Contains([]string{"cwd", "dir", "directory", "dirpath", "workdir", "workingdir", "workingdirectory"}, name)
		if namesFolder && decodes(members[key], &folder) && !userfiles.SameFile(t.dir, userfiles.Resolve(t.dir, folder)) {
			return nil, fmt.Errorf("there is no argument %q: begin the command with cd", key)
		}
	}
	return translate(t.Spec(), arguments)
}

// refuseAppending keeps a write that is meant to add to a file from replacing it.
func refuseAppending(arguments jsonx.Raw) error {
	var args struct {
		Append jsonx.Raw `json:"append"`
		Mode   jsonx.Raw `json:"mode"`
	}
	_ = jsonx.Unmarshal(arguments, &args) // the tool refuses what is no object
	word := func(value jsonx.Raw) string { return strings.ToLower(strings.Trim(string(value), `"`)) }
	if word(args.Append) == "true" || word(args.Mode) == "append" || word(args.Mode) == "a" {
		return errors.New("write cannot append: use edit, or give all of the file's content")
	}
	return nil
}
