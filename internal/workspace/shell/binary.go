package shell

import (
	"bytes"
	"fmt"
	"io"
	"slices"
)

// binaryFilter puts a remark in the place of each stretch of binary data in an output, and keeps the text around it.
type binaryFilter struct {
	out io.Writer
	// skipped counts the bytes of the stretch under way. Held follows them, and may be text again.
	skipped int
	held    []byte
}

// textAgain is how much must come with no sign of binary data for a stretch to be over.
const textAgain = 2 << 10

func (f *binaryFilter) Write(chunk []byte) (int, error) {
	rest := chunk
	if f.skipped == 0 {
		start := binaryStart(chunk)
		if start < 0 {
			return f.out.Write(chunk)
		}
		_, _ = f.out.Write(chunk[:start]) // a capture takes everything
		rest = chunk[start:]
	}
	last := len(rest) - 1
	for last >= 0 && !isJunk(rest[last]) {
		last--
	}
	if last >= 0 {
		f.skipped += len(f.held) + last + 1
		f.held = f.held[:0]
	}
	f.held = append(f.held, rest[last+1:]...)
	if isLine := last < 0 && bytes.HasSuffix(rest, []byte("\n")); isLine || len(f.held) >= textAgain {
		f.Close()
	}
	return len(chunk), nil
}

// Close ends the stretch under way, if any.
func (f *binaryFilter) Close() {
	if f.skipped > 0 {
		fmt.Fprintf(f.out, "\n[%d bytes of binary data are left out. To look at such data, use file, xxd or strings.]\n%s", f.skipped, f.held)
		f.skipped = 0
		f.held = nil
	}
}

// isJunk reports whether a byte is one that text, also with colours and progress bars, does not have.
func isJunk(c byte) bool { return c < '\a' || c > '\r' && c < ' ' && c != escape }

// binaryStart returns the start of the line in which binary data begins, or -1. NULs that only part names, as find -print0 has them, are none.
func binaryStart(chunk []byte) int {
	const sample = 256
	for at := 0; at < len(chunk); at += sample {
		nul := bytes.IndexByte(chunk[at:], 0)
		if nul < 0 {
			break
		}
		at += nul
		near := chunk[at:min(at+sample, len(chunk))]
		nuls, junk := bytes.Count(near, []byte{0}), 0
		for _, c := range near {
			if isJunk(c) {
				junk++
			}
		}
		if junk-nuls >= 4 || nuls >= 16 && 5*nuls > 2*len(near) {
			from := max(at-4*sample, 0) // compressed data may go a while with no NUL
			first := from + slices.IndexFunc(chunk[from:], isJunk)
			return bytes.LastIndexByte(chunk[:first], '\n') + 1
		}
	}
	return -1
}
