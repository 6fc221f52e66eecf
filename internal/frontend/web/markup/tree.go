package markup

import (
	"bytes"
	"net/url"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"

	"github.com/midturn/midturn/internal/frontend/highlight"
)

// deepest is how many of goldmark's nodes may be inside each other.
const deepest = 32

// tree makes nodes of goldmark's.
type tree struct {
	// source is what goldmark's nodes point into.
	source []byte
	depth  int
	// inLink says that the words of a link are being made, which can hold no other.
	inLink bool
	// room is for nodes and bytes of links, of which a short text can ask for very many. Below zero the tree is given up.
	room int
}

func roomFor(text string) int { return 4096 + 4*len(text) }

func (t *tree) children(parent ast.Node) []node {
	t.depth++
	defer func() { t.depth-- }()
	var nodes []node
	for n := range parent.Children() {
		t.room--
		if t.depth > deepest || t.room < 0 {
			t.room = -1
			return nil
		}
		nodes = append(nodes, t.nodes(n)...)
	}
	return joined(nodes)
}

func (t *tree) nodes(n ast.Node) []node {
	switch n := n.(type) {
	case *ast.Text:
		if n.SoftLineBreak() || n.HardLineBreak() { // in a chat, a line break is meant
			return []node{words(n.Value.Value(t.source)), {Tag: "br"}}
		}
		return []node{words(n.Value.Value(t.source))}
	case *ast.CodeSpan:
		return []node{{Tag: "code", Text: n.Value.Value(t.source)}}
	case *ast.RawHTML:
		return lines(n.Value.Value(t.source))
	case *ast.HTMLBlock:
		return []node{{Tag: "p", Children: joined(lines(n.Value.Str(t.source)))}}
	case *ast.CodeBlock:
		language, _ := n.Language(t.source)
		return []node{{Tag: "pre", Language: language, Children: code(n.Value.Str(t.source), language)}}
	case *ast.AutoLink:
		return t.link(n.Destination.Value(t.source), []node{words(n.Label.Value(t.source))})
	case *ast.Link:
		return t.link(n.Destination.Value(t.source), t.label(n))
	case *ast.Image:
		label := t.label(n)
		if label == nil {
			return t.link(n.Destination.Value(t.source), []node{words("Image")})
		}
		return t.link(n.Destination.Value(t.source), append([]node{words("Image: ")}, label...))
	case *ast.LinkReferenceDefinition: // such as a list of sources, which nothing may refer to
		line := append([]node{words("[" + n.Label.Value(t.source) + "]: ")}, t.link(n.Destination.Value(t.source), nil)...)
		return []node{{Tag: "p", Children: joined(line)}}
	case *gfm.TableCell:
		cell := element(n)
		cell.Children = joined(append(t.children(n), words(t.surplus(n))))
		return []node{cell}
	case *gfm.TableHeader:
		return []node{{Tag: "thead", Children: []node{{Tag: "tr", Children: t.children(n)}}}}
	}
	out := element(n)
	if out.Tag == "" {
		return t.children(n)
	}
	out.Children = t.children(n)
	return []node{out}
}

// element returns what holds the children of n. It has no tag if they stand in its place.
func element(n ast.Node) (out node) {
	switch n := n.(type) {
	case *ast.Paragraph:
		if list, ok := n.Parent().Parent().(*ast.List); !ok || !list.IsTight || n.PreviousSibling() != nil {
			out.Tag = "p"
		}
	case *ast.Heading:
		out.Tag = "h" + strconv.Itoa(n.Level)
	case *ast.Blockquote:
		out.Tag = "blockquote"
	case *ast.ThematicBreak:
		out.Tag = "hr"
	case *ast.List:
		out.Tag = "ul"
		if n.IsOrdered() {
			out = node{Tag: "ol", Start: new(n.Start)}
		}
	case *ast.ListItem:
		out.Tag = "li"
		if status, isTask := extension.TaskStatusOf(n); isTask {
			out.Checked = new(status == extension.TaskStatusCompleted)
		}
	case *ast.Emphasis:
		out.Tag = "em"
	case *ast.Strong:
		out.Tag = "strong"
	case *gfm.Strikethrough:
		out.Tag = "del"
	case *gfm.Table:
		out.Tag = "table"
	case *gfm.TableBody:
		out.Tag = "tbody"
	case *gfm.TableRow:
		out.Tag = "tr"
	case *gfm.TableCell:
		out.Tag = "td"
		if n.Parent().Kind() == gfm.KindTableHeader {
			out.Tag = "th"
		}
		if n.Alignment != gfm.AlignNone {
			out.Align = n.Alignment.String()
		}
	}
	return out
}

// surplus returns what a row has after its last cell. GFM drops that, though it is mostly a bar that was meant as text.
func (t *tree) surplus(cell *gfm.TableCell) string {
	if cell.NextSibling() != nil || len(cell.Source()) == 0 {
		return ""
	}
	rest, _, _ := bytes.Cut(t.source[cell.Source()[0].Stop:], []byte("\n"))
	return string(bytes.TrimRight(rest, "| \t\r"))
}

func (t *tree) label(link ast.Node) []node {
	outer := t.inLink
	t.inLink = true
	defer func() { t.inLink = outer }()
	return t.children(link)
}

// link shows as text a target that a page must not follow.
func (t *tree) link(target string, label []node) []node {
	t.room -= len(target)
	if label == nil {
		label = []node{words(target)}
	}
	switch {
	case !t.inLink && mayFollow(target):
		return []node{{Tag: "a", Href: target, Children: joined(label)}}
	case target == "", len(label) == 1 && label[0].Text == target:
		return label
	}
	return append(label, words(" ("+target+")"))
}

func mayFollow(target string) bool {
	u, err := url.Parse(target)
	return err == nil && (u.Scheme == "mailto" || (u.Scheme == "http" || u.Scheme == "https") && u.Host != "")
}

func code(text, language string) []node {
	tags := [...]string{
		highlight.Plain: textTag, highlight.Call: textTag, highlight.Unchanged: textTag,
		highlight.Keyword: "keyword", highlight.String: "string", highlight.Comment: "comment", highlight.Number: "number",
		highlight.Added: "added", highlight.Removed: "removed",
	}
	var nodes []node
	for _, piece := range highlight.Code(strings.TrimSuffix(text, "\n"), language) {
		nodes = append(nodes, node{Tag: tags[piece.Kind], Text: piece.Text})
	}
	return joined(nodes)
}
