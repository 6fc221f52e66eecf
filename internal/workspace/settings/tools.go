package settings

import (
	"fmt"
	"slices"
	"strings"
)

// BuiltinTools returns the names that a list of tools may hold.
func BuiltinTools() []string {
	return append(defaultTools(), "grep", "find", "ls", "ask_user")
}

func defaultTools() []string {
	return []string{"read", "bash", "edit", "write", "job", "agent"}
}

// ApplyTools returns the tools that list selects. Its plain names replace the
// inherited ones (nil for the defaults); then each +name adds a tool and
// each -name removes one. A nil list changes nothing, and an empty one selects
// none. Unknown names are left out, and named by the error.
func ApplyTools(inherited, list []string) ([]string, error) {
	if inherited == nil {
		inherited = defaultTools()
	}
	var plain, changes, unknown []string
	for _, entry := range list {
		entry = strings.ToLower(strings.TrimSpace(entry))
		if strings.HasPrefix(entry, "+") || strings.HasPrefix(entry, "-") {
			changes = append(changes, entry)
		} else if entry != "" {
			plain = append(plain, "+"+entry)
		}
	}
	selected := []string{}
	if list == nil || plain == nil && changes != nil {
		selected = append(selected, inherited...)
	}
	for _, entry := range append(plain, changes...) {
		switch name := entry[1:]; {
		case !slices.Contains(BuiltinTools(), name):
			unknown = append(unknown, fmt.Sprintf("%q", name))
		case entry[0] == '-':
			selected = slices.DeleteFunc(selected, func(s string) bool { return s == name })
		case !slices.Contains(selected, name):
			selected = append(selected, name)
		}
	}
	if unknown != nil {
		return selected, fmt.Errorf("unknown tool %s: the built-in tools are %s", strings.Join(unknown, ", "), strings.Join(BuiltinTools(), ", "))
	}
	return selected, nil
}
