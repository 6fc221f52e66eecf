// Package export writes a conversation as Markdown, for people to read.
package export

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
)

// Markdown returns the conversation of a session's active branch, also what was compacted away. Thinking is left out.
// The secrets are hidden also in what the user typed and the model wrote, which the file has as it was.
func Markdown(name string, file *transcript.File, secrets *secret.Set) string {
	d := document{secrets: secrets}
	d.heading(1, cmp.Or(name, "Conversation"))
	if h := file.Header; h != nil {
		d.block(fmt.Sprintf("Session %s in %s, begun %s.", d.code(h.ID), d.code(h.Cwd), h.Began().Local().Format("2006-01-02 15:04 MST")))
	}
	top := len(d.blocks)
	outcomes := map[string]*llm.Message{}
	story, _ := state.Story(file.Leaf())
	for _, m := range story {
		if m.Call != nil {
			outcomes[m.Call.ID] = m.Message.Message
		}
	}
	for _, e := range file.Leaf().Branch() {
		switch body := e.Body.(type) {
		case *transcript.Message:
			switch body.Role {
			case llm.User:
				d.input(body)
			case llm.Assistant:
				d.reply(body.Message, outcomes)
			default: // a result stands with its call
			}
		case *transcript.Note:
			d.note(body)
		case *transcript.Compaction:
			d.section("Compaction")
			d.block("From here on, the model had this summary in place of the start of the conversation.")
			d.fenced("markdown", body.Summary)
		case *transcript.Op:
			if body.Kind == transcript.OpReset {
				d.blocks = d.blocks[:top]
				d.speaker = ""
			}
		}
	}
	return d.String()
}

func (d *document) input(m *transcript.Message) {
	origin := cmp.Or(m.Origin, new(transcript.Origin))
	title := "User"
	if origin.FromAgent {
		title = "Agent"
	}
	if origin.Source != "" {
		title += ", from " + origin.Source
	}
	switch behavior := midturn.Behavior(origin.Behavior); behavior {
	case "":
	case midturn.AsFollowUp:
		title += " (follow-up)"
	default:
		title += " (" + string(behavior) + ")"
	}
	d.section(title)
	d.fenced("text", m.Typed())
	d.attachments(m.Message)
}

// reply puts each call's outcome right after it, whenever that came.
func (d *document) reply(m *llm.Message, outcomes map[string]*llm.Message) {
	if title := strings.TrimSuffix("Assistant, "+m.Model, ", "); d.speaker != title {
		d.section(title)
	}
	for _, b := range m.Content {
		switch b.Type {
		case llm.TextBlock:
			d.prose(textx.Answer(b.Text))
		case llm.CallBlock:
			d.call(*b.Call, outcomes[b.Call.ID])
		}
	}
	switch {
	case m.StopReason == llm.StopError:
		d.block("*The reply failed:*")
		d.fenced("text", m.Error)
	case m.StopReason == llm.StopAborted, m.Interrupted:
		d.block("*The reply was stopped here.*")
	case m.StopReason == llm.StopLength:
		d.block("*The reply reached its limit here.*")
	}
}

func (d *document) call(call llm.Call, outcome *llm.Message) {
	d.heading(3, "Call: "+call.Name)
	d.arguments(jsonx.Raw(call.Arguments))
	switch {
	case outcome == nil:
		d.block("*No result.*")
		return
	case outcome.IsError:
		d.block("Error:")
	default:
		d.block("Result:")
	}
	d.fenced("text", outcome.Text())
	d.attachments(outcome)
	var details struct {
		Diff string `json:"diff"`
	}
	if jsonx.Unmarshal(outcome.Details, &details) == nil {
		d.fenced("diff", details.Diff)
	}
}

// arguments shows a command or a file's content as text, which JSON would fill with escapes.
func (d *document) arguments(arguments jsonx.Raw) {
	var args struct {
		Command string    `json:"command"`
		Content string    `json:"content"`
		Prompt  string    `json:"prompt"`
		Rest    jsonx.Raw `json:",embed"`
	}
	if jsonx.Unmarshal(arguments, &args) != nil {
		d.fenced("json", string(arguments))
		return
	}
	d.fenced("json", string(args.Rest))
	d.fenced("sh", args.Command)
	d.fenced("text", args.Content)
	d.fenced("text", args.Prompt)
}

func (d *document) note(n *transcript.Note) {
	switch run := pijson.DetailsOf(n.Message).Shell; {
	case n.Job != nil: // it stands with its call
	case run == nil:
		d.section("Note")
		d.fenced("text", n.Message.Text())
	case n.Hidden:
		d.section("User's command, hidden from the model")
		d.fenced("sh", run.Command)
		d.block("*Its output is left out.*")
	default:
		d.section("User's command")
		d.fenced("sh", run.Command)
		d.fenced("text", run.Output)
		if run.Failed() {
			d.block("*It failed.*")
		}
	}
}

func (d *document) attachments(m *llm.Message) {
	for _, image := range llmx.Images(m) {
		d.block("*An image, " + d.code(image.MIMEType) + ", is left out.*")
	}
	for _, file := range llmx.Files(m) {
		d.block("*A file, " + d.code(file.Name) + ", is left out.*")
	}
}
