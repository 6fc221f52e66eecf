package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/tool"
)

// maxEditSize bounds a file that edit holds in memory.
const maxEditSize = 16 << 20

type editArgs struct {
	Path  string        `json:"path" jsonschema:"The file, absolute or from the working directory"`
	Edits []replacement `json:"edits" jsonschema:"The changes. Each is looked for in the file as it is now, and none may overlap another"`
}

type replacement struct {
	OldText string `json:"oldText" jsonschema:"Text that is in the file exactly once, blank space included"`
	NewText string `json:"newText" jsonschema:"What takes its place"`
}

func (w workspace) editTool() tool.Tool {
	return fileTool{lenientEdit{tool.New("edit", "Replaces exact pieces of text in one file. "+
		"Either all edits are made or none. Keep each oldText as short as it can be while still unique.", w.edit)}, w}
}

// lenientEdit also takes the shapes that models often give edit's arguments:
// one change with no list around it, and the list encoded as a string.
type lenientEdit struct{ tool.Tool }

func (t lenientEdit) Run(ctx context.Context, call tool.Call) (tool.Result, error) {
	var args map[string]jsonx.Raw
	if jsonx.Unmarshal(call.Arguments, &args) != nil {
		return t.Tool.Run(ctx, call)
	}
	var encoded string
	switch edits := args["edits"]; {
	case edits.Kind() == '{':
		args["edits"] = fmt.Appendf(nil, "[%s]", edits)
	case edits.Kind() == '"' && jsonx.Unmarshal(edits, &encoded) == nil:
		args["edits"] = jsonx.Raw(encoded)
	case edits == nil && args["oldText"] != nil && args["newText"] != nil:
		args["edits"] = fmt.Appendf(nil, `[{"oldText":%s,"newText":%s}]`, args["oldText"], args["newText"])
		delete(args, "oldText")
		delete(args, "newText")
	}
	if fixed, err := jsonx.Marshal(args); err == nil {
		call.Arguments = fixed
	}
	return t.Tool.Run(ctx, call)
}

func (w workspace) edit(ctx context.Context, args editArgs, _ tool.Call) (tool.Result, error) {
	if len(args.Edits) == 0 {
		return tool.Result{}, errors.New("edits is empty: give at least one oldText and newText")
	}
	path := w.resolve(args.Path)
	before, charset, err := readEditable(path)
	if err != nil {
		return tool.Result{}, err
	}
	after, err := applyEdits(before, args.Edits)
	if err == nil {
		err = w.checkMarker(before, after)
	}
	if err != nil {
		return tool.Result{}, fmt.Errorf("%s was not changed: %w", args.Path, err)
	}
	result := tool.Text(withNote(fmt.Sprintf("Made %d edit(s) in %s.", len(args.Edits), args.Path), mixedEncodingNote(before, args.Edits)))
	if result.Details, err = describeChange(args.Path, before, after); err != nil {
		return tool.Result{}, err
	}
	content, err := charset.NewEncoder().Bytes([]byte(after))
	if err := errors.Join(err, ctx.Err()); err != nil {
		return tool.Result{}, err
	}
	if err := overwrite(path, content); err != nil {
		return tool.Result{}, err
	}
	return result, nil
}

// readEditable returns a file's text, with any byte order mark, and the
// encoding that turns it back into the same bytes. Only UTF-16 is decoded.
func readEditable(path string) (string, encoding.Encoding, error) {
	file, size, err := openRegular(path)
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	if size > maxEditSize {
		return "", nil, fmt.Errorf("%s is larger than %d MB: change it with a command such as sed", path, maxEditSize>>20)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(file, data); err != nil {
		return "", nil, fmt.Errorf("reading %s: %w", path, err)
	}
	content := string(data)
	var charset encoding.Encoding
	switch {
	case strings.HasPrefix(content, "\xff\xfe"):
		charset = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case strings.HasPrefix(content, "\xfe\xff"):
		charset = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	default:
		return content, encoding.Nop, nil
	}
	text, decodeErr := charset.NewDecoder().String(content)
	if again, err := charset.NewEncoder().String(text); decodeErr != nil || err != nil || again != content {
		return "", nil, fmt.Errorf("%s is damaged UTF-16, which an edit would not keep: convert it with iconv first", path)
	}
	return text, charset, nil
}

func mixedEncodingNote(before string, edits []replacement) string {
	beyondASCII := func(edit replacement) bool { return utf8.RuneCountInString(edit.NewText) < len(edit.NewText) }
	if utf8.ValidString(before) || !slices.ContainsFunc(edits, beyondASCII) {
		return ""
	}
	return "[The file is not UTF-8, but the new text was written as UTF-8. To keep one encoding, undo this and use iconv.]"
}
