package tools

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/repair"
	"github.com/midturn/midturn/llm"
)

// aliases has, for each tool, what the like tools of other agents call its arguments: in lower case, with nothing between the words.
var aliases = map[string]map[string]string{
	"bash": {
		"runinbackground": "background", "isbackground": "background", "inbackground": "background",
		"dangerouslydisablesandbox": "unsandboxed", "withescalatedpermissions": "unsandboxed", "justification": "reason",
		"timeoutseconds": "timeout", "timeoutsec": "timeout", "timeoutsecs": "timeout", "timeouts": "timeout", "timeoutms": "timeout",
	},
	"read": {
		"startline": "offset", "linestart": "offset", "fromline": "offset", "lineoffset": "offset",
		"maxlines": "limit", "numlines": "limit", "nlines": "limit",
		"endline": "limit", "lineend": "limit", "toline": "limit",
	},
	"grep": {
		"i": "ignoreCase", "caseinsensitive": "ignoreCase", "include": "glob", "c": "context", "fixedstrings": "literal",
		"headlimit": "limit", "maxresults": "limit", "dirpath": "path", "directory": "path",
	},
	AgentName: {
		"subagenttype": "type", "agenttype": "type", "runinbackground": "background", "isbackground": "background", "inbackground": "background",
		"resume": "id", "taskid": "id", "agentid": "id", "task": "prompt", "message": "prompt",
	},
	"find": {"glob": "pattern", "maxresults": "limit", "dirpath": "path", "directory": "path"},
	"ls":   {"dirpath": "path", "directory": "path"},
}

// translate returns the arguments as the tool declares them, or refuses those that would be misread.
func translate(spec llm.ToolSpec, arguments jsonx.Raw) (jsonx.Raw, error) {
	arguments, err := renameAliases(spec, arguments)
	if err != nil {
		return nil, err
	}
	return arguments, repair.RefuseModes(arguments, jsonx.Raw(spec.Parameters))
}

// renameAliases gives them the tool's own names and units. One whose argument is given too stays, as a stray.
func renameAliases(spec llm.ToolSpec, arguments jsonx.Raw) (jsonx.Raw, error) {
	var members map[string]jsonx.Raw
	if !decodes(arguments, &members) {
		return arguments, nil
	}
	changed, lastLine := false, false
	for _, key := range slices.Sorted(maps.Keys(members)) {
		alias := jsonx.FoldKey(key)
		name, known := aliases[spec.Name][alias]
		if !known || members[name] != nil || members[key].Kind() == 'n' {
			continue
		}
		members[name] = members[key]
		delete(members, key)
		changed = true
		switch alias {
		case "timeoutms":
			members[name] = convert(members[name], func(ms float64) float64 { return ms / 1000 })
		case "endline", "lineend", "toline":
			lastLine = true
		}
	}
	if !changed {
		return arguments, nil
	}
	if last, isNumber := number(members["limit"]); lastLine && isNumber {
		first, _ := number(members["offset"])
		if first = max(first, 1); last < first {
			return nil, fmt.Errorf("the last line, %v, is before the first, %v: give offset and limit", last, first)
		}
		members["limit"] = convert(members["limit"], func(last float64) float64 { return last - first + 1 })
	}
	translated, err := jsonx.Marshal(members)
	if err != nil {
		return nil, err
	}
	return repair.Arguments(translated, jsonx.Raw(spec.Parameters)) // for a value such as "true"
}

// number also takes one that stands in a string.
func number(value jsonx.Raw) (_ float64, ok bool) {
	n, err := strconv.ParseFloat(strings.Trim(string(value), `" `), 64)
	return n, err == nil && !math.IsInf(n, 0) && !math.IsNaN(n)
}

// convert leaves what is no number for the tool to refuse.
func convert(value jsonx.Raw, f func(float64) float64) jsonx.Raw {
	if n, ok := number(value); ok {
		return strconv.AppendFloat(nil, f(n), 'f', -1, 64)
	}
	return value
}
