package transcript

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/llm"
)

// maxSkimmed is the most that a listing holds of one file at a time, and so the longest line that it reads.
const maxSkimmed = 256 << 10

// Skim reads the ends of a session file, for a listing. It takes no lock.
type Skim struct {
	Header   *Header
	Modified time.Time
	// Summary has only the parts that were asked for.
	Summary

	file *os.File
	size int64
	head *bufio.Scanner
}

// OpenSkim reads a file's header. It fails with [fs.ErrNotExist] also if a crash cut that short.
func OpenSkim(path string) (*Skim, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s := &Skim{file: file, head: bufio.NewScanner(io.LimitReader(file, maxSkimmed))}
	if err := s.readHeader(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return s, nil
}

// HeaderOf returns nil for a file that is no session, or not yet.
func HeaderOf(path string) *Header {
	skim, err := OpenSkim(path)
	if err != nil {
		return nil
	}
	defer skim.Close()
	return skim.Header
}

func (s *Skim) readHeader() error {
	stat, err := s.file.Stat()
	if err != nil {
		return err
	}
	s.size, s.Modified = stat.Size(), stat.ModTime()
	s.head.Buffer(make([]byte, 512), maxSkimmed+1)
	s.head.Scan()
	if line := s.head.Bytes(); int64(len(line)) == s.size && !jsonx.Valid(line) {
		return fs.ErrNotExist
	}
	s.Header, err = ParseHeader(s.head.Bytes())
	return cmp.Or(s.head.Err(), err)
}

// Close closes the file.
func (s *Skim) Close() error { return s.file.Close() }

// FirstPrompt returns what was typed for the first user message, or else for the first input that
// was queued, if that comes early in the file. A session that is not used has only settings or a name.
func (s *Skim) FirstPrompt() (text string, used bool) {
	for s.head.Scan() {
		switch body, err := DecodeAlone(s.head.Bytes()); body := body.(type) {
		case *Message:
			if body.Role == llm.User {
				return body.Typed(), true
			}
			used = true
		case *Note:
			used = true
		case *Op:
			used = used || body.Kind == OpAccept
			if text == "" && body.Kind == OpAccept && body.State == "queued" && body.Text != nil {
				text = *cmp.Or(body.Typed, body.Text)
			}
		default:
			used = used || err != nil // the limit has cut the line
		}
	}
	return text, used
}

// FindName sets the summary's Name. It reads all of a file that has none.
func (s *Skim) FindName() error {
	_, err := s.FindNameAfter(0)
	return err
}

// FindNameAfter leaves the Name as it is if none was given after an offset. It returns the offset from which to look next time.
func (s *Skim) FindNameAfter(offset int64) (next int64, _ error) {
	if offset >= s.size { // records have been taken back
		offset = 0
		s.Name = ""
	}
	return s.backward(offset, renameMark, func(body Body) bool {
		rename, found := body.(*Rename)
		if found {
			s.Name = rename.Name
		}
		return found
	})
}

const renameMark = `"session_info"`

// NameIn returns the name that a record gives its session, if it gives one.
func NameIn(record []byte) (name string, found bool) {
	if !bytes.Contains(record, []byte(renameMark)) {
		return "", false
	}
	body, err := DecodeAlone(record)
	if rename, ok := body.(*Rename); ok && err == nil {
		return rename.Name, true
	}
	return "", false
}

// LastRun is how a file's last run stood at an offset. The zero value knows nothing.
type LastRun struct {
	// phase is the last start, wait or stop, and asks the last entry about asks after that.
	phase, asks *Op
	searched    int64
}

// FindLastRun sets what the summary says of the last run. That is nearly always in the last line, but a run under way
// began anywhere. So it reads only what follows an earlier search's result, and returns its own.
func (s *Skim) FindLastRun(known LastRun) (found LastRun, err error) {
	if known.searched >= s.size { // records have been taken back
		known = LastRun{}
	}
	found.searched, err = s.backward(known.searched, `"customType"`, func(body Body) bool {
		switch op, _ := body.(*Op); {
		case !isAboutRun(body, s.Header.ID):
		case op.Kind == OpAsks:
			found.asks = cmp.Or(found.asks, op)
		default:
			found.phase = op
		}
		return found.phase != nil
	})
	if found.phase == nil {
		found.phase = known.phase
		found.asks = cmp.Or(found.asks, known.asks)
	}
	for _, op := range []*Op{found.phase, found.asks} {
		if op != nil {
			s.addOp(op)
		}
	}
	return found, err
}

// Ending is an entry that a file can be seen to end with, much quicker than by a [Skim].
type Ending struct{ version, members string }

// The last entries of a run that was done, as most are; of one that crashed; and of one that waits for an answer.
var (
	DoneEnding    = Ending{"1", `"op":"stop","reason":"done"`}
	CrashedEnding = Ending{"1", `"op":"stop","reason":"crashed"`}
	WaitingEnding = Ending{"2", `"op":"wait","waiting":true`}
)

// EndsWith reports whether that is a file's last line. If it cannot tell, it says no.
func EndsWith(path, sessionID string, last Ending) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // the flag spares the calls that would set it and take it back
	if err != nil {
		return false
	}
	defer file.Close()
	want := `"customType":"midturn","data":{"v":` + last.version + `,"sessionId":"` + sessionID + `",` + last.members + "}}\n"
	end := make([]byte, len(want))
	if _, err := file.Seek(-int64(len(end)), io.SeekEnd); err != nil {
		return false
	}
	_, err = io.ReadFull(file, end)
	return err == nil && string(end) == want
}

