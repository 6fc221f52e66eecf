package llmx

import (
	"fmt"
	"strings"
)

// A file goes into an input's text in the form that Pi's sessions have too.
const (
	fileStart = `<file name="`
	fileEnd   = "</file>"
)

// Attached returns what stands for a file in an input.
func Attached(name, text string) string {
	return fmt.Sprintf("<file name=%q>\n%s\n%s", name, strings.TrimRight(text, "\r\n"), fileEnd)
}

// CutAttached parts an input's text into its writer's own words and the files. Those
// reach to the last end of one, so that no file can end itself and go on as the writer.
func CutAttached(text string) (own, files string) {
	start, end := strings.Index("\n"+text, "\n"+fileStart), strings.LastIndex(text, fileEnd)
	if start < 0 || end < start {
		return text, ""
	}
	end += len(fileEnd)
	return text[:start] + "(attached files)" + text[end:], text[start:end]
}
