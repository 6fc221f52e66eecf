// Package toolname matches the names of tools with what users write for them, in
// rules and in lists of tools. An MCP tool may be spelled as its server or mcp.json does.
package toolname

import (
	"path"
	"strings"
)

const (
	// MCPPrefix begins the name of each tool of an MCP server.
	MCPPrefix = "mcp__"
	// separator follows the server's name.
	separator = "__"
)

// Guard is a pattern with which the user keeps tools in check, and which should therefore match one.
type Guard struct {
	Pattern string
	// Place says where it was written, as in `--ask: the rule "bash"`.
	Place string
	// OfProject says that a project wrote it, for people whose MCP servers differ.
	OfProject bool
}

// Identifier replaces what some provider would refuse in a tool's name.
func Identifier(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, name)
}

// OfMCP returns the whole name of a server's tool, which may be too long for a provider, or another tool's too.
func OfMCP(server, tool string) string {
	return MCPPrefix + Identifier(server) + separator + Identifier(tool)
}

// Matches reports whether a pattern names a tool. * is any text, and letter case does not matter.
func Matches(pattern, name string) bool {
	name = strings.ToLower(name)
	if matched, _ := path.Match(strings.ToLower(strings.TrimSpace(pattern)), name); matched {
		return true
	}
	if !strings.HasPrefix(name, MCPPrefix) {
		return false
	}
	matched, _ := path.Match(respell(pattern), name) // respell leaves no bad pattern
	return matched
}

// respell returns a pattern as [OfMCP] spells names, in lower case. A server's name alone means all its tools.
func respell(pattern string) string {
	pattern = strings.TrimSpace(pattern)
	if IsMCP(pattern) && !strings.Contains(pattern[len(MCPPrefix):], separator) && !strings.HasSuffix(pattern, "*") {
		pattern += separator + "*"
	}
	parts := strings.Split(pattern, "*")
	for i, part := range parts {
		parts[i] = Identifier(part)
	}
	return strings.ToLower(strings.Join(parts, "*"))
}

// IsMCP reports whether a pattern begins as the names of MCP tools do.
func IsMCP(pattern string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(pattern)), MCPPrefix)
}

// NamesServer reports whether a pattern spells out this server's name, and so is about no other's tools.
func NamesServer(pattern, server string) bool {
	return strings.HasPrefix(respell(pattern), strings.ToLower(OfMCP(server, "")))
}

// SpansServers reports whether a * lets a pattern match tools of MCP servers that it does not spell out.
func SpansServers(pattern string) bool {
	start, _, isOpen := strings.Cut(strings.ToLower(strings.TrimSpace(pattern)), "*")
	server, isMCP := strings.CutPrefix(start, MCPPrefix)
	return isOpen && (isMCP && !strings.Contains(server, separator) || strings.HasPrefix(MCPPrefix, start))
}
