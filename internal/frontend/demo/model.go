// Package demo is a first run that needs no key: a scripted model that reads
// the working folder with the real tools, slowly enough to talk to.
package demo

import (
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

// Tools are all that the demo may use. None of them changes anything.
func Tools() []string { return []string{"ls", "read"} }

const filesToRead = 4

// Model returns the scripted model for a folder. It waits for pace before each word.
func Model(dir string, pace time.Duration) *llmtest.Model {
	return &llmtest.Model{Pace: pace, Respond: func(_ context.Context, req *llm.Request) llmtest.Reply {
		return reply(dir, req)
	}}
}

// progress is what the conversation shows of the tour so far.
type progress struct {
	turn    int
	listing []string // nil until the folder was listed
	read    []string
	lines   int
	ended   bool
}

func progressOf(req *llm.Request) progress {
	p := progress{turn: 1}
	for _, m := range req.Messages {
		switch calls := m.Calls(); {
		case m.Role == llm.Assistant:
			p.turn++
			p.ended = p.ended || len(calls) == 0 && !m.Interrupted
			for _, call := range calls {
				var args pathArgs
				if jsonx.Unmarshal(call.Arguments, &args) == nil && call.Name == "read" {
					p.read = append(p.read, args.Path)
				}
			}
		case m.ToolName == "ls":
			p.listing = strings.Split(m.Text(), "\n")
		case m.ToolName == "read" && !m.IsError:
			p.lines += strings.Count(strings.TrimSuffix(m.Text(), "\n"), "\n") + 1
		}
	}
	return p
}

type pathArgs struct {
	Path string `json:"path"`
}

func reply(dir string, req *llm.Request) llmtest.Reply {
	p, delivered := progressOf(req), llmtest.Heard(req)
	text := fmt.Sprintf("Turn %d: ", p.turn)
	if len(delivered) == 0 {
		text += "nothing new from you. "
	} else {
		text += fmt.Sprintf("I heard “%s”. ", strings.Join(delivered, "” and “"))
	}
	if named := namedFile(dir, delivered); named != "" {
		return use(text+"You named "+named+", so I am reading that one next.", "read", named)
	}
	if p.listing == nil {
		return use(text+"I am a scripted model that understands nothing, but my tools are real. First I list the folder.", "ls", ".")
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
