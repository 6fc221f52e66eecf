package openai

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/midturn/midturn/llm"
)

// envelope is an event that carried nothing but text, with that text cut out.
// Most servers send thousands of events that differ in their text alone, and
// comparing the rest is many times cheaper than decoding it again.
type envelope struct {
	block         llm.BlockType // empty if there is no envelope
	before, after []byte
	text          []byte // scratch space
}

// learn keeps the envelope of a valid event whose only news was the string under key.
func (e *envelope) learn(event []byte, key string, block llm.BlockType) {
	at := bytes.Index(event, []byte(key))
	if at < 0 {
		return
	}
	value := bytes.TrimLeft(event[at+len(key):], " :")
	end := stringEnd(value)
	before, after := event[:len(event)-len(value)], value[end:]
	// With no escapes and no second key of that name, this string is the one that was decoded.
	if end > 0 && bytes.IndexByte(before, '\\') < 0 && bytes.IndexByte(after, '\\') < 0 && !bytes.Contains(event[at+1:], []byte(key)) {
		e.block, e.before, e.after = block, append(e.before[:0], before...), append(e.after[:0], after...)
	}
}

// stringEnd returns the length of the JSON string that data begins with, or 0.
func stringEnd(data []byte) int {
	for i := 1; i < len(data) && data[0] == '"'; i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return 0
}

// open returns the text of an event in this envelope. Any other event ends the envelope's use.
func (e *envelope) open(event []byte) (text string, ok bool) {
	quoted, starts := bytes.CutPrefix(event, e.before)
	quoted, ends := bytes.CutSuffix(quoted, e.after)
	if e.block != "" && starts && ends {
		var err error
		if e.text, err = jsontext.AppendUnquote(e.text[:0], quoted); err == nil {
			return string(e.text), true
		}
	}
	e.block = ""
	return "", false
}
