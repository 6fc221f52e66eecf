package tools

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// statRegular refuses a pipe or a device: those may block, or never end.
func statRegular(path string) (size int64, _ error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return 0, explainPath(path, err)
	case info.IsDir():
		return 0, fmt.Errorf("%s is a directory: name a file in it", path)
	case !info.Mode().IsRegular():
		return 0, fmt.Errorf("%s is a pipe, socket or device, not a file: use a command with a timeout", path)
	}
	return info.Size(), nil
}

func openRegular(path string) (file *os.File, size int64, err error) {
	if size, err = statRegular(path); err != nil {
		return nil, 0, err
	}
	file, err = os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	return file, size, err
}

func explainPath(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	}
	return err
}

// overwrite gives the regular file at a real path, which need not exist, new content.
func overwrite(path string, content []byte) error {
	if _, err := statRegular(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return userfiles.ReplaceExactly(path, content)
}

var errBinary = errors.New("not a text file")

// sniffSize is how much of a file must be free of NUL bytes for it to be text.
const sniffSize = 4096

// lineReader reads text of any size in constant memory. A line that is longer
// than its buffer comes in pieces.
type lineReader struct {
	buffer *bufio.Reader
	// secrets are hidden before a line is cut or searched.
	secrets *secret.Set
	// number is that of the line last read, from 1.
	number int
	// midLine is set while that line has not ended.
	midLine bool
}

func newLineReader(size int, secrets *secret.Set) *lineReader {
	return &lineReader{buffer: bufio.NewReaderSize(nil, size), secrets: secrets}
}

// start begins to read file as UTF-8, or as UTF-16 if a byte order mark says so.
func (r *lineReader) start(file io.Reader) error {
	r.number, r.midLine = 0, false
	r.buffer.Reset(transform.NewReader(file, transform.Chain(unicode.BOMOverride(transform.Nop), r.secrets.Stream(), unicode.UTF8.NewDecoder())))
	head, err := r.buffer.Peek(sniffSize)
	switch {
	case bytes.IndexByte(head, 0) >= 0:
		return errBinary
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

// next returns a line with its end, or a piece of one, valid until the next
// call. After the last it returns [io.EOF].
func (r *lineReader) next(ctx context.Context) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	line, err := r.buffer.ReadSlice('\n')
	if len(line) == 0 || err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return nil, err
	}
	if !r.midLine {
		r.number++
	}
	r.midLine = err != nil
	return line, nil
}
