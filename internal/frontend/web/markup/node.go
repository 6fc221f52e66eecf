package markup

import "strings"

// node is the OpenAPI file's MarkdownNode.
type node struct {
	Tag      string `json:"tag"`
	Text     string `json:"text,omitzero"`
	Children []node `json:"children,omitempty"`
	Href     string `json:"href,omitzero"`
	Start    *int   `json:"start,omitzero"`
	Language string `json:"language,omitzero"`
	Align    string `json:"align,omitzero"`
	Checked  *bool  `json:"checked,omitzero"`
}

const textTag = "text"

func words(text string) node { return node{Tag: textTag, Text: text} }

// lines keeps text as it was written, with a br for each line break.
func lines(text string) (nodes []node) {
	for line := range strings.Lines(text) {
		if nodes != nil {
			nodes = append(nodes, node{Tag: "br"})
		}
		nodes = append(nodes, words(strings.TrimRight(line, "\r\n")))
	}
	return nodes
}

// joined makes one node of each run of text, and leaves out those that are empty.
func joined(nodes []node) (out []node) {
	var run strings.Builder
	endRun := func() {
		if run.Len() > 0 {
			out = append(out, words(run.String()))
			run.Reset()
		}
	}
	for _, n := range nodes {
		if n.Tag == textTag {
			run.WriteString(n.Text)
			continue
		}
		endRun()
		out = append(out, n)
	}
	endRun()
	return out
}
