package permissions

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// variable matches one in a path, or an escaped character. Without braces its name is in capitals
// or is the first folder, since some frameworks call their files $id.tsx or $postId.tsx.
var variable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\\.|\$[A-Z_][A-Z0-9_]*\b|\$\{[A-Za-z_][\w:]*(?::-[^}]*)?\}|^\$[A-Za-z_]\w*/|%[A-Z_]{3,}%|\$\(pwd\)`)
})

// expandVariables puts their values in a rule's path. It leaves those that have none, and names the first.
func expandVariables(path string) (expanded, unset string) {
	if !strings.ContainsAny(path, "$%") { // spares a launch the compiling of the pattern
		return path, ""
	}
	expanded = variable().ReplaceAllStringFunc(path, func(written string) string {
		if written[0] == '\\' {
			return written
		}
		reference := strings.Replace(written, "$(pwd)", "$PWD", 1)
		if written[0] == '%' { // as Windows writes it
			reference = "$" + strings.Trim(written, "%")
		}
		value, err := userfiles.Expand(reference, getenv)
		if err != nil || value == reference {
			unset = cmp.Or(unset, strings.TrimSuffix(written, "/"))
			return written
		}
		return escapeGlob(filepath.ToSlash(value))
	})
	return expanded, unset
}

func getenv(name string) string {
	if name == "PWD" { // a server's own folder is not its session's
		return "."
	}
	return os.Getenv(name)
}

// escapeVariables keeps [expandVariables] from changing a path.
func escapeVariables(path string) string {
	return variable().ReplaceAllStringFunc(path, func(written string) string {
		if written[0] == '\\' {
			return written
		}
		return `\` + written
	})
}

func escapeGlob(name string) string {
	var escaped strings.Builder
	for _, c := range name {
		if strings.ContainsRune(globSyntax, c) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(c)
	}
	return escaped.String()
}
