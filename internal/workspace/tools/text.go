package tools

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/midturn/midturn/internal/base/textx"
)

const (
	byteOrderMark = "\uFEFF"
	// maxEditSize bounds what edit and write hold of a file in memory.
	maxEditSize = 16 << 20
)

// textFile is a file that is about to be changed.
type textFile struct {
	// text has any byte order mark. Only UTF-16 is decoded, and charset turns it back.
	text    string
	charset encoding.Encoding
	// partial says why text is not all that the file holds, if so.
	partial error
	missing bool
	stamp   string
}

func readTextFile(path string) (textFile, error) {
	f := textFile{charset: encoding.Nop}
	file, size, err := openTarget(path)
	if err != nil {
		return f, err
	}
	defer file.Close()
	if f.stamp, err = stampOfFile(file); err != nil { // first, so that it is never newer than the text
		return f, fmt.Errorf("reading %s: %w", path, err)
	}
	data := make([]byte, min(size, maxEditSize+utf8.UTFMax))
	if _, err := io.ReadFull(file, data); err != nil {
		return f, fmt.Errorf("reading %s: %w", path, err)
	}
	if size > maxEditSize {
		data = data[:textx.RuneStart(data, maxEditSize)]
		f.partial = fmt.Errorf("%s is larger than %d MB: change it with a command such as sed", path, maxEditSize>>20)
	}
	if f.text, f.charset = decodeText(string(data)); f.charset == encoding.Nop {
		return f, nil
	}
	if again, _ := f.charset.NewEncoder().String(f.text); f.partial == nil && again != string(data) {
		f.partial = fmt.Errorf("%s is damaged UTF-16, which an edit would not keep: convert it with iconv first", path)
	}
	return f, nil
}

// decodeText turns UTF-16 with a byte order mark into UTF-8, and leaves all else as it is.
func decodeText(content string) (text string, charset encoding.Encoding) {
	switch {
	case strings.HasPrefix(content, "\xff\xfe"):
		charset = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case strings.HasPrefix(content, "\xfe\xff"):
		charset = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	default:
		return content, encoding.Nop
	}
	text, _ = charset.NewDecoder().String(content) // damage shows in the way back
	return text, charset
}

var (
	errHasNULs = errors.New("it has NUL bytes, so it is binary, or text in an encoding that this would not keep: " +
		"convert it with iconv, or to replace it, remove it first")
	errNotUTF8 = errors.New("it has bytes that are not UTF-8, so new text beyond ASCII would not be in its encoding: " +
		"keep to ASCII, or convert the file with iconv and back again afterwards")
)

// takes refuses text that would be in another encoding than the file's. Known is what the file is sure to hold.
func (f textFile) takes(text, known string) error {
	foreign := func(r rune) bool { return r >= utf8.RuneSelf && !strings.ContainsRune(known, r) }
	switch {
	case strings.Contains(f.text[:min(len(f.text), sniffSize)], "\x00"):
		return errHasNULs
	case strings.ContainsFunc(text, foreign) && !utf8.ValidString(f.text):
		return errNotUTF8
	}
	return nil
}

// encode returns the bytes that the file holds with this text.
func (f textFile) encode(text string) []byte {
	content, _ := f.charset.NewEncoder().Bytes([]byte(text)) // UTF-16 has every character
	return content
}

// plain returns text with no byte order mark, and with LF for CRLF.
func plain(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, byteOrderMark), "\r\n", "\n")
}

// usualLineEnd returns how most lines end, or "" if none does.
func usualLineEnd(text string) string {
	switch all := strings.Count(text, "\n"); {
	case 2*strings.Count(text, "\r\n") > all:
		return "\r\n"
	case all > 0:
		return "\n"
	case strings.Contains(text, "\r"):
		return "\r"
	}
	return ""
}

// rewrite returns what takes the place of original, which the model knows as old and wants as next, both in
// plain form. A line that it leaves alone keeps its bytes and its end. Any other gets lineEnd.
func rewrite(original, old, next, lineEnd string) string {
	originals, unused := strings.SplitAfter(original, "\n"), map[string][]string{}
	for i, line := range strings.Split(old, "\n") {
		unused[line] = append(unused[line], originals[i])
	}
	var out strings.Builder
	for line := range strings.Lines(next) {
		text, ends := strings.CutSuffix(line, "\n")
		hasEnd := false
		if same := unused[text]; len(same) > 0 && (ends || !strings.HasSuffix(same[0], "\n")) {
			text, hasEnd, unused[text] = same[0], strings.HasSuffix(same[0], "\n"), same[1:]
		}
		out.WriteString(text)
		if ends && !hasEnd {
			out.WriteString(lineEnd)
		}
	}
	return out.String()
}
