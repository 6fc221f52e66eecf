package plugin

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/midturn/midturn/internal/workspace/shell"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/llm"
)

// maxImages bounds the images of one result, all of which each later request repeats.
const maxImages = 8

// Fit holds a result to the limits of the built-in tools. Its texts become one,
// which is cut if it is long. Its images follow, scaled down if they are large.
func Fit(content []llm.Block) []llm.Block {
	var texts, notes []string
	var images []llm.Block
	for _, block := range content {
		switch {
		case block.Type == llm.TextBlock && block.Text != "":
			texts = append(texts, block.Text)
		case block.Type != llm.ImageBlock:
		case len(images) == maxImages:
			notes = []string{fmt.Sprintf("[Only the first %d images are shown.]", maxImages)}
		default:
			// One that providers refuse would fail every later request.
			if image, err := tools.FitImage(block.Image.Data); err != nil {
				texts = append(texts, fmt.Sprintf("[An image was left out: %v.]", err))
			} else {
				images = append(images, llm.Block{Type: llm.ImageBlock, Image: &image})
			}
		}
	}
	text := fitText(strings.Join(append(texts, notes...), "\n"))
	if text == "" && images != nil {
		return images
	}
	return append(llm.Text(cmp.Or(text, "(no output)")), images...)
}

// Head returns as much of the start of text as a model is shown.
func Head(text string) string {
	size, lines := 0, 0
	for line := range strings.Lines(text) {
		if lines == shell.MaxLines {
			break
		}
		size, lines = size+len(line), lines+1
	}
	if size > shell.MaxBytes {
		return strings.ToValidUTF8(text[:shell.MaxBytes], "")
	}
	return text[:size]
}

func fitText(text string) string {
	head := Head(text)
	if len(head) == len(text) {
		return text
	}
	path, err := shell.Save(text)
	rest := "All of it is in " + path
	if err != nil {
		rest = fmt.Sprintf("The rest could not be saved (%v): ask for less", err)
	}
	return fmt.Sprintf("%s\n\n[The output was cut at %d lines or %d KB. %s]", strings.TrimSuffix(head, "\n"), shell.MaxLines, shell.MaxBytes>>10, rest)
}
