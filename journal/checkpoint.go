package journal

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"

	"github.com/midturn/midturn/internal/base/shelf"
)

// A file's checkpoint lies beside it, and has its coverage, its sealed state, and its ids.
//
// The key of the seal is made of the covered lines. So whoever cannot read those, such as a sandboxed command, can neither
// read a checkpoint nor forge one, and one that outlives its file gives nothing away. The file's number is in the key too, so
// a checkpoint that comes with a copy, as in a repository, is passed over. Nothing is synced, since a torn one fails its seal.
//
// Other programs may change the file anywhere. Each append gives the checkpoint the file's
// modification time, and only if the two differ must all the covered lines be read, for their checksum.

// coverage says which lines a checkpoint stands for: the first Count, which have the Checksum and end at End.
type coverage struct {
	Count, End int64
	Checksum   uint32
	// Sealed is the size of the state.
	Sealed int64
}

const (
	coverageBytes = 28
	// keyBytes is how much of each end of the covered lines goes into the key: enough to hold some entries' random ids.
	keyBytes = 8 << 10
)

var errNoCheckpoint = errors.New("the file has no such checkpoint")

// plausible keeps a damaged size from taking all memory, and a forger from choosing a key of only the header, which can be guessed.
func (c coverage) plausible(fileSize int64) bool {
	return keyBytes <= c.End && c.End <= fileSize && 0 < c.Sealed && c.Sealed <= 4*c.End
}

