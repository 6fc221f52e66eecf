package shell

import "bytes"

// Tail keeps the end of a text of any length. Its zero value is empty.
type Tail struct {
	// end is longer than MaxBytes whenever something before it was dropped.
	end []byte
}

// Write appends to the text, and never fails.
func (t *Tail) Write(text []byte) (int, error) {
	if len(t.end) > 2*MaxBytes {
		t.end = append(t.end[:0], t.end[len(t.end)-MaxBytes-1:]...)
	}
	t.end = append(t.end, text...)
	return len(text), nil
}

// String returns as much of the end as MaxLines and MaxBytes allow.
func (t *Tail) String() string { return string(lastLines(t.end, MaxLines, MaxBytes)) }

// lastLines returns the last lines that fit or, if a long line would leave most of the room unused, the last characters.
func lastLines(text []byte, mostLines, mostBytes int) []byte {
	start, lines := len(text), 0
	for ; lines < mostLines && start > 0; lines++ {
		previous := bytes.LastIndexByte(text[:start-1], '\n') + 1
		if len(text)-previous > mostBytes {
			break
		}
		start = previous
	}
	if start == 0 || lines == mostLines || len(text)-start > mostBytes/2 {
		return text[start:]
	}
	return bytes.ToValidUTF8(text[len(text)-mostBytes:], nil)
}

// Head returns as much of the start of text as MaxLines and MaxBytes allow.
func Head(text string) string { return string(firstLines([]byte(text), MaxLines, MaxBytes)) }

// firstLines is lastLines for the start.
func firstLines(text []byte, mostLines, mostBytes int) []byte {
	end, lines := 0, 0
	for line := range bytes.Lines(text) {
		if lines == mostLines || end+len(line) > mostBytes {
			break
		}
		end += len(line)
		lines++
	}
	if end == len(text) || lines == mostLines || end > mostBytes/2 {
		return text[:end]
	}
	return bytes.ToValidUTF8(text[:mostBytes], nil)
}
