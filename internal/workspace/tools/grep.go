package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"unicode/utf8"

	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/workspace/userfiles"
	"github.com/midturn/midturn/tool"
)

const (
	// maxExcerpt is the most bytes shown of one line.
	maxExcerpt = 500
	// maxSearchedLine is the size of the pieces in which a longer line is searched. They overlap.
	maxSearchedLine = 1 << 20
	maxOverlap      = 64 << 10
	// maxContext leaves room on the page for the match itself.
	maxContext = 50
)

type grepArgs struct {
	Pattern    string `json:"pattern" jsonschema:"A regular expression in RE2 syntax, matched against each line"`
	Path       string `json:"path,omitempty" jsonschema:"The file or directory to search (default: the working directory)"`
	Glob       string `json:"glob,omitempty" jsonschema:"Search only files that fit this, such as *.go"`
	IgnoreCase bool   `json:"ignoreCase,omitempty" jsonschema:"Match upper and lower case alike"`
	Literal    bool   `json:"literal,omitempty" jsonschema:"Take the pattern as plain text"`
	Context    int    `json:"context,omitempty" jsonschema:"How many lines to show above and below each match"`
	Limit      int    `json:"limit,omitempty" jsonschema:"The most matches to show (default 100)"`
}

func (w Place) grepTool() tool.Tool {
	return fileTool{tool.Func("grep", "Searches files, and shows each matching line as path:number: text. "+
		"Leaves out binary files and what Git ignores.", w.grep), w, calls.Observes}
}

func (w Place) grep(ctx context.Context, args grepArgs) (string, error) {
	pattern, err := args.compile()
	if err != nil {
		return "", err
	}
	if w, err = w.cleared(ctx); err != nil {
		return "", err
	}
	root := w.resolve(args.Path)
	target := w.target(args.Path)
	tree, err := w.walkerFor(Search{Tool: "grep", Root: root, Glob: args.Glob})
	if err != nil {
		return "", err
	}
	s := search{
		pattern: pattern, context: min(max(args.Context, 0), maxContext),
		lines: newLineReader(maxSearchedLine, w.Secrets.Snapshot()), found: newListing(ctx, args.Limit, 100),
	}
	tree.visit = func(name string, entry fs.DirEntry) bool {
		switch path, policy := filepath.Join(target, name), w.clearance.Policy; {
		case !entry.Type().IsRegular():
		case policy != nil && !policy.MayRead(path):
			tree.credentials++
		default:
			if err := s.file(ctx, path, name); err != nil && !errors.Is(err, errBinary) {
				tree.unreadable++
			}
		}
		return !s.found.more && !s.found.full
	}
	if checkDir(root) == nil {
		err = tree.walk(ctx)
	} else {
		err = s.file(ctx, target, filepath.Base(root))
	}
	if err != nil {
		return "", err
	}
	return tree.withNotes(withBytesNote(s.found.render("No matches found.", "narrow the pattern, path or glob"))), nil
}

func (args grepArgs) compile() (*regexp.Regexp, error) {
	expression := args.Pattern
	if args.Literal {
		expression = regexp.QuoteMeta(expression)
	}
	if args.IgnoreCase {
		expression = "(?i)" + expression
	}
	pattern, err := regexp.Compile(expression)
	if err != nil {
		return nil, fmt.Errorf("%w; for plain text, set literal to true", err)
	}
	return pattern, nil
}

type search struct {
	pattern *regexp.Regexp
	context int
	lines   *lineReader
	found   *listing
}

// file adds the matches in the file at a real path, under name, until the listing takes no more.
func (s *search) file(ctx context.Context, path, name string) error {
	file, _, err := openRegular(path)
	if err != nil {
		return err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })() // some files of the kernel wait for news
	if err := s.lines.start(file); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	var above []string // the last lines that were not shown
	var overlap []byte // the end of a long line's last piece, for a match that goes on in the next
	lastMatch := 0
	prefix, _ := s.pattern.LiteralPrefix()
	needle := []byte(prefix) // rules out most lines faster than the pattern can
	for !s.found.full {
		continued := s.lines.midLine
		line, err := s.lines.next(ctx)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		line, number := bytes.TrimRight(line, "\r\n"), s.lines.number
		if continued {
			line = append(overlap, line...)
		}
		if s.lines.midLine {
			overlap = bytes.Clone(line[textx.RuneStart(line, len(line)-maxOverlap):])
		}
		switch {
		case number != lastMatch && bytes.Contains(line, needle) && s.pattern.Match(line):
			if lastMatch == 0 { // only now, since few files match
				if err := userfiles.CheckOpened(file, path); err != nil {
					return err
				}
			}
			if !s.found.take() {
				return nil
			}
			for _, row := range above {
				s.found.addLine(row)
			}
			s.found.addLine(fmt.Sprintf("%s:%d: %s", name, number, excerpt(line, s.pattern.FindIndex(line)[0])))
			above, lastMatch = nil, number
		case s.context > 0 && !continued:
			row := fmt.Sprintf("%s-%d- %s", name, number, excerpt(line, 0))
			if lastMatch > 0 && number <= lastMatch+s.context {
				s.found.addLine(row)
			} else {
				above = append(above[max(len(above)+1-s.context, 0):], row)
			}
		}
	}
	return nil
}

// excerpt shortens a long line to the part around an offset.
func excerpt(line []byte, at int) string {
	start := textx.RuneStart(line, min(at-maxExcerpt/5, len(line)-maxExcerpt))
	end := textx.RuneStart(line, start+maxExcerpt+utf8.UTFMax)
	text := string(line[start:end])
	if start > 0 {
		text = "…" + text
	}
	if end < len(line) {
		text += "…"
	}
	return text
}