func (c coverage) seal(d disk) (cipher.AEAD, error) {
	size := min(c.End, keyBytes)
	ends := make([]byte, 2*size)
	_, errFirst := d.ReadAt(ends[:size], 0)
	_, errLast := d.ReadAt(ends[size:], c.End-size)
	number, errNumber := d.Number()
	key := sha256.Sum256(binary.BigEndian.AppendUint64(ends, number))
	block, err := aes.NewCipher(key[:])
	if err = errors.Join(errFirst, errLast, errNumber, err); err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (c coverage) bytes() []byte {
	data, _ := binary.Append(nil, binary.BigEndian, c) // numbers always encode
	return data
}

// extend returns the coverage of the first count lines, which must be no fewer than it has.
func (c coverage) extend(d io.ReaderAt, size, count int64) (coverage, error) {
	for line, err := range lines(d, c.End, size) {
		if err != nil || c.Count >= count || line[len(line)-1] != '\n' {
			break
		}
		c.Count++
		c.End += int64(len(line))
		c.Checksum = crc32.Update(c.Checksum, crc32.IEEETable, line)
	}
	if c.Count != count {
		return c, errNoCheckpoint
	}
	return c, nil
}

func (f *File) checkpointPath() string { return f.path + shelf.Extension }

// openCheckpoint opens nothing but a plain file. A pipe would block.
func (f *File) openCheckpoint() (*os.File, error) {
	if info, err := os.Lstat(f.checkpointPath()); err != nil || !info.Mode().IsRegular() {
		return nil, errNoCheckpoint
	}
	return os.OpenFile(f.checkpointPath(), os.O_RDWR, 0)
}

// readCheckpoint fails unless it was made for lines with the same two ends.
func (f *File) readCheckpoint(d disk, size int64) (c coverage, state []byte, _ error) {
	file, err := f.openCheckpoint()
	if err != nil {
		return c, nil, err
	}
	defer file.Close()
	if binary.Read(file, binary.BigEndian, &c) != nil || !c.plausible(size) {
		return c, nil, errNoCheckpoint
	}
	sealed := make([]byte, c.Sealed)
	if _, err := io.ReadFull(file, sealed); err != nil {
		return c, nil, err
	}
	seal, err := c.seal(d)
	if err != nil {
		return c, nil, err
	}
	state, err = seal.Open(sealed[:0], nil, sealed, c.bytes())
	return c, state, err
}

// findCheckpoint returns what a sound one covers, or else nothing.
func (f *File) findCheckpoint(d disk) coverage {
	c, _, err := f.readCheckpoint(d, f.size)
	if err != nil {
		return coverage{}
	}
	if !f.inStep() {
		if now, err := (coverage{Sealed: c.Sealed}).extend(d, c.End, c.Count); err != nil || now != c {
			return coverage{}
		}
		f.keepInStep()
	}
	return c
}

// inStep reports whether no other program has changed the file since its checkpoint was found sound.
func (f *File) inStep() bool {
	file, errFile := os.Stat(f.path)
	checkpoint, errCheckpoint := os.Lstat(f.checkpointPath())
	return errFile == nil && errCheckpoint == nil && checkpoint.Mode().IsRegular() && checkpoint.ModTime().Equal(file.ModTime())
}

func (f *File) keepInStep() {
	if file, err := os.Stat(f.path); err == nil {
		_ = os.Chtimes(f.checkpointPath(), file.ModTime(), file.ModTime()) // else the next opening checks the lines
	}
}

// fileShelf is a file's [shelf.Shelf].
type fileShelf struct{ f *File }

// standing returns the file's records as they are now, and what the checkpoint covers of them.
func (s fileShelf) standing() (d disk, end int64, covered coverage) {
	s.f.mu.Lock()
	defer s.f.mu.Unlock()
	return s.f.disk, s.f.end, s.f.covered
}

func (s fileShelf) ReadState(context.Context) []byte {
	d, end, covered := s.standing()
	if covered.Count == 0 {
		return nil
	}
	if c, state, err := s.f.readCheckpoint(d, end); err == nil && c == covered {
		return state
	}
	return nil
}

func (s fileShelf) ReadIDs(_ context.Context, offset, size int) ([]byte, error) {
	file, err := s.f.openCheckpoint()
	if errors.Is(err, errNoCheckpoint) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	_, _, covered := s.standing()
	ids := make([]byte, size)
	n, _ := file.ReadAt(ids, coverageBytes+covered.Sealed+int64(offset)) // what cannot be read is as good as gone
	return ids[:n], nil
}

func (s fileShelf) ReadAfter(_ context.Context, skipped int) iter.Seq2[[]byte, error] {
	s.f.mu.Lock()
	d, end, count := s.f.disk, s.f.end, s.f.count
	s.f.mu.Unlock()
	from, err := startOfLast(d, end, count-skipped)
	if err != nil {
		return func(yield func([]byte, error) bool) { yield(nil, err) }
	}
	return records(d, from, end)
}

// startOfLast returns where the last n of the lines before end begin.
func startOfLast(d io.ReaderAt, end int64, n int) (int64, error) {
	if n < 0 {
		return 0, io.ErrUnexpectedEOF
	} else if n == 0 {
		return end, nil
	}
	buffer := make([]byte, 32<<10)
	for end--; end > 0; { // the last line's end begins no line
		chunk := buffer[:min(end, int64(len(buffer)))]
		end -= int64(len(chunk))
		if _, err := d.ReadAt(chunk, end); err != nil {
			return 0, err
		}
		if breaks := bytes.Count(chunk, newline); breaks < n {
			n -= breaks
			continue
		}
		for range n {
			chunk = chunk[:bytes.LastIndexByte(chunk, '\n')]
		}
		return end + int64(len(chunk)) + 1, nil
	}
	return 0, nil
}

func (s fileShelf) Replace(_ context.Context, next shelf.Checkpoint) error {
	d, end, covered := s.standing()
	c, err := covered.extend(d, end, int64(next.Records))
	if err != nil {
		return err
	}
	seal, err := c.seal(d)
	if err != nil {
		return err
	}
	if c.Sealed = int64(len(next.State) + seal.Overhead()); !c.plausible(end) {
		return errors.New("the lines are too short for such a checkpoint")
	}
	draft := s.f.checkpointPath() + shelf.Draft
	if err = writeNew(draft, slices.Concat(c.bytes(), seal.Seal(nil, nil, next.State, c.bytes()), next.IDs)); err == nil {
		err = s.f.adoptCheckpoint(draft, c)
	}
	if err != nil {
		_ = os.Remove(draft)
	}
	return err
}

// writeNew follows no link that may have been left at path.
func writeNew(path string, data []byte) error {
	_ = os.Remove(path) // a crash may have left one
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func (f *File) adoptCheckpoint(draft string, c coverage) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return fs.ErrClosed
	}
	inStep := f.covered.Count == 0 || f.inStep()
	if err := os.Rename(draft, f.checkpointPath()); err != nil {
		return err
	}
	f.covered = c
	if inStep {
		f.keepInStep()
	}
	return nil
}
