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
)

// openRegular opens a file, but no pipe or device: those may block, or never end.
func openRegular(path string, flag int) (file *os.File, size int64, err error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && flag&os.O_CREATE != 0:
	case err != nil:
		return nil, 0, explainPath(path, err)
	case info.IsDir():
		return nil, 0, fmt.Errorf("%s is a directory: name a file in it", path)
	case !info.Mode().IsRegular():
		return nil, 0, fmt.Errorf("%s is a pipe, socket or device, not a file: use a command with a timeout", path)
	default:
		size = info.Size()
	}
	file, err = os.OpenFile(path, flag|syscall.O_NONBLOCK, 0o666)
	return file, size, err
}

func explainPath(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	}
	return err
}

// overwrite replaces a file's content in place, which keeps its mode, owner and
// links. It grows the file first, so that a full disk leaves the old content whole.
func overwrite(path string, content []byte) error {
	file, size, err := openRegular(path, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return err
	}
	shared := min(size, int64(len(content)))
	if _, err := file.WriteAt(content[shared:], shared); err != nil {
		return errors.Join(err, file.Truncate(size), file.Close())
	}
	if _, err = file.WriteAt(content[:shared], 0); err == nil && shared < size {
		err = file.Truncate(shared)
	}
	return errors.Join(err, file.Close())
}

var errBinary = errors.New("not a text file")

// sniffSize is how much of a file must be free of NUL bytes for it to be text.
const sniffSize = 4096

// lineReader reads text of any size in constant memory. A line that is longer
// than its buffer comes in pieces.
type lineReader struct {
	buffer *bufio.Reader
	// number is that of the line last read, from 1.
	number int
	// midLine is set while that line has not ended.
	midLine bool
}

func newLineReader(size int) *lineReader {
	return &lineReader{buffer: bufio.NewReaderSize(nil, size)}
}

// start begins to read file as UTF-8, or as UTF-16 if a byte order mark says so.
func (r *lineReader) start(file io.Reader) error {
	r.number, r.midLine = 0, false
	r.buffer.Reset(transform.NewReader(file, transform.Chain(unicode.BOMOverride(transform.Nop), unicode.UTF8.NewDecoder())))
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
