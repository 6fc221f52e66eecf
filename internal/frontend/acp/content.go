package acp

import (
	"cmp"
	"net/url"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/llm"
)

// block is a piece of content. Which fields apply depends on Type.
type block struct {
	Type     string    `json:"type"`
	Text     *string   `json:"text,omitzero"`
	Data     []byte    `json:"data,omitzero"`
	MIMEType string    `json:"mimeType,omitzero"`
	URI      string    `json:"uri,omitzero"`
	Resource *resource `json:"resource,omitzero"`
}

type resource struct {
	URI  string  `json:"uri"`
	Text *string `json:"text"`
	Blob []byte  `json:"blob"`
}

func textBlock(text string) block { return block{Type: "text", Text: &text} }

func imageBlock(image llm.Image) block {
	return block{Type: "image", Data: image.Data, MIMEType: image.MIMEType}
}

// toInput puts the name of each link and resource where it stands in the text, and the
// resources' content after that, so that a prompt still begins with its /command.
func toInput(blocks []block) (in midturn.Input, _ error) {
	var text, attached strings.Builder
	for i, b := range blocks {
		var words string
		var picture []byte
		switch {
		case b.Type == "text" && b.Text != nil:
			words = *b.Text
		case b.Type == "resource_link" && b.URI != "":
			words = nameOf(b.URI)
		case b.Type == "image" && b.Data != nil:
			picture = b.Data
		case b.Type == "resource" && b.Resource != nil && b.Resource.Text != nil:
			words = nameOf(b.Resource.URI)
			attached.WriteString("\n\n" + llmx.Attached(words, *b.Resource.Text))
		case b.Type == "resource" && b.Resource != nil && b.Resource.Blob != nil:
			words, picture = nameOf(b.Resource.URI), b.Resource.Blob
		default:
			return in, errorf(invalidParams, "block %d of the prompt, of the type %.40q, cannot be used: send a text, an image, a resource_link or a resource, with its content", i+1, b.Type)
		}
		if picture != nil {
			image, err := tools.FitImage(picture)
			if err != nil {
				return in, errorf(invalidParams, "block %d of the prompt cannot be used (%v): send text, or a PNG, JPEG, GIF, WebP or BMP image", i+1, err)
			}
			in.Images = append(in.Images, image)
		}
		if touch(text.String(), words) {
			text.WriteByte(' ')
		}
		text.WriteString(words)
	}
	in.Text = text.String() + attached.String()
	return in, nil
}

// touch reports whether two texts would run into one word.
func touch(left, right string) bool {
	return left != "" && right != "" && left == strings.TrimRightFunc(left, unicode.IsSpace) && right == strings.TrimLeftFunc(right, unicode.IsSpace)
}

// nameOf returns the path of a local file, which the tools take, with any lines that the URI selects. Another URI stays as it is.
func nameOf(uri string) string {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" || cmp.Or(u.Host, "localhost") != "localhost" || u.Path == "" {
		return uri
	}
	path := filepath.FromSlash(u.Path)
	if filepath.VolumeName(path[1:]) != "" { // as in file:///C:/
		path = path[1:]
	}
	if u.Fragment != "" {
		path += "#" + u.Fragment
	}
	return path
}
