package demo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
)

const (
	agentTool = "agent"
	// helperTask begins a sub-agent's prompt. Its files follow, one a line.
	helperTask = "Read these files, and report:"
	filesEach  = 3
)

type agentArgs struct {
	Description string `json:"description"`
	Prompt      string `json:"prompt"`
}

// delegate shares out the first files between two sub-agents.
func delegate(text string, files []string) llmtest.Reply {
	reply := llmtest.Say(text + "Two sub-agents will do the reading. To steer one, open it and type a file's name. In a terminal, ↑ and Enter lead there, and ← back.")
	files = files[:min(len(files), 2*filesEach)]
	half := (len(files) + 1) / 2
	for _, args := range []agentArgs{taskOf(firstTask, files[:half]), taskOf("Read the next files", files[half:])} {
		arguments, _ := jsonx.Marshal(args) // strings always encode
		reply.Calls = append(reply.Calls, llm.Call{Name: agentTool, Arguments: arguments})
	}
	return reply
}

func taskOf(description string, files []string) agentArgs {
	return agentArgs{description, strings.Join(append([]string{helperTask}, files...), "\n")}
}

// help is a sub-agent's reply. It talks much, so that there is time to step in.
func (p *progress) help(text string) llmtest.Reply {
	if p.listing == nil {
		return use(text+"I am a sub-agent, with a conversation and a queue of my own. What you send here reaches only me. First I list the folder.", "ls", ".")
	}
	if i := slices.IndexFunc(p.share, func(name string) bool { return !slices.Contains(p.read, name) }); i >= 0 {
		return use(text+"I am taking my time, so that you can get a word in. Name a file, or else I read "+p.share[i]+".", "read", p.share[i])
	}
	if len(p.read) == 0 {
		return llmtest.Say(text + "No file was left for me, so this is all of my report.")
	}
	return llmtest.Say(text + fmt.Sprintf("My report: I read %d lines of %s.", p.lines, strings.Join(p.read, ", ")))
}

const firstTask = "Read the first files"
