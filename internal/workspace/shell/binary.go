package shell

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"
)

// binaryFilter puts a remark in the place of each stretch of binary data in an output, and keeps the text around it.
type binaryFilter struct {
	out       io.Writer
	inStretch bool
	// skipped counts the bytes of the stretch. Held follows them, and may be text again.
	skipped int
	held    []byte
	// noise counts the bytes of all stretches, but for NULs, which a log may have too.
	noise int
}

const (
	// muchNoise shows a binary file, whose own strings are not worth the tokens.
	muchNoise = 2 << 10
	// So many bytes with no sign of binary data end a stretch: of whole lines in a log, of whole lines in any case, and of anything.
	shortLines, longLines, longText = 8, 4 << 10, 64 << 10
)

func (f *binaryFilter) Write(chunk []byte) (int, error) {
	for rest := chunk; len(rest) > 0; {
		if !f.inStretch {
			start := binaryStart(rest, f.noise >= muchNoise)
			if start < 0 {
				start = len(rest)
			}
			_, _ = f.out.Write(rest[:start]) // a capture takes everything
			rest = rest[start:]
			f.inStretch = len(rest) > 0
		}
		for line := range bytes.Lines(rest) {
			rest = rest[len(line):]
			if f.skip(line); f.isTextAgain() {
				f.Close()
				break
			}
		}
	}
	return len(chunk), nil
}

// skip takes a line, or a part of one, into the stretch. What follows its last sign of binary data is held.
func (f *binaryFilter) skip(line []byte) {
	last := len(line) - 1
	for last >= 0 && !isJunk(line[last]) {
		last--
	}
	if last >= 0 {
		f.skipped += len(f.held) + last + 1
		f.noise += len(f.held) + last + 1 - bytes.Count(line, []byte{0})
		f.held = f.held[:0]
	}
	f.held = append(f.held, line[last+1:]...)
}

func (f *binaryFilter) isTextAgain() bool {
	_, lines, _ := bytes.Cut(f.held, newline)
	isEnough := len(lines) >= longLines || f.noise < muchNoise && len(lines) >= shortLines && utf8.Valid(lines)
	return isEnough && bytes.HasSuffix(lines, newline) || len(f.held) >= longText
}

// Close ends the stretch under way, if any.
func (f *binaryFilter) Close() {
	if f.skipped > 0 {
		fmt.Fprintf(f.out, "\n[%d bytes of binary data are left out. To look at such data, use file, xxd or strings.]\n", f.skipped)
	}
	_, _ = f.out.Write(f.held) // a capture takes everything
	*f = binaryFilter{out: f.out, noise: f.noise}
}

// isJunk reports whether a byte is one that text, also with colours, progress bars and field separators, does not have.
func isJunk(c byte) bool { return c < '\a' || c > '\r' && c < escape }

// binaryStart returns the start of the line in which binary data begins, or -1. NULs that only part names, as find -print0
// has them, are none, unless the output is known to be a binary file's.
func binaryStart(chunk []byte, known bool) int {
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
		if known || junk-nuls >= 4 || nuls >= 16 && 5*nuls > 2*len(near) {
			from := max(at-4*sample, 0) // compressed data may go a while with no NUL
			first := from + slices.IndexFunc(chunk[from:], isJunk)
			return bytes.LastIndexByte(chunk[:first], '\n') + 1
		}
	}
	return -1
}
