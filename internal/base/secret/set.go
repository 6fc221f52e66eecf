package secret

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/transform"

	"github.com/midturn/midturn/internal/base/jsonx"
)

// Marker stands in a tool's output for a secret. It is shorter than any, and not
// the "[hidden]" of errors, which style sheets are full of.
const Marker = "[hidden secret]"

const (
	// shortestInOutput keeps a dummy key, such as "ollama", from garbling anything.
	shortestInOutput = 16
	// longestPiece fits in the buffers of package transform. A longer secret is hidden piece by piece.
	longestPiece = 2 << 10
	// maxFetched bounds the memory for a command that prints a new token each time.
	maxFetched = 100
	// maxFound does the same for a file that is given new keys again and again.
	maxFound = 1000
	// findPause keeps a flood of output from calling Find for each piece.
	findPause = 10 * time.Millisecond
)

// Set holds what must not be in the output of a tool or a command. It is safe for
// concurrent use. Its zero value is empty, and a nil Set hides nothing.
type Set struct {
	// Find, if not nil, returns the secrets that may be new since its last call. It is called
	// before a text or a piece of a stream is searched, one call at a time, and must not use the Set.
	Find func() []string

	mu                    sync.Mutex
	fixed, fetched, found []string
	index                 atomic.Pointer[index] // nil while there is nothing to hide
}

// index lists the secrets by their first byte, longest first.
type index [256][][]byte

// Add takes values for good, in each form that [List.Add] does.
func (s *Set) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fixed = append(s.fixed, values...)
	s.reindex()
}

// AddFetched takes values that may expire. Only the latest are kept.
func (s *Set) AddFetched(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keepLatest(&s.fetched, maxFetched, values)
}

// keepLatest needs the lock.
func (s *Set) keepLatest(list *[]string, limit int, values []string) {
	changed := false
	for _, value := range values {
		if len(value) < shortestInOutput {
			continue
		}
		if i := slices.Index(*list, value); i >= 0 {
			*list = slices.Delete(*list, i, i+1)
		} else {
			changed = true
		}
		*list = append((*list)[max(len(*list)+1-limit, 0):], value)
	}
	if changed {
		s.reindex()
	}
}

func (s *Set) refresh() {
	if s == nil || s.Find == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keepLatest(&s.found, maxFound, s.Find())
}

// Snapshot returns a Set that hides what s does now, for work on so many texts that Find would slow it.
func (s *Set) Snapshot() *Set {
	s.refresh()
	snapshot := new(Set)
	snapshot.index.Store(s.current())
	return snapshot
}

func (s *Set) reindex() {
	var forms List
	forms.Add(slices.DeleteFunc(slices.Concat(s.fixed, s.fetched, s.found), func(v string) bool { return len(v) < shortestInOutput })...)
	var x *index
	for _, form := range forms {
		for piece := range slices.Chunk([]byte(form), longestPiece) {
			if len(piece) < shortestInOutput {
				continue
			}
			if x == nil {
				x = new(index)
			}
			x[piece[0]] = append(x[piece[0]], piece)
		}
	}
	s.index.Store(x)
}

func (s *Set) current() *index {
	if s == nil {
		return nil
	}
	return s.index.Load()
}

// Hide returns the text with [Marker] in place of each secret.
func (s *Set) Hide(text string) string { return s.hide(text, true) }

// HideSoFar is Hide for a text that may go on. It leaves out an end that could be the start of a secret.
func (s *Set) HideSoFar(text string) string { return s.hide(text, false) }

// In reports whether text holds a secret.
func (s *Set) In(text string) bool { return s.Hide(text) != text }

func (s *Set) hide(text string, whole bool) string {
	s.refresh()
	x := s.current()
	if x == nil {
		return text
	}
	hidden := make([]byte, len(text)+len(Marker))
	n, _, _ := x.transform(hidden, []byte(text), whole) // there is room, so it stops only at such an end
	return string(hidden[:n])
}

// HideJSON applies hide to each string, name and number of a JSON value. It returns nil for anything else.
func HideJSON(value []byte, hide func(string) string) []byte {
	// One call of hide for all the texts nearly always finds nothing, and one for each costs far more.
	var texts strings.Builder
	same := replaceTexts(value, func(text string) string {
		texts.WriteString(text + "\n")
		return text
	})
	if same == nil || hide(texts.String()) == texts.String() {
		return same
	}
	return replaceTexts(value, hide)
}

func replaceTexts(value []byte, hide func(string) string) []byte {
	var out bytes.Buffer
	dec, enc := jsontext.NewDecoder(bytes.NewReader(value), jsonx.Options), jsontext.NewEncoder(&out, jsonx.Options)
	changed := false
	for {
		token, err := dec.ReadToken()
		switch {
		case errors.Is(err, io.EOF) && changed:
			return bytes.TrimSpace(out.Bytes())
		case errors.Is(err, io.EOF):
			return value
		case err != nil:
			return nil
		}
		if text := token.String(); len(text) >= shortestInOutput {
			if hidden := hide(text); hidden != text {
				token, changed = jsontext.String(hidden), true
			}
		}
		if enc.WriteToken(token) != nil {
			return nil
		}
	}
}

// Stream hides secrets in a text that comes in pieces, also those that are added meanwhile.
// It holds back only what could be the start of one.
func (s *Set) Stream() transform.Transformer { return &stream{set: s} }

type stream struct {
	transform.NopResetter
	set       *Set
	refreshed time.Time
}

func (s *stream) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, _ error) {
	if time.Since(s.refreshed) >= findPause {
		s.set.refresh()
		s.refreshed = time.Now()
	}
	return s.set.current().transform(dst, src, atEOF)
}

func (x *index) transform(dst, src []byte, atEOF bool) (nDst, nSrc int, _ error) {
	if x == nil {
		return transform.Nop.Transform(dst, src, atEOF)
	}
next:
	for nSrc < len(src) {
		if len(dst)-nDst < len(Marker) {
			return nDst, nSrc, transform.ErrShortDst
		}
		for _, secret := range x[src[nSrc]] {
			switch rest := src[nSrc:]; {
			case bytes.HasPrefix(rest, secret):
				nDst += copy(dst[nDst:], Marker)
				nSrc += len(secret)
				continue next
			case !atEOF && bytes.HasPrefix(secret, rest):
				return nDst, nSrc, transform.ErrShortSrc
			}
		}
		dst[nDst] = src[nSrc]
		nDst, nSrc = nDst+1, nSrc+1
	}
	return nDst, nSrc, nil
}
