package shell

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"unicode/utf8"
)

// The most that a model is shown of any one output.
const (
	MaxLines = 2000
	MaxBytes = 50 << 10
)

// Tail keeps the end of a text of any length. Its zero value is empty.
type Tail struct {
	// end is longer than MaxBytes whenever something before it was dropped.
	end []byte
}

// Add appends to the text.
func (t *Tail) Add(text []byte) {
	if len(t.end) > 2*MaxBytes {
		t.end = append(t.end[:0], t.end[len(t.end)-MaxBytes-1:]...)
	}
	t.end = append(t.end, text...)
}

// String returns the last lines that fit in MaxLines and MaxBytes or, if a
// long line would leave most of that room unused, the last characters.
func (t *Tail) String() string {
	text, _ := t.cut()
	return string(text)
}

func (t *Tail) cut() (text []byte, wholeLines bool) {
	start, lines := len(t.end), 0
	for ; lines < MaxLines && start > 0; lines++ {
		previous := bytes.LastIndexByte(t.end[:start-1], '\n') + 1
		if len(t.end)-previous > MaxBytes {
			break
		}
		start = previous
	}
	if start == 0 || lines == MaxLines || len(t.end)-start > MaxBytes/2 {
		return t.end[start:], true
	}
	start = len(t.end) - MaxBytes
	for !utf8.RuneStart(t.end[start]) {
		start++
	}
	return t.end[start:], false
}

// capture keeps the tail of an output in memory and, once that is not all of
// it, the whole in a file.
type capture struct {
	owner    *Owner
	onOutput func(chunk string)
	tail     Tail
	// size counts bytes. lines counts a last line that has no end yet, too.
	size, lines int64
	midLine     bool
	file        *os.File
	saveErr     error
}

// Write takes valid UTF-8.
func (c *capture) Write(text []byte) (int, error) {
	if len(text) == 0 {
		return 0, nil
	}
	if !c.midLine {
		c.lines++
	}
	c.lines += int64(bytes.Count(text[:len(text)-1], []byte("\n")))
	c.midLine = text[len(text)-1] != '\n'
	if c.size < maxSaved {
		c.save(text)
	}
	c.size += int64(len(text))
	c.tail.Add(text)
	if c.onOutput != nil {
		c.onOutput(string(text))
	}
	return len(text), nil
}

func (c *capture) save(text []byte) {
	if c.saveErr != nil || c.size+int64(len(text)) <= MaxBytes && c.lines <= MaxLines {
		return
	}
	if c.file == nil {
		if c.file, c.saveErr = c.owner.createSaved(); c.saveErr != nil {
			return
		}
		text = slices.Concat(c.tail.end, text) // nothing has left the tail yet
	}
	_, c.saveErr = c.file.Write(text)
}

func (c *capture) finish() Result {
	text, wholeLines := c.tail.cut()
	result := Result{Output: string(text), Truncated: int64(len(text)) < c.size}
	if !result.Truncated {
		return result
	}
	if c.file != nil {
		result.FullOutputPath, c.saveErr = closeSaved(c.file, c.saveErr)
	}
	first := c.lines - int64(bytes.Count(text[:len(text)-1], []byte("\n")))
	shown := fmt.Sprintf("the end of line %d", first)
	if wholeLines {
		shown = fmt.Sprintf("lines %d-%d of %d", first, c.lines, c.lines)
	} else if first < c.lines {
		shown += fmt.Sprintf(" of %d, and what follows it", c.lines)
	}
	rest := "All of it is in " + result.FullOutputPath
	switch {
	case c.saveErr != nil:
		rest = fmt.Sprintf("The rest could not be saved (%v): run the command again through a filter", c.saveErr)
	case c.size > maxSaved:
		rest = fmt.Sprintf("Its first %d MB are in %s", maxSaved>>20, result.FullOutputPath)
	}
	result.Note = fmt.Sprintf("[The output was cut to %s. %s]", shown, rest)
	return result
}
