package journal

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"sync"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/shelf"
)

// File is a [Journal] in a JSON Lines file, which only one File has open at a
// time. A last line that a crash tore is ignored, and cut away by the next
// append; until then the file is not changed.
//
// A session may keep a cache beside it, under its path and then ".checkpoint". That can be deleted at any time.
type File struct {
	shelved
	path string
	open func(path string) (disk, error)

	mu     sync.Mutex
	disk   disk // nil until the file can be written
	closed bool

	count    int   // records
	end      int64 // where they end
	size     int64 // of the file; past end lies a torn line or a failed append
	unended  bool  // the last record lacks its line end
	unsynced []byte
	// After a failed sync the system may have dropped the unsynced bytes and
	// still report the next sync as a success, so they are written again.
	rewrite bool
	covered coverage // by its checkpoint
}

type shelved = shelf.Holder

// OpenFile opens the journal at path, making the file and its folder if need
// be. It fails with [ErrLocked] if another File has it open.
//
// If the file cannot be made now, as in a read-only folder, each append tries
// again. A file that is still empty on Close is removed.
func OpenFile(path string) (*File, error) {
	return openFile(path, openLocked)
}

func openFile(path string, open func(string) (disk, error)) (*File, error) {
	f := &File{path: path, open: open}
	f.shelved = shelf.Hold(fileShelf{f})
	if err := f.attach(); err != nil && !errors.Is(err, errCannotCreate) {
		return nil, err
	}
	return f, nil
}

// attach opens the file and finds the end of its records.
func (f *File) attach() error {
	d, err := f.open(f.path)
	if err != nil {
		return err
	}
	if err := f.measure(d); err != nil {
		return errors.Join(err, d.Close())
	}
	f.disk = d
	return nil
}

func (f *File) measure(d disk) (err error) {
	if f.size, err = d.Size(); err != nil {
		return err
	}
	f.covered = f.findCheckpoint(d)
	f.count, f.end, f.unended = int(f.covered.Count), f.covered.End, false
	for line, err := range lines(d, f.end, f.size) {
		if err != nil {
			return err
		}
		ended := bytes.HasSuffix(line, newline)
		if !ended && isTorn(line) {
			break
		}
		f.count, f.end, f.unended = f.count+1, f.end+int64(len(line)), !ended
	}
	return nil
}

var newline = []byte{'\n'}

// isTorn reports whether a last line with no line end is what a cut-off append
// leaves. Anything else is someone's data, for the reader to take or complain of.
func isTorn(line []byte) bool {
	line = bytes.Trim(line, "\x00")
	return len(line) == 0 || line[0] == '{' && jsonx.CutShort(line)
}

// lines yields the lines of d from one offset to another, each with its line end.
func lines(d io.ReaderAt, from, to int64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		scanner := bufio.NewScanner(io.NewSectionReader(d, from, to-from))
		scanner.Buffer(make([]byte, min(to-from+1, 64<<10)), math.MaxInt)
		scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
			if i := bytes.IndexByte(data, '\n'); i >= 0 {
				return i + 1, data[:i+1], nil
			}
			if atEOF && len(data) > 0 {
				return len(data), data, nil
			}
			return 0, nil, nil
		})
		for scanner.Scan() {
			if !yield(scanner.Bytes(), nil) {
				return
			}
		}
		if err := scanner.Err(); err != nil {
			yield(nil, err)
		}
	}
}

// Path returns the path that the file was opened with.
func (f *File) Path() string { return f.path }

// Read yields the lines that the file holds when it is called, blank ones too, without
// the NULs with which a file system may pad them in a crash.
func (f *File) Read(_ context.Context, _ ReadRequest) iter.Seq2[[]byte, error] {
	// An append never changes the bytes before end, so they are read without the lock.
	f.mu.Lock()
	defer f.mu.Unlock()
	return records(f.disk, 0, f.end)
}

func records(d disk, from, to int64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		if d == nil {
			return
		}
		for line, err := range lines(d, from, to) {
			if !yield(jsonx.TrimRecord(line), err) {
				return
			}
		}
	}
}

// Append adds the records with one write. If that fails, it is cut away.
func (f *File) Append(_ context.Context, req AppendRequest) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.covered.Count > 0 && f.inStep() {
		defer f.keepInStep()
	}
	if err := f.prepare(req.At); err != nil {
		return err
	}
	pending := f.unsynced
	if f.unended {
		pending = append(pending, '\n')
	}
	for _, record := range req.Records {
		pending = append(append(pending, record...), '\n')
	}
	end := f.end + int64(len(pending)-len(f.unsynced))
	if err := f.write(pending, end, req.Sync); err != nil {
		f.size = unknownSize
		_ = f.cut() // if this fails too, the next append tries again
		return err
	}
	f.count, f.end, f.size, f.unended, f.unsynced = f.count+len(req.Records), end, end, false, pending
	if req.Sync {
		f.unsynced = nil
	}
	return nil
}

const unknownSize = -1

// prepare makes sure that the file is open, unchanged by others, and ends with its last record.
func (f *File) prepare(at int) error {
	if f.closed {
		return &fs.PathError{Op: "append to", Path: f.path, Err: fs.ErrClosed}
	}
	if f.disk == nil {
		if err := f.attach(); err != nil {
			return err
		}
	}
	if err := checkPosition(at, f.count); err != nil {
		return err
	}
	size, err := f.disk.Size()
	if err != nil {
		return err
	}
	if f.size != unknownSize && size != f.size { // Pi and editors take no lock
		return fmt.Errorf("%s: %w: close the other program and open the session again", f.path, ErrStale)
	}
	return f.cut()
}

func (f *File) cut() error {
	if f.size == f.end {
		return nil
	}
	if err := f.disk.Truncate(f.end); err != nil {
		return err
	}
	f.size = f.end
	return nil
}

// write puts what is new in pending into the file, so that it ends at end.
func (f *File) write(pending []byte, end int64, sync bool) error {
	if !f.rewrite {
		pending = pending[len(f.unsynced):]
	}
	if _, err := f.disk.WriteAt(pending, end-int64(len(pending))); err != nil {
		return err
	}
	f.rewrite = false
	if !sync {
		return nil
	}
	err := f.disk.Sync()
	f.rewrite = err != nil
	return err
}

// Close releases the file.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	wasOpen := !f.closed && f.disk != nil
	f.closed = true
	if !wasOpen {
		return nil
	}
	return f.disk.Close()
}
