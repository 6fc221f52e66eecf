package transcript

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"

	"github.com/midturn/midturn/internal/base/jsonx"
)

// File is a decoded session.
type File struct {
	// Header is nil if the journal is empty.
	Header *Header
	// Entries are in file order. The last is the leaf of the active branch.
	Entries []*Entry

	records int // blank lines too
	keepRaw bool
	byID    map[string]*Entry // of the first indexed entries
	indexed int
	// before is the last entry ahead of those that [ReadOn] has read, and missed says that one of these refers to an entry that it lacks.
	before *Entry
	missed bool
}

// End is where a journal's records end: all that it takes to append to them, or to read on.
type End struct {
	// Header is nil if the journal is empty.
	Header  *Header
	Records int
	// Leaf has only the id and index of the last entry, or is nil.
	Leaf *Entry
}

// End returns the file's.
func (f *File) End() End {
	end := End{Header: f.Header, Records: f.records}
	if leaf := f.Leaf(); leaf != nil {
		end.Leaf = &Entry{ID: leaf.ID, Index: leaf.Index}
	}
	return end
}

// Read decodes the records of a journal. With keepRaw, each entry keeps its line.
func Read(records iter.Seq2[[]byte, error], keepRaw bool) (*File, error) {
	f := &File{keepRaw: keepRaw}
	if err := f.read(records); err != nil {
		return nil, err
	}
	return f, nil
}

// ErrNeedsEarlier says that some entries cannot be folded without all that came before them.
var ErrNeedsEarlier = errors.New("an entry goes back into the history")

// ReadOn decodes the records that follow an end, at which the conversation has these items. It fails with [ErrNeedsEarlier]
// unless they only go on with that conversation, as all of midturn's own do. So they can be folded one by one.
func ReadOn(records iter.Seq2[[]byte, error], from End, items []Item) (*File, error) {
	f := &File{Header: from.Header, records: from.Records, before: from.Leaf, byID: make(map[string]*Entry, len(items))}
	for _, it := range items {
		f.byID[it.Entry.ID] = it.Entry
		if it.Entry.Index == from.Leaf.Index { // an edit finds its target by identity
			f.before = it.Entry
		}
	}
	if err := f.read(records); err != nil {
		return nil, err
	}
	last := f.before
	for _, e := range f.Entries {
		if f.missed || !e.goesOnFrom(last) {
			return nil, ErrNeedsEarlier
		}
		last = e
	}
	return f, nil
}

func (e *Entry) goesOnFrom(last *Entry) bool {
	switch body := e.Body.(type) {
	case *Op:
		if body.Kind == OpReset && e.Parent == nil {
			return true
		}
	case *ContextEdit:
		if body.Content == nil { // a later edit may bring the message back
			return false
		}
	}
	return e.Parent == last
}

func (f *File) read(records iter.Seq2[[]byte, error]) error {
	for p, err := range parseAhead(records) {
		if err != nil {
			return err
		}
		record := p.record
		f.records++
		if f.records == 1 {
			record = bytes.TrimPrefix(record, []byte("\uFEFF"))
		}
		switch {
		case len(bytes.TrimSpace(record)) == 0:
		case f.Header == nil:
			f.Header, err = ParseHeader(record)
		default:
			if err = f.add(p); err != nil && !errors.Is(err, errNewer) {
				err = fmt.Errorf("the entry is damaged (%w): fix or delete that line; the file was not changed", err)
			}
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", f.records, err)
		}
	}
	return nil
}

// ReadFile decodes a session that another program may be writing, each entry with its line.
func ReadFile(path string) (*File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f, err := Read(func(yield func([]byte, error) bool) {
		for line := range bytes.Lines(data) {
			record := jsonx.TrimRecord(line)
			torn := line[len(line)-1] != '\n' && jsonx.CutShort(record)
			if torn || !yield(record, nil) {
				return
			}
		}
	}, true)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// ParseHeader decodes the first line of a file.
func ParseHeader(record []byte) (*Header, error) {
	if bytes.HasPrefix(record, []byte("\xff\xfe")) || bytes.HasPrefix(record, []byte("\xfe\xff")) {
		return nil, errors.New("the file was saved as UTF-16: save it as UTF-8")
	}
	var h Header
	switch err := jsonx.Unmarshal(bytes.TrimPrefix(record, []byte("\uFEFF")), &h); {
	case err != nil && bytes.Contains(record, []byte("}\r{")):
		return nil, errors.New("the file's lines end in CR alone: save it with LF or CRLF line ends")
	case err != nil && h.Type == "session":
		return nil, fmt.Errorf("the header is damaged (%w): fix that line; the file was not changed", err)
	case h.Type != "session" || h.ID == "":
		return nil, errors.New(`this is not a session file: its first line must be a whole {"type":"session","id":...} object`)
	case h.Version > fileVersion:
		return nil, fmt.Errorf("the session has version %d, and midturn reads up to %d: upgrade midturn", h.Version, fileVersion)
	}
	return &h, nil
}

// isLinear reports whether the file is of version 1, whose entries have no ids
// and are known by their place.
func (h *Header) isLinear() bool { return h.Version < 2 }

func linearID(index int) string { return fmt.Sprintf("%08x", index) }

func (f *File) add(p *parsed) (err error) {
	if p.err != nil {
		return p.err
	}
	l := &p.line
	e := &Entry{ID: l.ID, Index: f.Leaf().nextIndex(), isMessage: l.Type == "message"}
	switch {
	case f.Header.isLinear():
		e.ID, e.Parent, l.FirstKeptEntryID = linearID(e.Index), f.Leaf(), linearID(l.FirstKeptEntryIndex)
	case l.ID == "":
		return errors.New(`it has no "id"`)
	case l.ParentID != nil:
		// If someone has deleted the parent's line, all before it still counts.
		e.Parent = cmp.Or(f.Find(*l.ParentID), f.Leaf())
	}
	if e.Body, err = l.body(f.Find); err != nil {
		return err
	}
	if f.keepRaw {
		e.Raw = slices.Clone(p.record)
	}
	f.Entries = append(f.Entries, e)
	return nil
}

// Leaf returns the last entry, or nil.
func (f *File) Leaf() *Entry {
	if len(f.Entries) == 0 {
		return f.before
	}
	return f.Entries[len(f.Entries)-1]
}

// Find returns the entry with this id, or nil.
func (f *File) Find(id string) *Entry {
	if leaf := f.Leaf(); leaf != nil && leaf.ID == id {
		return leaf // nearly every parent, so most files need no index
	}
	if f.byID == nil {
		f.byID = map[string]*Entry{}
	}
	for ; f.indexed < len(f.Entries); f.indexed++ {
		f.byID[f.Entries[f.indexed].ID] = f.Entries[f.indexed]
	}
	f.missed = f.missed || f.byID[id] == nil
	return f.byID[id]
}

// nextIndex returns that of the entry after e, which may be nil.
func (e *Entry) nextIndex() int {
	if e == nil {
		return 1
	}
	return e.Index + 1
}

// Branch returns the entries from a root to e, which may be nil.
func (e *Entry) Branch() []*Entry {
	if e == nil {
		return nil
	}
	branch := make([]*Entry, 0, e.Index)
	for ; e != nil; e = e.Parent {
		branch = append(branch, e)
	}
	slices.Reverse(branch)
	return branch
}