func isAboutRun(body Body, sessionID string) bool {
	op, ours := body.(*Op)
	return ours && op.SessionID == sessionID && (op.Kind == OpStart || op.Kind == OpWait || op.Kind == OpAsks || op.Kind == OpStop)
}

// AddRun folds in a record if it says how the run stands. It decodes few of the others.
func (s *Summary) AddRun(record []byte, sessionID string) {
	if !slices.ContainsFunc([]string{`"start"`, `"wait"`, `"asks"`, `"stop"`}, func(kind string) bool { return bytes.Contains(record, []byte(kind)) }) || !bytes.Contains(record, []byte(`"customType"`)) {
		return
	}
	if body, err := DecodeAlone(record); err == nil && isAboutRun(body, sessionID) {
		s.Add(&Entry{Body: body}, sessionID)
	}
}

// backward shows found the entries that hold mark, from the last one back, until it says yes. It stops at the
// line break at floor, or at the header's for 0. It returns the offset of the file's last line break, after which a line may be half written.
func (s *Skim) backward(floor int64, mark string, found func(Body) bool) (lastBreak int64, _ error) {
	lastBreak = floor
	var chunk, cut []byte // cut is the end of a line that begins before what has been read
	for end, size := s.size, int64(2<<10); end > floor; end, size = end-size, min(8*size, maxSkimmed) {
		start := max(end-size, floor)
		chunk = slices.Grow(chunk[:0], int(end-start)+len(cut))[:end-start]
		n, err := s.file.ReadAt(chunk, start)
		if err != nil && !errors.Is(err, io.EOF) {
			return floor, err
		}
		clear(chunk[n:]) // the file has been cut meanwhile
		if i := bytes.LastIndexByte(chunk, '\n'); i >= 0 {
			lastBreak = max(lastBreak, start+int64(i))
		}
		first, lines, _ := bytes.Cut(append(chunk, cut...), []byte("\n"))
		cut = append(cut[:0], first[:min(len(first), maxSkimmed)]...)
		if !bytes.Contains(lines, []byte(mark)) {
			continue
		}
		for _, line := range slices.Backward(bytes.Split(lines, []byte("\n"))) {
			if !bytes.Contains(line, []byte(mark)) {
				continue
			}
			if body, err := DecodeAlone(line); err == nil && found(body) {
				return lastBreak, nil
			}
		}
	}
	return lastBreak, nil
}

// DecodeAlone returns what a line says without the entries that it refers to.
func DecodeAlone(record []byte) (Body, error) {
	var l line
	if err := decodeLine(jsonx.TrimRecord(record), &l); err != nil {
		return nil, err
	}
	return l.body(func(string) *Entry { return nil })
}
