// Package demo is a first run that needs no key: a scripted model that reads
// the working folder with the real tools, slowly enough to talk to.
package demo

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
)

// Task is the prompt with which the demo begins.
const Task = "Look around this folder."

// Tools are the built-in tools that the demo and its sub-agents may use. None of them changes anything.
func Tools() []string { return []string{"ls", "read", agentTool} }

const filesToRead = 4

// Model returns the scripted model for a folder. It waits for pace before each word.
func Model(dir string, pace time.Duration) *llmtest.Model {
	return &llmtest.Model{Pace: pace, Respond: func(_ context.Context, req *llm.Request) llmtest.Reply {
		return reply(dir, req)
	}}
}

type pathArgs struct {
	Path string `json:"path"`
}

func reply(dir string, req *llm.Request) llmtest.Reply {
	p := progressOf(req)
	if p.aside {
		return llmtest.Say(p.sideAnswer())
	}
	text := p.opening()
	if named := namedFile(dir, p.heard); named != "" {
		return use(text+"You named "+named+", so I am reading that one next.", "read", named)
	}
	if p.isHelper {
		return p.help(text)
	}
	if p.listing == nil {
		return use(text+"I am a scripted model that understands nothing, but my tools are real. First I list the folder.", "ls", ".")
	}
	if !p.delegated && offers(req, agentTool) {
		return delegate(text, slices.DeleteFunc(p.listing, func(name string) bool { return !isPlainFile(dir, name) }))
	}
	if p.helping > 0 {
		return llmtest.Say(text + "My sub-agents go on as jobs, and I will hear when they report.")
	}
	if p.isJob {
		return llmtest.Say(text + "The count was at " + cmp.Or(p.howFar, "0%") + " when I last looked, and goes on as a job.")
	}
	if !p.began && offers(req, countTool) {
		slow := llmtest.Use(countTool, "{}")
		slow.Text = text + "Now a slow step. While it runs, type “how far?” and send it now, with Ctrl+S."
		return slow
	}
	if p.delegated {
		return llmtest.Say(text + "I am done: my sub-agents have done the reading.")
	}
	unread := slices.IndexFunc(p.listing, func(name string) bool { return isPlainFile(dir, name) && !slices.Contains(p.read, name) })
	if !p.ended && unread >= 0 && len(p.read) < filesToRead {
		return use(text+"I am taking my time, so that you can get a word in. Next I read "+p.listing[unread]+".", "read", p.listing[unread])
	}
	if len(p.read) == 0 {
		return llmtest.Say(text + "This folder has no file for me to read, so I am done.")
	}
	return llmtest.Say(text + fmt.Sprintf("I am done: I read %d lines of %s.", p.lines, strings.Join(p.read, ", ")))
}

func offers(req *llm.Request, tool string) bool {
	return slices.ContainsFunc(req.Tools, func(t llm.ToolSpec) bool { return t.Name == tool })
}

func (p *progress) opening() string {
	text := fmt.Sprintf("Turn %d: ", p.turn)
	if p.outcome != "" {
		text += "The job has ended with “" + p.outcome + "”. "
	}
	text += p.reports
	if len(p.heard) > 0 {
		text += "I heard “" + strings.Join(p.heard, "” and “") + "”. "
	} else if p.outcome == "" && p.reports == "" {
		text += "nothing new from you. "
	}
	return text
}

func (p *progress) sideAnswer() string {
	if p.howFar != "" {
		return "The count is at " + p.howFar + "."
	}
	return fmt.Sprintf("I have read %d lines so far.", p.lines)
}

func use(text, tool, path string) llmtest.Reply {
	arguments, _ := jsonx.Marshal(pathArgs{path}) // a string always encodes
	reply := llmtest.Use(tool, string(arguments))
	reply.Text = text
	return reply
}

// namedFile returns the first word of the texts that is a file in the folder.
func namedFile(dir string, texts []string) string {
	for word := range strings.FieldsSeq(strings.Join(texts, " ")) {
		if name := strings.Trim(word, `@.,;:!?"'`+"`"); isPlainFile(dir, name) {
			return name
		}
	}
	return ""
}

// isPlainFile leaves hidden files alone, since they tend to hold secrets.
func isPlainFile(dir, name string) bool {
	info, err := os.Stat(filepath.Join(dir, name))
	return err == nil && info.Mode().IsRegular() && filepath.IsLocal(name) && !strings.HasPrefix(name, ".")
}
