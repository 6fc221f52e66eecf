package toolname

import (
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
)

// This file has the names of the types of sub-agent, which rules and hooks take with the tool agent.

// The built-in types. A call that names none gets GeneralAgent.
const (
	GeneralAgent = "general"
	ExploreAgent = "explore"
)

// claudeAgents has Claude Code's names for those.
var claudeAgents = map[string]string{GeneralAgent: "general-purpose", ExploreAgent: "Explore"}

// AgentType spells alike all the names by which a call finds a type.
func AgentType(name string) string {
	name = jsonx.FoldKey(strings.Join(strings.Fields(name), ""))
	if name == "" || name == jsonx.FoldKey(claudeAgents[GeneralAgent]) {
		return GeneralAgent
	}
	return name
}

// AgentTypeInClaudeCode returns Claude Code's name for a built-in type, and any other as it is.
func AgentTypeInClaudeCode(name string) string {
	if theirs, builtIn := claudeAgents[AgentType(name)]; builtIn {
		return theirs
	}
	return name
}
